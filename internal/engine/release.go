package engine

import (
	"runtime/debug"

	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Release lets go of the body, so that a long reply does not keep it in memory, and then calls
// done. First it does the work on the body that the request need not wait for, in the background
// unless it is slight. Afterwards AppendBody and Mend may not be used.
func (c *Call) Release(done func()) {
	e, h, ref := c.engine, c.history, c.ref
	finish := func() {
		if h != nil {
			h.Body = nil
		}
		done()
	}
	if c.decision == nil {
		finish()
		return
	}
	c.watches = e.Archive != nil && c.state.exists && h.CanUnfold()
	keeper, index, cut := c.state.keeper, c.state.index, c.decision.Cut()
	keep, indexes := false, c.indexBehind() && c.worthKeeping()
	switch {
	case !c.archives():
	case !c.Note.Side:
		c.kept = c.branch()
		keep = !keeper.keepQuickly(e, ref, h, c.kept)
	case h.Compacts(c.request.Origin):
		c.keepCompacted()
	}
	if !keep && !indexes {
		finish()
		return
	}
	branch, kept := c.kept, make(chan struct{})
	started := e.inBackground(func() {
		func() {
			defer close(kept)
			if keep {
				keeper.keep(e, ref, h, branch)
			}
		}()
		if indexes {
			index.upTo(h, cut, inTurn)
			e.cache.weigh(ref)
		}
	}, finish)
	if started && keep {
		c.keeping = kept
	}
}

// Shed keeps only what the reply needs: a stream may outlast its thread's place in the cache, and
// what it holds then is under no bound. It follows Release and Accepted; Rewrites may not be used afterwards.
func (c *Call) Shed() {
	if d := c.decision; d != nil {
		c.decision = &rewrite.Decision{Raw: d.Raw, Expected: d.Expected, Direct: c.Direct()}
	}
	c.history, c.state = nil, state{Head: c.state.Head, exists: c.state.exists, keeper: c.state.keeper}
}

// inBackground runs work and then finish. If too much is running already it skips the work, which a
// later request will find still to do, and returns false.
func (e *Engine) inBackground(work, finish func()) bool {
	select {
	case e.workers <- struct{}{}:
	default:
		finish()
		return false
	}
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				e.Logger.Error("background work panicked", "panic", cause, "stack", string(debug.Stack()))
			}
			finish()
			<-e.workers
		}()
		work()
	}()
	return true
}

// Wait returns once the background work that has begun is done.
func (e *Engine) Wait() {
	for range cap(e.workers) {
		e.workers <- struct{}{}
	}
	for range cap(e.workers) {
		<-e.workers
	}
}
