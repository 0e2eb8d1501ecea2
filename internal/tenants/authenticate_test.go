package tenants

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// fixture is an installed Service that polls only when a test says so, on a clock that can jump.
type fixture struct {
	*Service
	token string
	admin *Identity
	ahead atomic.Int64
}

func setup(tb testing.TB) *fixture {
	tb.Helper()
	return replica(tb, storetest.New(tb), secrets.Random())
}

func replica(tb testing.TB, pool *pgxpool.Pool, keyring *secrets.Keyring) *fixture {
	tb.Helper()
	f := &fixture{}
	var err error
	f.Service, err = open(tb.Context(), pool, keyring, egress.New(egress.Config{}), slog.New(slog.DiscardHandler),
		func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) })
	require.NoError(tb, err)
	f.Close()
	f.token, err = f.Install(tb.Context(), "sk-team")
	require.NoError(tb, err)
	f.admin = f.who(tb)
	return f
}

func (f *fixture) advance(d time.Duration) { f.ahead.Add(int64(d)) }

func (f *fixture) who(tb testing.TB) *Identity {
	tb.Helper()
	id, err := f.Authenticate(tb.Context(), f.token)
	require.NoError(tb, err)
	return id
}

func (f *fixture) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := f.pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func TestOnlyOurOwnLiveTokensPass(t *testing.T) {
	t.Parallel()
	f := setup(t)
	sign := func(method jwt.SigningMethod, key any, change func(*jwt.RegisteredClaims)) string {
		claims := jwt.RegisteredClaims{
			Issuer: issuer, Audience: jwt.ClaimStrings{audience}, ID: f.admin.TokenID.String(),
			ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
		}
		change(&claims)
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		require.NoError(t, err)
		return token
	}
	same := func(*jwt.RegisteredClaims) {}
	ours := func(change func(*jwt.RegisteredClaims)) string {
		return sign(jwt.SigningMethodHS256, f.signer.key, change)
	}
	for name, c := range map[string]struct {
		token string
		want  error
	}{
		"valid":           {ours(same), nil},
		"an API key":      {"sk-ant-api03-abc", ErrNotAToken},
		"too long":        {f.token + strings.Repeat("A", maxTokenLength), ErrNotAToken},
		"unsigned":        {sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, same), ErrForeignToken},
		"other algorithm": {sign(jwt.SigningMethodHS512, f.signer.key, same), ErrForeignToken},
		"other key":       {sign(jwt.SigningMethodHS256, secrets.Random().SigningKey(), same), ErrForeignToken},
		"other audience":  {ours(func(c *jwt.RegisteredClaims) { c.Audience = jwt.ClaimStrings{"x"} }), ErrForeignToken},
		"other issuer":    {ours(func(c *jwt.RegisteredClaims) { c.Issuer = "x" }), ErrForeignToken},
		"no expiry":       {ours(func(c *jwt.RegisteredClaims) { c.ExpiresAt = nil }), ErrForeignToken},
		"no id":           {ours(func(c *jwt.RegisteredClaims) { c.ID = "" }), ErrForeignToken},
		"expired":         {ours(func(c *jwt.RegisteredClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Unix(1, 0)) }), ErrExpiredToken},
		"no row":          {ours(func(c *jwt.RegisteredClaims) { c.ID = uuid.NewString() }), ErrRevokedToken},
	} {
		_, err := f.Authenticate(t.Context(), c.token)
		require.ErrorIs(t, err, c.want, name)
	}
}

func TestCachedTokenExpires(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.advance(MaxLifetime)
	_, err := f.Authenticate(t.Context(), f.token)
	require.ErrorIs(t, err, ErrExpiredToken)
}

func TestKnownTokenNeedsNoQueryEvenAfterAChange(t *testing.T) {
	t.Parallel()
	f := setup(t)
	require.NoError(t, f.SetTeamKey(t.Context(), f.admin.Tenant, "sk-new"))
	require.NoError(t, f.poll(t.Context()))
	f.refresh(t.Context())
	f.advance(time.Hour)
	require.NoError(t, f.poll(t.Context()))

	before := f.pool.Stat().AcquireCount()
	assert.Equal(t, "sk-new", f.who(t).Caller.Pool[0].Secret)
	assert.Equal(t, before, f.pool.Stat().AcquireCount())
}

