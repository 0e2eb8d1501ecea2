package forward

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// The intake holds one intakeShare of the budget for bodies.
	intakeShare = 8
	// intakeHold is how long a request keeps its place. One that takes longer is waiting for its
	// client or for a reranker, and not for a processor.
	intakeHold = time.Second
)

// intake paces a burst. The budget is sized for bodies that wait for the API, and reading that
// many at once would only make them wait for a processor in memory, and not in their sockets.
type intake struct {
	bytes *semaphore.Weighted
	size  int64
}

func newIntake(budget int64) intake {
	size := max(budget/intakeShare, 1)
	return intake{semaphore.NewWeighted(size), size}
}

// enter waits for a body's turn, and returns what to call once the body is ready to be sent. It
// refuses nobody: after wait, the body goes on without a place.
func (in intake) enter(ctx context.Context, bytes int64, wait time.Duration) (leave func()) {
	bytes = min(bytes, in.size/2)
	if !in.bytes.TryAcquire(bytes) {
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		if in.bytes.Acquire(ctx, bytes) != nil {
			return func() {}
		}
	}
	release := sync.OnceFunc(func() { in.bytes.Release(bytes) })
	timer := time.AfterFunc(intakeHold, release)
	return func() { timer.Stop(); release() }
}
