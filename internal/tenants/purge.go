package tenants

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// keepExpired is how long a token stays in its holder's list after it has expired.
	keepExpired = 30 * 24 * time.Hour
	// purgeRetry is the wait after a start, so that a replica that restarts often purges too, and after a failure.
	purgeRetry, purgeInterval = 5 * time.Minute, time.Hour
	// purgeRows and purgeTimeout bound one batch.
	purgeRows    = 2000
	purgeTimeout = time.Minute
)

// Purge deletes what is left of deleted tenants, and the tokens, calls and audit rows that are past
// keeping, in short transactions. What fails does not hold up the rest. Any number of replicas may
// purge at once, and each does so every hour.
func (s *Service) Purge(ctx context.Context) error {
	return errors.Join(s.purgeTenants(ctx), s.PurgeTokens(ctx), s.purgeRecords(ctx))
}

// PurgeTokens deletes the tokens that expired long ago.
func (s *Service) PurgeTokens(ctx context.Context) error {
	err := drain(ctx, func(ctx context.Context) (int64, error) { return s.queries.PurgeTokens(ctx, s.now().Add(-keepExpired)) })
	if err != nil {
		return fmt.Errorf("purge expired tokens: %w", err)
	}
	return nil
}

// drain runs batch until it deletes nothing.
func drain(ctx context.Context, batch func(context.Context) (deleted int64, err error)) error {
	for {
		ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
		deleted, err := batch(ctx)
		cancel()
		if err != nil || deleted == 0 {
			return err
		}
	}
}

// purgeSoon has a purge begin at once, or after the one that is running.
func (s *Service) purgeSoon() {
	select {
	case s.purgeWanted <- struct{}{}:
	default:
	}
}

func (s *Service) purgeRegularly(ctx context.Context) {
	for wait := purgeRetry; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.purgeWanted:
		case <-time.After(wait):
		}
		wait = purgeInterval
		if err := s.Purge(ctx); err != nil && ctx.Err() == nil {
			wait = purgeRetry
			s.logger.WarnContext(ctx, "some expired or deleted rows stay for another five minutes", "error", err)
		}
	}
}
