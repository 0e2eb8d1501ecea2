package tenants

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

const (
	// One poll may hang until pollTimeout, and the next still sees a change within two seconds.
	pollInterval = 500 * time.Millisecond
	pollTimeout  = time.Second
	// connectedFor spans a few polls, so that a single slow one does not count as an outage.
	connectedFor = 3 * time.Second
	// refreshBatch is how many cached tokens one query looks up again.
	refreshBatch = 500
)

// changes tracks whether cached verdicts still hold.
//
// Triggers replace a marker in the same transaction as any change that bears on a verdict. A poll
// therefore sees a new marker exactly when the change is visible, in whatever order transactions
// commit, and whether it came from this replica, another, or psql.
type changes struct {
	// epoch advances on each change that this replica learns of, which voids all earlier verdicts.
	epoch atomic.Uint64
	// polled is when the last successful poll began.
	polled atomic.Pointer[time.Time]

	// The rest belongs to the goroutine that polls.
	marker uuid.UUID
	// refreshed is the last epoch to which every cached verdict was brought.
	refreshed uint64
}

// changed ends a write that bears on verdicts: it makes the write hold on this replica at once, or
// wraps its error. A failed write keeps the cache, which is all there is during an outage; if it
// committed after all, the next poll finds out.
func (s *Service) changed(action string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	s.changes.epoch.Add(1)
	return nil
}

// Connected reports whether the database answered within the last few seconds.
func (s *Service) Connected() bool { return s.now().Sub(*s.changes.polled.Load()) < connectedFor }

func (s *Service) watch(ctx context.Context) {
	defer close(s.stopped)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for lost := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		round, cancel := context.WithTimeout(ctx, pollTimeout)
		err := s.poll(round)
		if err == nil {
			s.refresh(round)
		}
		cancel()
		switch {
		case err != nil && !lost && !s.Connected() && ctx.Err() == nil:
			lost = true
			s.logger.WarnContext(ctx, "the database does not answer; known tokens work for five minutes", "error", err)
		case err == nil && lost:
			lost = false
			s.logger.InfoContext(ctx, "the database answers again")
		}
	}
}

func (s *Service) poll(ctx context.Context) error {
	began := s.now()
	marker, err := s.queries.GetAccessMarker(ctx)
	if err != nil {
		return fmt.Errorf("check for changes to access: %w", err)
	}
	if marker != s.changes.marker {
		s.changes.marker = marker
		s.changes.epoch.Add(1)
	}
	s.changes.polled.Store(&began)
	return nil
}

// refresh renews the verdicts that a change voided. Requests then need not, and an outage that
// follows a change finds the cache full. What it leaves undone waits for the next poll.
func (s *Service) refresh(ctx context.Context) {
	epoch := s.changes.epoch.Load()
	if epoch == s.changes.refreshed {
		return
	}
	now := s.now()
	void := slices.DeleteFunc(s.credentials.Values(), func(c *credential) bool {
		return !now.Before(c.expires) || s.holds(c.verdict.Load(), now)
	})
	slices.Reverse(void) // Most recently used first.
	for batch := range slices.Chunk(void, refreshBatch) {
		if _, err := s.resolve(ctx, batch); err != nil {
			s.logger.DebugContext(ctx, "cached tokens were not all refreshed", "error", err)
			return
		}
	}
	s.changes.refreshed = epoch
}
