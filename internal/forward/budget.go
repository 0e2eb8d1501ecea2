package forward

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pleat-gateway/pleat/internal/engine"
)

var errNoRoom = errors.New("no room for the body")

// budget bounds the bytes of the request bodies that are in memory. One user gets half of it at
// most. A body larger than that half takes the whole half, so it goes alone.
type budget struct {
	all   *semaphore.Weighted
	half  int64
	wait  time.Duration
	mu    sync.Mutex
	users map[engine.Owner]*share
}

// share is one user's half, kept while any request has a claim on it.
type share struct {
	bytes  *semaphore.Weighted
	claims int
}

func newBudget(bytes int64, wait time.Duration) *budget {
	return &budget{all: semaphore.NewWeighted(bytes), half: max(bytes/2, 1), wait: wait, users: map[engine.Owner]*share{}}
}

// claim is what one request holds of a budget.
type claim struct {
	*budget
	owner engine.Owner
	share *share
	held  int64
}

func (b *budget) claim(owner engine.Owner) claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.users[owner]
	if s == nil {
		s = &share{bytes: semaphore.NewWeighted(b.half)}
		b.users[owner] = s
	}
	s.claims++
	return claim{budget: b, owner: owner, share: s}
}

// grow adds bytes to the claim. It queues for them, first come first served, and returns errNoRoom if that takes too long.
func (c *claim) grow(ctx context.Context, bytes int64) error {
	if bytes = min(bytes, c.half-c.held); bytes <= 0 {
		return nil
	}
	acquire := func(from *semaphore.Weighted) bool {
		if from.TryAcquire(bytes) {
			return true
		}
		ctx, cancel := context.WithTimeout(ctx, c.wait)
		defer cancel()
		return from.Acquire(ctx, bytes) == nil
	}
	if !acquire(c.share.bytes) {
		return errNoRoom
	}
	if !acquire(c.all) {
		c.share.bytes.Release(bytes)
		return errNoRoom
	}
	c.held += bytes
	return nil
}

func (c *claim) release() {
	c.all.Release(c.held)
	c.share.bytes.Release(c.held)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.share.claims--; c.share.claims == 0 {
		delete(c.users, c.owner)
	}
}
