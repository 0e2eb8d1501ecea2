package rewrite

import (
	"time"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
)

// ModeAuto treats the cache as rented space. Foldable tokens cost rent, a cache read, on every
// request; a cut ends that rent for a price, since what follows the folded prefix has to be written
// again. Cutting once the rent paid equals the price is the best that can be done without knowing
// how long the conversation will go on.

const (
	// turnStartShare is the share of the price that is enough at a new prompt, the best moment for a cut.
	turnStartShare = 0.6
	// rethinkTokens is the output that a model is expected to spend on finding its way after a cut inside a turn.
	rethinkTokens = 1000
	// rereadTokens is the input, as if uncached, that a cut is expected to cost in reading things again.
	rereadTokens = 4000
	// minGain is the least that a cut must remove, in tokens, unless it is free and not the first.
	minGain = 4000
	// coldHorizon is how many requests usually lie between two cuts: the rent that a free cut saves.
	coldHorizon = 25
	// minCached is the prompt size from which markers are placed for a client that sets none.
	minCached = 4096
	// minHourly is the tool work from which the tail is taken off the one-hour cache.
	minHourly = 8000
	// typicalCarry is what a cut usually carries over, in tokens.
	typicalCarry = 8000
)

func lifetime(ttl messages.TTL) time.Duration {
	if ttl == messages.OneHour {
		return time.Hour
	}
	return 5 * time.Minute
}

// tailTTL is the lifetime of the last request's last marker.
func (d *decider) tailTTL() messages.TTL {
	if d.current.TailTTL != messages.NoMarker {
		return d.current.TailTTL
	}
	return d.h.clientTTL
}

// cold reports whether the cache has lost all that follows the folded prefix.
func (d *decider) cold() bool { return d.Idle > lifetime(d.tailTTL()) }

// lifetimes returns those of the markers that an edit places.
func (d *decider) lifetimes() (prefix, tail messages.TTL) {
	if d.Uncached || d.h.clientTTL == messages.NoMarker && d.h.headTTL == messages.NoMarker && !d.goesOn() {
		return messages.NoMarker, messages.NoMarker
	}
	if d.Settings.Mode != ModeAuto {
		tail = max(d.h.clientTTL, messages.FiveMinutes)
		return max(d.h.headTTL, tail), tail
	}
	// The prefix outlives a pause. The tail is soon rewritten by a cut, so an hour would be wasted on it.
	return messages.OneHour, messages.FiveMinutes
}

// account follows the rent of a history's foldable tokens, request by request. Its sizes are
// estimates before calibration, and its sums of money are in millionths of a dollar.
type account struct {
	h     *History
	plan  *Plan
	price prices.Price
	ratio float64

	from, to int // a cut would fold the steps [from,to)
	foldable int // and remove this much of them,
	staying  int // and keep this much
	rent     float64
}

func (d *decider) account(p *Plan, from int) *account {
	price := d.Price.At(d.size())
	if d.Uncached { // all is paid in full on every request, with a cut or without
		price.CacheRead, price.CacheWrite5m, price.CacheWrite1h = price.Input, price.Input, price.Input
	}
	return &account{h: d.h, plan: p, price: price, ratio: d.Ratio, from: from, to: from}
}

// advance moves on to the request that asks for step n, and pays its rent if paying.
func (a *account) advance(n int, paying bool) {
	for ; a.to < n-keptSteps; a.to++ {
		s := &a.h.steps[a.to]
		foldable := s.foldable
		if a.to < a.plan.Strip {
			foldable -= s.thinking
		}
		if !a.h.pinned(a.plan, a.to) {
			a.foldable += foldable
		}
		a.staying += s.tokens - s.foldable
		for _, in := range a.plan.Inserts {
			if in.Step == a.to && in.Excerpts > 0 {
				a.foldable += in.Text.Tokens()
			}
		}
	}
	if paying {
		a.rent += a.ratio * float64(a.foldable) * a.price.CacheRead
	}
}

// rewritten returns the tokens that a cut at request n would write: into the folded prefix, and after it.
func (a *account) rewritten(n int) (prefix, tail float64) {
	for k := a.to; k < n-1; k++ { // the last step has to be written in any case
		tail += float64(a.h.steps[k].tokens - a.h.steps[k].thinking)
	}
	if a.from == 0 {
		prefix = float64(a.h.head)
	}
	return prefix + float64(a.staying) + digestShare*float64(a.foldable), tail + a.carried()
}

// carried is about what a cut would carry over.
func (a *account) carried() float64 { return min(typicalCarry, float64(a.foldable)/4) }

// disturbance is what a cut at request n is expected to cost the agent in extra work.
func (a *account) disturbance(n int) float64 {
	if a.h.opensTurn(n) {
		return rereadTokens * a.price.Input
	}
	return rereadTokens*a.price.Input + rethinkTokens*a.price.Output
}

// due reports whether a cut at request n pays for itself.
func (a *account) due(n int, cold bool) bool {
	gain := (1 - digestShare) * float64(a.foldable) * a.ratio
	if gain < minGain && (!cold || a.from == 0) {
		return false
	}
	p, price, share := a.price, a.disturbance(n), 1.0
	if a.h.opensTurn(n) {
		share = turnStartShare
	}
	if cold { // all would be written again anyway
		return gain*(p.CacheWrite5m+coldHorizon*p.CacheRead) > price
	}
	prefix, tail := a.rewritten(n)
	price += a.ratio * (prefix*(p.CacheWrite1h-p.CacheRead) + tail*(p.CacheWrite5m-p.CacheRead))
	return a.rent >= share*price
}

// autoCut returns the step before which ModeAuto cuts now, or zero.
func (d *decider) autoCut() int {
	p, n := &d.next, d.h.last()
	a := d.account(p, max(p.Cut, p.Reset, d.h.floor))
	for k := min(a.from, n); k <= n; k++ {
		a.advance(k, k > p.Since)
	}
	if a.due(n, d.cold()) && !d.unsteady() {
		return a.to
	}
	return 0
}

// wantsMarkers reports whether other markers than the client's would pay, before any cut does: where
// it sets none, once the conversation has shown that it goes on, and where it buys an hour for tool
// work that a cut will remove sooner.
func (d *decider) wantsMarkers() bool {
	h := d.h
	if h.clientTTL == messages.NoMarker {
		return h.last() >= 2 && d.size() >= minCached
	}
	foldable := 0
	for k := 0; k < h.last() && h.clientTTL == messages.OneHour; k++ {
		foldable += h.steps[k].foldable
	}
	return d.scale(foldable) >= minHourly
}

// placeMarkers makes the edit that changes markers alone.
func (d *decider) placeMarkers() {
	p := &d.next
	due := p.TailTTL != messages.NoMarker
	if !d.Uncached {
		due = !due && d.goesOn() && !d.cold() && (p.Cut > 0 || d.Settings.Mode == ModeAuto && d.wantsMarkers()) && !d.backingOff() && !d.unsteady()
	}
	if due && d.automatic() {
		p.PrefixTTL, p.TailTTL = d.lifetimes()
		d.changed(ReasonMarkers)
	}
}
