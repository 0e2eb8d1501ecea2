package tenants

import (
	"context"
	"fmt"
	"time"
)

const (
	// keepExpired is how long a token stays in its holder's list after it has expired.
	keepExpired   = 30 * 24 * time.Hour
	purgeInterval = time.Hour
)

// PurgeTokens deletes the tokens that expired long ago. Any number of replicas may do so at once.
func (s *Service) PurgeTokens(ctx context.Context) error {
	for {
		deleted, err := s.queries.PurgeTokens(ctx, s.now().Add(-keepExpired))
		if err != nil {
			return fmt.Errorf("purge expired tokens: %w", err)
		}
		if deleted == 0 {
			return nil
		}
	}
}

func (s *Service) purgeRegularly(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(purgeInterval):
		}
		if err := s.PurgeTokens(ctx); err != nil && ctx.Err() == nil {
			s.logger.WarnContext(ctx, "expired tokens stay for another hour", "error", err)
		}
	}
}
