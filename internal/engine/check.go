package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// check is the one round trip of an ordinary request.
type check struct {
	done    chan struct{}
	touched bool
	head    Head
	err     error
}

// breaker keeps requests from queueing behind a store that hangs: once checks have failed, one
// request at a time tries it while the others go on without. The zero value is closed.
type breaker struct {
	failures atomic.Int32
	probing  atomic.Bool
}

// tripAfter is how many checks must fail in a row, so that one dropped connection degrades one request.
const tripAfter = 3

var errTripped = errors.New("the store's last checks failed, and another request is trying it")

func (k *check) run(ctx context.Context, e *Engine, ref Ref, now time.Time) {
	defer close(k.done)
	defer func() {
		if cause := recover(); cause != nil { // it may run outside the handler's goroutine
			k.err = fmt.Errorf("the store panicked: %v", cause)
		}
	}()
	b := &e.breaker
	if b.failures.Load() >= tripAfter {
		if !b.probing.CompareAndSwap(false, true) {
			k.err = errTripped
			return
		}
		defer b.probing.Store(false)
	}
	if k.touched {
		k.head, k.err = e.Store.Touch(ctx, ref, now)
	} else {
		k.head, k.err = e.Store.Head(ctx, ref)
	}
	switch {
	case k.err != nil && !errors.Is(k.err, ErrNotFound):
		if ctx.Err() == nil && b.failures.Load() < tripAfter {
			b.failures.Add(1)
		}
	case b.failures.Load() > 0:
		b.failures.Store(0)
	}
}
