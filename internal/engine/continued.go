package engine

import (
	"context"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// nameContinued names the thread of a body whose history the API holds. Only headers and metadata can.
func (c *Call) nameContinued(request *messages.Request) {
	if r := &c.request; c.source == "" {
		r.Origin.Session = request.Session()
		c.name(sourceOf(r.Origin))
		c.state = c.engine.cache.get(c.ref)
	}
	c.Note.Thread = c.ref.Thread
}

// keepKey sends a body that passes untouched under its thread's key, since only that account holds
// the history which it continues.
func (c *Call) keepKey(ctx context.Context) error {
	if c.request.ChooseKey == nil || c.Note.Thread == "" {
		return nil
	}
	if err := c.open(ctx); err != nil || !c.state.exists {
		return err
	}
	c.request.ChooseKey(c.state.log.Key(), false)
	c.engine.cache.put(c.ref, c.state)
	return nil
}
