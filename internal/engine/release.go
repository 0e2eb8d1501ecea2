package engine

import "runtime/debug"

// Release lets go of the body, so that a long reply does not keep it in memory, and then calls
// done. First, in the background, it does the work on the body that the request need not wait for.
// Afterwards AppendBody, TooLong, BadSignature and Refused may not be used.
func (c *Call) Release(done func()) {
	h := c.history
	finish := func() {
		if h != nil {
			h.Body = nil
		}
		done()
	}
	if c.decision == nil || !c.indexBehind() {
		finish()
		return
	}
	index, cut := c.state.index, c.decision.Cut()
	c.engine.inBackground(func() { index.upTo(h, cut) }, finish)
}

// inBackground runs work and then finish. If too much is running already it skips the work, which a
// later request will find still to do.
func (e *Engine) inBackground(work, finish func()) {
	select {
	case e.workers <- struct{}{}:
	default:
		finish()
		return
	}
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				e.logger.Error("background work panicked", "panic", cause, "stack", string(debug.Stack()))
			}
			finish()
			<-e.workers
		}()
		work()
	}()
}