func TestOnePollShowsAnyChangeOfAnotherReplica(t *testing.T) {
	t.Parallel()
	a := setup(t)
	b, ctx := replica(t, a.pool.Pool, a.keyring), t.Context()
	seen := func(err error) *Identity {
		require.NoError(t, err)
		require.NoError(t, b.poll(ctx))
		assert.Equal(t, a.who(t), b.who(t))
		return b.who(t)
	}
	assert.Equal(t, "sk-own", seen(a.SetUserKey(ctx, a.admin.UserRef, "sk-own")).Caller.Key.Secret)
	assert.Equal(t, "sk-next", seen(a.SetUserKey(ctx, a.admin.UserRef, "sk-next")).Caller.Key.Secret)
	assert.NotEmpty(t, seen(a.DeleteUserKey(ctx, a.admin.UserRef)).Caller.Pool)
	assert.Equal(t, KeyNone, seen(a.DeleteTeamKey(ctx, a.admin.Tenant)).Key)
	_, err := a.UpdateSettings(ctx, Layer{Tenant: a.admin.Tenant}, SettingsChange{Fields: []byte(`{"keep":9}`)})
	assert.Equal(t, 9, seen(err).Caller.Settings.Keep)

	a.exec(t, "UPDATE users SET role = 'member', operator = false")
	require.NoError(t, b.poll(ctx))
	assert.Equal(t, RoleMember, b.who(t).Role)
}

func TestChangeThatCommitsLateIsNotMissed(t *testing.T) {
	t.Parallel()
	f, ctx := setup(t), t.Context()
	slow, err := f.pool.Begin(ctx)
	require.NoError(t, err)
	_, err = slow.Exec(ctx, "UPDATE tokens SET revoked_at = now()")
	require.NoError(t, err)

	require.NoError(t, f.SetTeamKey(ctx, f.admin.Tenant, "sk-new"), "a change that began later commits first")
	require.NoError(t, f.poll(ctx))
	f.who(t)

	require.NoError(t, slow.Commit(ctx))
	require.NoError(t, f.poll(ctx))
	_, err = f.Authenticate(ctx, f.token)
	require.ErrorIs(t, err, ErrRevokedToken)
}

func TestWithoutPostgresKnownTokensServeForFiveMinutes(t *testing.T) {
	t.Parallel()
	f, ctx := setup(t), t.Context()
	_, unseen, err := f.Mint(ctx, TokenRequest{For: f.admin.UserRef})
	require.NoError(t, err)
	f.pool.Close()

	require.Error(t, f.poll(ctx))
	require.Error(t, f.DeleteTeamKey(ctx, f.admin.Tenant), "a failed write must not empty the cache")
	_, err = f.Authenticate(ctx, unseen)
	require.ErrorIs(t, err, ErrUnavailable)

	f.advance(4 * time.Minute)
	assert.False(t, f.Connected())
	assert.Equal(t, "sk-team", f.who(t).Caller.Pool[0].Secret)
	f.advance(time.Minute)
	_, err = f.Authenticate(ctx, f.token)
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestDamagedRowsLockNobodyOutAndMoveNoSpend(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.exec(t, `INSERT INTO upstream_keys (tenant_id, user_id, sealed) SELECT k.tenant_id, u.id, k.sealed FROM upstream_keys k, users u`)
	f.exec(t, `UPDATE tenants SET settings = '{"mode":"unheard of"}'`)
	require.NoError(t, f.poll(t.Context()))
	me := f.who(t)
	assert.Equal(t, KeyNone, me.Key, "the team's key does not open as a user's")
	assert.Empty(t, me.Caller.Key.Secret)
	assert.Equal(t, pleat.DefaultSettings(), me.Caller.Settings)
}

func TestADamagedLayerOrPoolKeyLeavesTheOthers(t *testing.T) {
	t.Parallel()
	f := setup(t)
	added, err := f.AddPoolKey(t.Context(), f.admin.Tenant, "", "sk-second")
	require.NoError(t, err)
	f.exec(t, `UPDATE upstream_keys SET sealed = '' WHERE label = 'default'`)
	f.exec(t, `UPDATE tenants SET paused = true, settings = '{"budget":-1}'`)
	f.exec(t, `UPDATE users SET settings = '{"mode":"rolling","keep":9}'`)
	require.NoError(t, f.poll(t.Context()))
	want := pleat.DefaultSettings()
	want.Mode, want.Keep = pleat.ModeOff, 9
	caller := f.who(t).Caller
	assert.Equal(t, want, caller.Settings)
	assert.Equal(t, []pleat.Key{{ID: added.ID.String(), Secret: "sk-second"}}, caller.Pool)
	shown, err := f.Settings(t.Context(), Layer{Tenant: f.admin.Tenant, User: f.admin.ID})
	require.NoError(t, err)
	assert.Equal(t, want, shown.Settings)
}

func BenchmarkAuthenticate(b *testing.B) {
	f := setup(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := f.Authenticate(b.Context(), f.token); err != nil {
			b.Fatal(err)
		}
	}
}
