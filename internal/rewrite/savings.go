package rewrite

import (
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
)

// Observed is what ModeAuto would have done with a request, by an estimate.
type Observed struct {
	// Estimate is the prompt that it would have sent, in tokens.
	Estimate int `json:"estimate"`
	// Saved is in dollars. It is negative for a request at which a cut would have been paid for.
	Saved float64 `json:"saved"`
}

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

// observe plays ModeAuto over the whole history, by sizes alone. It knows of no pause but the last.
func (d *decider) observe(direct prices.Tokens) *Observed {
	h, n := d.h, d.h.last()
	plan := &Plan{}
	a := d.account(plan, h.floor)
	cold := d.Idle > lifetime(messages.FiveMinutes)
	removed, carried, recalled := 0.0, 0.0, 0.0
	var prefix, tail, extra float64 // of a cut at this request
	for k := h.floor; k <= n; k++ {
		if a.advance(k, true); a.due(k, k == n && cold) {
			if k == n {
				prefix, tail = a.rewritten(k)
				extra = a.disturbance(k)
			}
			removed += (1 - digestShare) * float64(a.foldable)
			carried, recalled = a.carried(), 0
			a = d.account(plan, a.to)
		}
		if removed > 0 && h.steps[k].typed {
			recalled += typicalRecall
		}
	}
	if removed == 0 && !d.wantsMarkers() {
		return &Observed{Estimate: d.scale(h.tokens())}
	}
	size := d.scale(h.tokens() + int(carried+recalled-removed))
	if tail += float64(h.fresh()); removed > 0 && h.steps[n].typed {
		tail += typicalRecall
	}
	t := prices.Tokens{CacheWrite1h: min(size, d.scale(int(prefix)))}
	if t.CacheWrite5m = min(size-t.CacheWrite1h, d.scale(int(tail))); d.Idle == 0 || d.Idle > lifetime(messages.OneHour) || cold && removed == 0 {
		t.CacheWrite5m = size - t.CacheWrite1h
	}
	t.CacheRead = size - t.CacheWrite1h - t.CacheWrite5m
	return &Observed{Estimate: size, Saved: d.Price.Dollars(direct) - d.Price.Dollars(t) - extra/1e6}
}

// typicalRecall is the mean size of a recall, in tokens.
const typicalRecall = 3000
