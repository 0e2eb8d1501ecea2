package limits

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// world is a database that can go away, and a clock that stands still. Tests poll by hand.
type world struct {
	*pgxpool.Pool
	tb      testing.TB
	now     time.Time
	user    tenants.UserRef
	away    atomic.Bool
	queries atomic.Int64
}

func newWorld(tb testing.TB) *world {
	w := &world{Pool: storetest.New(tb), tb: tb, now: time.Date(2027, 1, 30, 23, 58, 15, 0, time.UTC)}
	require.NoError(tb, w.QueryRow(tb.Context(), `INSERT INTO tenants (name) VALUES ('team') RETURNING id`).Scan(&w.user.Tenant))
	w.user = w.addUser("member-a")
	return w
}

func (w *world) addUser(name string) tenants.UserRef {
	user := w.user
	require.NoError(w.tb, w.QueryRow(w.tb.Context(), `INSERT INTO users (tenant_id, name, role) VALUES ($1, $2, 'member') RETURNING id`, user.Tenant, name).Scan(&user.ID))
	return user
}

func (w *world) reach(ctx context.Context) context.Context {
	if w.queries.Add(1); !w.away.Load() {
		return ctx
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func (w *world) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return w.Pool.Query(w.reach(ctx), sql, args...)
}

func (w *world) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return w.Pool.QueryRow(w.reach(ctx), sql, args...)
}

func (w *world) replica() *Service {
	return newService(w, slog.New(slog.DiscardHandler), func() time.Time { return w.now })
}

func (w *world) set(t Target, l Limits) {
	_, err := w.replica().Update(w.tb.Context(), t, Change{l, true, true, true, true})
	require.NoError(w.tb, err)
}

// after moves the clock, and has the replicas poll.
func (w *world) after(d time.Duration, replicas ...*Service) {
	w.now = w.now.Add(d)
	for _, s := range replicas {
		s.poll(w.tb.Context())
	}
}

func admit(s *Service, user tenants.UserRef) *Refusal {
	_, refusal := s.Admit(httptest.NewRequest(http.MethodPost, "/v1/messages", nil), user)
	return refusal
}

// burst returns how many of n concurrent requests, spread over the replicas, are admitted.
func burst(n int, user tenants.UserRef, replicas ...*Service) int {
	var admitted atomic.Int64
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if admit(replicas[i%len(replicas)], user) == nil {
				admitted.Add(1)
			}
		})
	}
	wg.Wait()
	return int(admitted.Load())
}

func TestRateHoldsAcrossReplicasAndResets(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.set(OfUser(w.user), Limits{Rate: new(int64(40))})
	a, b := w.replica(), w.replica()
	assert.Equal(t, 40, burst(100, w.user, a, b))
	refusal := admit(a, w.user)
	assert.Equal(t, &Refusal{Status: 429, Retry: true, Wait: 45 * time.Second, Message: "Pleat refused the request: " +
		"your limit of 40 requests a minute (requests_per_minute) is used up. It resets at 2027-01-30T23:59:00Z."}, refusal)

	w.after(time.Minute, a, b)
	first := burst(100, w.user, a)
	assert.Less(t, first, 40, "the other replica holds a lease ready")
	w.after(time.Second, b, a)
	assert.Equal(t, 40-first, burst(100, w.user, a), "and gives it back")
}

func TestTenantsRateCoversAllUsersAndARefusalCostsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.set(OfTenant(w.user.Tenant), Limits{Rate: new(int64(5))})
	w.set(OfUser(w.user), Limits{Rate: new(int64(4))})
	s := w.replica()
	assert.Equal(t, 3, burst(3, w.addUser("member-b"), s))
	assert.Equal(t, 2, burst(2, w.user, s))
	for range 10 {
		assert.Contains(t, admit(s, w.user).Message, "your team's limit of 5")
	}
}

func TestARefusedModelCostsNoRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.set(OfTenant(w.user.Tenant), Limits{Rate: new(int64(3))})
	w.set(OfUser(w.user), Limits{Rate: new(int64(3)), Models: []string{"claude-haiku-*"}})
	s := w.replica()
	for range 5 {
		allow, refusal := s.Admit(httptest.NewRequest(http.MethodPost, "/v1/messages", nil), w.user)
		require.Nil(t, refusal)
		require.Error(t, allow("claude-opus-5-6"))
		require.Error(t, allow("claude-sonnet-5-6"))
	}
	assert.Equal(t, 3, burst(10, w.user, s))
}

func TestAModelsShortNameIsRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{" Sonnet", "opus[1m]", "haiku*"} {
		_, err := Limits{Models: []string{"claude-haiku-*", name}}.clean()
		assert.ErrorContains(t, err, "models.1: is a short name", name)
	}
}

func TestOrdinaryRequestsAskTheDatabaseNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.set(OfUser(w.user), Limits{Rate: new(int64(60)), Daily: new(5.0), Models: []string{"claude-*"}})
	s := w.replica()
	require.Nil(t, admit(s, w.user))
	for range 60 { // into the next minute and day
		w.after(2500*time.Millisecond, s)
		before := w.queries.Load()
		require.Nil(t, admit(s, w.user))
		require.Equal(t, before, w.queries.Load())
	}
}

func TestSpendCountsAtOnceAndResetsByDayAndMonth(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.set(OfUser(w.user), Limits{Daily: new(1.0), Monthly: new(1.5)})
	s := w.replica()
	spend := func() {
		require.Nil(t, admit(s, w.user))
		s.Charge(pleat.Call{Owner: pleat.Owner{Tenant: w.user.Tenant.String(), User: w.user.ID.String()}, Started: w.now, Dollars: 1})
		w.after(time.Second, s)
	}
	spend()
	assert.Equal(t, &Refusal{Status: 429, Wait: 104 * time.Second, Message: "Pleat refused the request: your daily spend cap of $1 " +
		"(daily_dollars) is used up. It resets at 2027-01-31T00:00:00Z; an admin can raise it."}, admit(s, w.user))
	w.after(2*time.Minute, s)
	spend()
	assert.Contains(t, admit(s, w.user).Message, "monthly spend cap of $1.5 (monthly_dollars) is used up. It resets at 2027-02-01")
	w.after(24*time.Hour, s)
	assert.Nil(t, admit(s, w.user))
}

func TestWithoutTheDatabaseAllowancesLastFiveMinutes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	unseen, unlimited := w.addUser("member-b"), w.addUser("member-c")
	w.set(OfUser(w.user), Limits{Rate: new(int64(10))})
	w.set(OfUser(unseen), Limits{Models: []string{"claude-*"}})
	s := w.replica()
	require.Nil(t, admit(s, w.user))
	w.after(0, s)

	w.away.Store(true)
	w.after(4*time.Minute, s)
	assert.Equal(t, 10, burst(30, w.user, s))
	assert.Nil(t, admit(s, unlimited))
	assert.Equal(t, unavailable(), admit(s, unseen))
	w.after(time.Minute, s)
	assert.Equal(t, unavailable(), admit(s, w.user))
	assert.Equal(t, unavailable(), admit(s, unlimited))

	w.away.Store(false)
	w.after(time.Second, s)
	assert.Nil(t, admit(s, w.user))
	assert.Nil(t, admit(s, unseen))
}

func BenchmarkAdmitWithoutLimits(b *testing.B) {
	w := newWorld(b)
	s, r := newService(w, slog.New(slog.DiscardHandler), time.Now), httptest.NewRequest(http.MethodPost, "/v1/messages", nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, refusal := s.Admit(r, w.user); refusal != nil {
			b.Fatal(refusal.Message)
		}
	}
}
