package forward

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pleat-gateway/pleat/internal/engine"
)

var errNoRoom = errors.New("no room for the body")

// budget bounds the bytes of the request bodies that are in memory. One user gets half of it at
// most. One request at a time may overdraw it: a body that is larger than that half, or one that
// has begun and finds no room to go on. Otherwise uploads that each hold a part of what they need
// could all wait for one another.
type budget struct {
	all         *semaphore.Weighted
	overdraft   chan struct{}
	intake      *semaphore.Weighted
	intakeBytes int64
	// taken is what all claims hold together.
	taken atomic.Int64
	half  int64
	wait  time.Duration
	mu    sync.Mutex
	users map[engine.Owner]*share
}

// share is one user's half, kept while any request has a claim on it.
type share struct {
	bytes, intake *semaphore.Weighted
	claims        int
}

func newBudget(bytes int64, wait time.Duration) *budget {
	return &budget{
		all: semaphore.NewWeighted(bytes), overdraft: make(chan struct{}, 1), half: max(bytes/2, 1), wait: wait, users: map[engine.Owner]*share{},
		intake: semaphore.NewWeighted(bytes / intakeShare), intakeBytes: bytes / intakeShare,
	}
}

// claim is what one request holds of a budget.
type claim struct {
	*budget
	owner     engine.Owner
	share     *share
	held      int64
	overdrawn bool
	// leave gives up its place in the intake; nil if it has none.
	leave func()
}

func (b *budget) claim(owner engine.Owner) claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.users[owner]
	if s == nil {
		s = &share{bytes: semaphore.NewWeighted(b.half), intake: semaphore.NewWeighted(b.intakeBytes / 2)}
		b.users[owner] = s
	}
	s.claims++
	return claim{budget: b, owner: owner, share: s}
}

// grow adds bytes to the claim. It queues for them, first come first served, and returns errNoRoom if that takes too long.
func (c *claim) grow(ctx context.Context, bytes int64) error {
	if c.overdrawn || c.take(bytes, func(from *semaphore.Weighted) bool { return from.TryAcquire(bytes) }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	await := func(bytes int64) bool {
		return c.take(bytes, func(from *semaphore.Weighted) bool { return from.Acquire(ctx, bytes) == nil })
	}
	if c.held == 0 { // it is in nobody's way, so it waits its turn
		if !await(min(bytes, c.half)) {
			return errNoRoom
		} else if c.held == bytes {
			return nil
		}
	}
	overdrawn := make(chan bool)
	go func() {
		select {
		case c.overdraft <- struct{}{}:
			cancel()
			overdrawn <- true
		case <-ctx.Done():
			overdrawn <- false
		}
	}()
	taken := await(bytes)
	if taken {
		cancel()
	}
	if c.overdrawn = <-overdrawn; !taken && !c.overdrawn {
		return errNoRoom
	}
	return nil
}

// take acquires bytes from both the user's share and the whole, or from neither.
func (c *claim) take(bytes int64, acquire func(from *semaphore.Weighted) bool) bool {
	if c.held+bytes > c.half || !acquire(c.share.bytes) {
		return false
	}
	if !acquire(c.all) {
		c.share.bytes.Release(bytes)
		return false
	}
	c.held += bytes
	c.taken.Add(bytes)
	return true
}

func (c *claim) release() {
	c.ready()
	c.taken.Add(-c.held)
	if c.overdrawn {
		<-c.overdraft
	}
	c.all.Release(c.held)
	c.share.bytes.Release(c.held)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.share.claims--; c.share.claims == 0 {
		delete(c.users, c.owner)
	}
}
