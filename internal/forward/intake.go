package forward

import (
	"context"
	"sync"
	"time"
)

const (
	// The intake is the bodies that are being read and rewritten. It holds one intakeShare of the budget,
	// and at least leastPlaces bodies. One user gets half of it.
	intakeShare, leastPlaces = 8, 8
	// intakeHold is how long a request keeps its place. One that takes longer is waiting for its
	// client or for a reranker, and not for a processor.
	intakeHold = time.Second
)

// pace waits for the turn of a body that has its first bytes of the budget, unless few others have any.
// The budget is sized for bodies that wait for the API, and reading that many at once would only make
// a burst wait for a processor in memory, and not in its sockets. It refuses nobody: a body that has
// waited too long goes on without a place.
func (c *claim) pace(ctx context.Context) {
	if c.leave != nil || c.taken.Load()-c.held <= c.intakeBytes {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	bytes, own, all := min(c.held, c.intakeBytes/leastPlaces), c.share.intake, c.intake
	if own.Acquire(ctx, bytes) != nil {
		return
	}
	if all.Acquire(ctx, bytes) != nil {
		own.Release(bytes)
		return
	}
	release := sync.OnceFunc(func() { all.Release(bytes); own.Release(bytes) })
	timer := time.AfterFunc(intakeHold, release)
	c.leave = func() { timer.Stop(); release() }
}

// ready says that the body needs no more work before it is sent.
func (c *claim) ready() {
	if c.leave != nil {
		c.leave()
	}
}
