package limits

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	// pollInterval and the usage writer's interval together stay under the second by which spend may overshoot.
	pollInterval = 400 * time.Millisecond
	// askTimeout keeps a hung database from holding a request or a poll.
	askTimeout = 3 * time.Second
	// maxStaleness is how long an allowance serves after the database last vouched for it.
	maxStaleness = 5 * time.Minute
	// forgetAfter is how long an idle subject stays in memory, and is polled for.
	forgetAfter = time.Hour
)

// Service stores limits and enforces them. It is safe for concurrent use. Get one from Open.
type Service struct {
	queries *store.Queries
	logger  *slog.Logger
	now     func() time.Time
	stop    context.CancelFunc
	stopped chan struct{}
	// alone says that the database failed and no poll has succeeded since.
	alone atomic.Bool
	// roster is nil until the first poll.
	roster atomic.Pointer[roster]
	// swept is the minute in which the poll last deleted old leases.
	swept int64

	mu         sync.RWMutex
	allowances map[uuid.UUID]*allowance
}

// roster says who has any limits, so that an outage does not keep out the others.
type roster struct {
	marker    uuid.UUID
	confirmed time.Time
	limited   map[uuid.UUID]bool
}

// unlimited reports whether the subject is known, recently enough, to have no limits.
func (r *roster) unlimited(subject uuid.UUID, now time.Time) bool {
	return r != nil && now.Sub(r.confirmed) < maxStaleness && !r.limited[subject]
}

// Open returns a Service on a migrated database, which it polls until Close.
func Open(db store.DBTX, logger *slog.Logger) *Service {
	s := newService(db, logger, time.Now)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go s.watch(ctx)
	return s
}

func newService(db store.DBTX, logger *slog.Logger, now func() time.Time) *Service {
	return &Service{queries: store.New(db), logger: logger, now: now, stopped: make(chan struct{}), allowances: map[uuid.UUID]*allowance{}}
}

// Close stops polling.
func (s *Service) Close() {
	s.stop()
	<-s.stopped
}

// Charge counts a call's cost on this replica at once; the others learn of it from its usage row.
// Call it before that row is queued, or the call may count twice.
func (s *Service) Charge(call pleat.Call) {
	if call.Dollars <= 0 {
		return
	}
	for _, subject := range [...]string{call.Owner.User, call.Owner.Tenant} {
		id, _ := uuid.Parse(subject) // The gateway's owners are always ids.
		if a := s.known(id); a != nil {
			a.mu.Lock()
			a.spent.merge(call.Started, call.Dollars, call.Dollars, func(sum, more float64) float64 { return sum + more })
			a.mu.Unlock()
		}
	}
}

func (s *Service) known(subject uuid.UUID) *allowance {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.allowances[subject]
}

func (s *Service) allowance(subject uuid.UUID, now time.Time) *allowance {
	if a := s.known(subject); a != nil {
		return a
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.allowances[subject] == nil {
		s.allowances[subject] = &allowance{subject: subject, turn: make(chan struct{}, 1), used: now}
	}
	return s.allowances[subject]
}

// changed makes a committed change hold on this replica from the subject's next request on.
func (s *Service) changed(subject uuid.UUID) {
	if a := s.known(subject); a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.changed = s.now()
	}
}

func (s *Service) watch(ctx context.Context) {
	defer close(s.stopped)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		s.poll(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *Service) poll(ctx context.Context) {
	round, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	err := s.refresh(round)
	if wasAlone := s.alone.Swap(err != nil); err != nil && !wasAlone && ctx.Err() == nil {
		s.logger.WarnContext(ctx, "limits cannot be read; this replica counts alone for up to five minutes", "error", err)
	}
}

// refresh brings every allowance up to date. With no caps in use and no change, that is one small query.
func (s *Service) refresh(ctx context.Context) error {
	now := s.now()
	marker, err := s.queries.GetAccessMarker(ctx)
	if err != nil {
		return fmt.Errorf("check for changes to limits: %w", err)
	}
	if err := s.refreshRoster(ctx, marker, now); err != nil {
		return err
	}
	s.mu.RLock()
	all := slices.Collect(maps.Values(s.allowances))
	s.mu.RUnlock()
	var due []*allowance
	for _, a := range all {
		a.mu.Lock()
		idle := now.Sub(a.used) > forgetAfter
		current := a.marker == marker && !a.limits.capsSpend() && a.limits.Rate == nil
		if current && now.After(a.confirmed) {
			a.confirmed = now
		}
		a.mu.Unlock()
		if idle {
			s.mu.Lock()
			delete(s.allowances, a.subject)
			s.mu.Unlock()
		} else if !current {
			due = append(due, a)
		}
	}
	if len(due) == 0 {
		return nil
	}
	if err := s.load(ctx, due...); err != nil {
		return err
	}
	var leases []lease
	for _, a := range due {
		leases = a.plan(leases, s.now())
	}
	if err := s.lease(ctx, leases...); err != nil || s.swept == minuteOf(now) {
		return err
	}
	s.swept = minuteOf(now)
	// Old enough that no replica still locks them, even with a clock that is somewhat behind.
	return s.queries.DeleteOldLeases(ctx, minuteOf(now.Add(-maxStaleness)))
}

func (s *Service) refreshRoster(ctx context.Context, marker uuid.UUID, now time.Time) error {
	if old := s.roster.Load(); old != nil && old.marker == marker {
		s.roster.Store(&roster{marker, now, old.limited})
		return nil
	}
	rows, err := s.queries.ListLimitedSubjects(ctx)
	if err != nil {
		return fmt.Errorf("list who has limits: %w", err)
	}
	limited := make(map[uuid.UUID]bool, len(rows))
	for _, row := range rows {
		limited[row.Subject] = true
	}
	s.roster.Store(&roster{marker, now, limited})
	return nil
}

func (s *Service) load(ctx context.Context, allowances ...*allowance) error {
	asked := s.now()
	byID := make(map[uuid.UUID]*allowance, len(allowances))
	for _, a := range allowances {
		byID[a.subject] = a
	}
	rows, err := s.read(ctx, slices.Collect(maps.Keys(byID)), asked)
	for _, row := range rows {
		byID[row.Subject].apply(row, asked)
	}
	return err
}

func (s *Service) lease(ctx context.Context, leases ...lease) error {
	if len(leases) == 0 {
		return nil
	}
	var p store.LeaseRequestsParams
	byID := make(map[uuid.UUID]*allowance, len(leases))
	for _, l := range leases {
		byID[l.of.subject] = l.of
		p.Subjects, p.Minutes = append(p.Subjects, l.of.subject), append(p.Minutes, l.minute)
		p.Caps, p.Wants = append(p.Caps, l.cap), append(p.Wants, l.want)
	}
	rows, err := s.queries.LeaseRequests(ctx, p)
	if err != nil {
		return fmt.Errorf("lease requests: %w", err)
	}
	for _, row := range rows {
		byID[row.Subject].grant(row)
	}
	return nil
}
