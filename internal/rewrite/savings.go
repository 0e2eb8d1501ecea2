package rewrite

import (
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
)

// fresh is the part of a request that the one before did not have.
func (h *History) fresh() int {
	n := h.last()
	if n == 0 {
		return h.tokens()
	}
	return h.steps[n-1].tokens + h.steps[n].tokens
}

// direct estimates how the prompt would have been billed with no gateway.
func (d *decider) direct() prices.Tokens {
	h := d.h
	size, base := d.scale(h.tokens()), d.scale(h.fixed())
	if limit, _ := d.limits(); limit > base && size > limit { // the client would have compacted, perhaps often
		size = base + (size-base)%(limit-base)
	}
	return d.billed(size, h.clientTTL)
}

// billed estimates how a prompt that extends the last one is billed under markers of this lifetime.
func (d *decider) billed(size int, ttl messages.TTL) (t prices.Tokens) {
	written := min(size, d.scale(d.h.fresh()))
	if d.Idle == 0 || d.Idle > lifetime(ttl) {
		written = size
	}
	switch t.CacheRead = size - written; ttl {
	case messages.NoMarker:
		if t.CacheRead = 0; d.h.headTTL != messages.NoMarker && d.Idle > 0 && d.Idle <= lifetime(d.h.headTTL) {
			t.CacheRead = min(size, d.scale(d.h.fixed()))
		}
		t.Input = size - t.CacheRead
	case messages.FiveMinutes:
		t.CacheWrite5m = written
	case messages.OneHour:
		t.CacheWrite1h = written
	}
	return t
}
