package threads

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pleat-gateway/pleat/internal/store"
)

// gatherTouches is the longest that touches gather behind a statement that has not ended.
const gatherTouches = 5 * time.Millisecond

// touches joins those that arrive while Postgres is working on another into one statement. A quiet
// replica waits for nothing, and a busy one needs a few connections where it would need them all.
// The zero value works.
type touches struct {
	mu sync.Mutex
	// running is the batch that was sent last, until it ends. gathering waits for that.
	running, gathering *touchBatch
}

type touchBatch struct {
	wanted []store.TouchThreadParams
	// heads and err are set when done is closed.
	heads [][]byte
	err   error
	done  chan struct{}
}

// do adds a touch to a batch, and returns that once it has ended, with the touch's place in it.
// Whoever begins a batch sends it.
func (t *touches) do(p store.TouchThreadParams, send func([]store.TouchThreadParams) ([][]byte, error)) (*touchBatch, int) {
	t.mu.Lock()
	if b := t.gathering; b != nil && len(b.wanted) < maxBatchThreads {
		place := len(b.wanted)
		b.wanted = append(b.wanted, p)
		t.mu.Unlock()
		<-b.done
		return b, place
	}
	b := &touchBatch{wanted: []store.TouchThreadParams{p}, err: errTouchPanicked, done: make(chan struct{})}
	if before := t.running; before != nil {
		t.gathering = b
		t.mu.Unlock()
		select {
		case <-before.done:
		case <-time.After(gatherTouches):
		}
		if t.mu.Lock(); t.gathering == b {
			t.gathering = nil
		}
	}
	t.running = b
	t.mu.Unlock()
	defer t.end(b)
	b.heads, b.err = send(b.wanted)
	return b, 0
}

var errTouchPanicked = errors.New("sending the statement panicked")

func (t *touches) end(b *touchBatch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == b {
		t.running = nil
	}
	close(b.done)
}

// touch returns a thread's packed head.
func (s *Store) touch(p store.TouchThreadParams) ([]byte, error) {
	b, place := s.touches.do(p, s.sendTouches)
	heads, err := b.heads, b.err
	// One thread that is locked, or one connection that drops, must not fail them all.
	if err != nil && !errors.Is(err, context.DeadlineExceeded) && len(b.wanted) > 1 {
		place = 0
		heads, err = s.sendTouches([]store.TouchThreadParams{p})
	}
	if err != nil {
		return nil, err
	}
	return heads[place], nil
}

func (s *Store) sendTouches(wanted []store.TouchThreadParams) (heads [][]byte, err error) {
	ctx := s.touchDeadline.context()
	if len(wanted) == 1 {
		heads = make([][]byte, 1)
		heads[0], err = s.queries.TouchThread(ctx, wanted[0])
	} else {
		var all store.TouchThreadsParams
		for _, p := range wanted {
			all.TenantIds, all.UserIds = append(all.TenantIds, p.TenantID.String()), append(all.UserIds, p.UserID.String())
			all.ThreadIds, all.SeenAts = append(all.ThreadIds, p.ThreadID), append(all.SeenAts, p.SeenAt)
		}
		heads, err = s.queries.TouchThreads(ctx, all)
	}
	if err == nil {
		s.touchDeadline.finished.Add(1)
	} else if ctx.Err() != nil {
		err = context.DeadlineExceeded
	}
	return heads, err
}
