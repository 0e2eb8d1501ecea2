package signin

import (
	"context"
	"errors"
	"time"
)

// Sweep deletes what has long expired, and asks the provider about each sign-in that has minted
// tokens and that no client has renewed for an access token's lifetime. Without that, such a token
// would outlast its holder's account at the provider. Any number of replicas may sweep at once.
func (s *Service) Sweep(ctx context.Context) error {
	due := time.Now().Add(-s.config.AccessLifetime)
	ids, err := s.queries.UncheckedSignIns(ctx, due)
	errs := []error{err, s.queries.PurgeSignIns(ctx)}
	for _, id := range ids {
		if ctx.Err() != nil {
			break
		}
		one, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		err := s.leased(one, id, func(in session) error {
			if in.SignIn.CheckedAt.After(due) {
				return nil
			}
			return s.confirm(one, in)
		})
		cancel()
		if _, ended := errors.AsType[denial](err); !ended {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (s *Service) sweepRegularly(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepInterval):
		}
		if err := s.Sweep(ctx); err != nil && ctx.Err() == nil {
			s.logger.WarnContext(ctx, "not every sign-in could be checked with its provider", "error", err)
		}
	}
}
