package rerank

import (
	"context"
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/pleat-gateway/pleat/internal/recall"
)

const (
	// stallsToOpen calls in a row must stall before a reranker is skipped, for a pause at a time.
	stallsToOpen = 3
	pause        = time.Minute
)

// stall is the error of a call that failed after more than half of its time.
type stall struct{ error }

func (s stall) Unwrap() error { return s.error }

// breaker counts stalls only. A quick failure costs a prompt nothing, and may be one user's alone,
// such as a refused upstream key.
type breaker struct {
	next    recall.Reranker
	circuit *gobreaker.CircuitBreaker[[]int]
}

// WithBreaker returns a reranker that stops waiting for one that hangs. After a few stalls in a row
// it returns recall.ErrSkipped at once, and lets one call through each minute until one does not stall.
func WithBreaker(next recall.Reranker) recall.Reranker {
	return breaker{next, gobreaker.NewCircuitBreaker[[]int](gobreaker.Settings{
		Timeout:      pause,
		ReadyToTrip:  func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= stallsToOpen },
		IsExcluded:   func(err error) bool { return errors.Is(err, context.Canceled) },
		IsSuccessful: func(err error) bool { return !errors.As(err, new(stall)) },
	})}
}

func (b breaker) Rerank(ctx context.Context, r recall.Ranking) ([]int, error) {
	order, err := b.circuit.Execute(func() ([]int, error) {
		began := time.Now()
		order, err := b.next.Rerank(ctx, r)
		switch deadline, bounded := ctx.Deadline(); {
		case err == nil:
		case errors.Is(ctx.Err(), context.Canceled): // A client that leaves says nothing about the reranker.
			err = context.Canceled
		case bounded && time.Since(began) > time.Until(deadline):
			err = stall{err}
		}
		return order, err
	})
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		return nil, recall.ErrSkipped
	}
	return order, err
}
