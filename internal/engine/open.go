package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// open brings the cached state up to date with the store.
func (c *Call) open(ctx context.Context) error {
	e, k := c.engine, c.check
	c.cached = c.state.exists
	if k == nil {
		k = &check{done: make(chan struct{}), touched: !c.Note.Side}
		k.run(ctx, e, c.ref, c.request.Now)
	}
	<-k.done
	err := k.err
	if err == nil && k.touched && c.Note.Side { // only its shape gave the side call away
		err = c.untouch(ctx, k.head.Seen)
	}
	if err == nil {
		c.state, err = e.catchUp(ctx, c.ref, c.state, k.head)
	}
	if errors.Is(err, ErrNotFound) {
		err = c.fork(ctx)
	}
	return c.degrade(ctx, err)
}

// untouch puts back the time of the thread's last main request, which may have come since the touch.
func (c *Call) untouch(ctx context.Context, seen time.Time) error {
	head, err := c.engine.Store.Touch(ctx, c.ref, seen)
	if err == nil && head.Seen.After(c.request.Now) {
		_, err = c.engine.Store.Touch(ctx, c.ref, head.Seen)
	}
	return err
}

// degrade lets a cached thread go on without the store.
func (c *Call) degrade(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil || !c.state.exists {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	c.engine.Logger.WarnContext(ctx, "thread store unavailable; sending the cached edits", "thread", c.ref.Thread, "error", err)
	c.Note.Degraded = true
	return nil
}

// fork starts a thread from the owner's deepest edit that its history holds, if there is one.
func (c *Call) fork(ctx context.Context) error {
	e := c.engine
	c.state, c.inherit = state{log: &rewrite.Log{}}, nil
	if c.history == nil || c.history.Root() == 0 {
		return nil
	}
	relatives, err := e.Store.Relatives(ctx, c.ref, c.history.Root())
	if err != nil || len(relatives) == 0 {
		return err
	}
	anchors := make([]uint64, len(relatives))
	for i, r := range relatives {
		anchors[i] = r.Anchor
	}
	deepest := c.history.Deepest(anchors)
	if deepest < 0 {
		return nil
	}
	ref := Ref{c.ref.Owner, relatives[deepest].Thread}
	parent, err := e.load(ctx, ref, e.cache.get(ref))
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	c.inherit = parent.log.Fork(c.history, ref.Thread)
	c.state.log, c.state.Calibration = c.state.log.With(c.inherit...), parent.Calibration
	return nil
}
