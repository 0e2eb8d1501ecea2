package rewrite

import (
	"slices"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
)

// Observed is what ModeAuto would have done with a request, by an estimate.
type Observed struct {
	// Estimate is the prompt that it would have sent, in tokens.
	Estimate int `json:"estimate"`
	// Saved is in dollars. It is negative for a request at which a cut would have been paid for.
	Saved float64 `json:"saved"`
	// Rework is what Saved has already set aside, in dollars, for the agent's re-reading and rethinking after a cut.
	Rework float64 `json:"rework,omitzero"`
}

// shadow follows, by sizes alone, what ModeAuto would have made of a history. Its sizes are
// estimates before calibration.
type shadow struct {
	// plan holds only the strip, and account the rent since the last cut.
	plan    Plan
	account *account
	// prefix is the system prompt and the folded prefix, and kept the part of it from before the last cut.
	prefix, kept float64
	// gone is what cuts have taken out of the history; carried and recalled are what stands in for it.
	gone, carried, recalled float64
	// cutAt is the request of the last cut, or zero, and rework what that cut costs the agent.
	cutAt  int
	rework float64
}

// cut folds what the account has gathered, at request n.
func (s *shadow) cut(d *decider, n int) {
	a := s.account
	digests := min(d.h.digestTokens(a.from, a.to), a.foldable)
	s.kept, s.prefix = s.prefix, s.prefix+float64(a.staying+digests)
	if a.from == 0 {
		s.prefix += float64(d.h.head)
	}
	s.gone += float64(a.foldable - digests)
	for k := max(a.to, s.plan.Strip); k < n; k++ { // the steps that stay lose their thinking
		s.gone += float64(d.h.steps[k].thinking)
	}
	s.carried, s.recalled, s.cutAt, s.rework = a.carried(), 0, n, a.disturbance(n)
	s.plan.Strip = n
	a.from, a.foldable, a.staying, a.rent = a.to, 0, 0, 0
}

// recall is about what a prompt gets quoted back. The more is folded, the more of it matches.
func (s *shadow) recall() float64 { return min(typicalRecall, recallShare*s.gone) }

// digestTokens is about the size of the digests for the steps [from,to): each fills its budget.
func (h *History) digestTokens(from, to int) (tokens int) {
	for from < to {
		folded, calls := 0, 0
		for end := min(to, h.turnEnd(h.steps[from].turn)); from < end; from++ {
			folded, calls = folded+h.steps[from].tokens, calls+h.steps[from].calls
		}
		if calls > 0 {
			tokens += typicalFrame + evidenceBudget(folded)/digestDensity
		}
	}
	return tokens
}

// shadow plays ModeAuto over the whole history. It knows of no pause but the last.
func (d *decider) shadow(cold bool) *shadow {
	h, n := d.h, d.h.last()
	s := &shadow{prefix: float64(h.fixed())}
	s.account = d.account(&s.plan, h.floor)
	for k := h.floor; k <= n; k++ {
		s.account.advance(k, true)
		free := cold && k == n
		ready := k > 0 && !h.steps[k].inside && (h.opensTurn(k) || d.Settings.MidTurn && (free || h.roundIsClear(k)))
		if ready && s.account.due(k, free) {
			s.cut(d, k)
		}
		if s.cutAt > 0 && h.steps[k].typed {
			s.recalled += s.recall()
		}
	}
	if s.cutAt > 0 {
		s.carried = min(s.carried, float64(typicalNames+h.fileWork(s.account.from)))
	}
	return s
}

// fileWork sums the recent steps before step cut that read or wrote a file, until it has enough to fill a carry.
func (h *History) fileWork(cut int) (tokens int) {
	for k := cut - 1; k >= max(h.floor, cut-recentSteps) && tokens < typicalCarry; k-- {
		if slices.ContainsFunc(h.exchanges(k, k+1, selection{noOutputs: true}), func(x exchange) bool {
			return x.Shape() == digest.Read || x.Shape() == digest.Write
		}) {
			tokens += h.steps[k].foldable
		}
	}
	return tokens
}

// observe estimates what ModeAuto would have saved on a prompt that is billed as sent.
func (d *decider) observe(sent prices.Tokens) *Observed {
	h, n := d.h, d.h.last()
	marked := d.wantsMarkers()
	cold := d.Idle > lifetime(messages.FiveMinutes) && (marked || h.clientTTL != messages.OneHour) || d.Idle > lifetime(messages.OneHour)
	s := d.shadow(cold)
	if s.cutAt == 0 && !marked {
		return &Observed{Estimate: d.scale(h.tokens())}
	}
	size := float64(h.tokens()) - s.gone + s.carried + s.recalled
	read, rework := size-float64(h.fresh()), 0.0
	if price := d.Price.At(d.scale(int(size))); s.cutAt > 0 { // what the agent reads again stays in the prompt
		if rework = rereadTokens * price.CacheRead / 1e6; cold {
			rework = rereadTokens * price.CacheWrite5m / 1e6
		}
	}
	switch {
	case s.cutAt == n:
		read, rework = s.kept, s.rework/1e6
	case cold:
		read = s.prefix
	case s.cutAt > 0 && h.steps[n].typed:
		read -= s.recall()
	}
	// Until Pleat has placed a marker, the system prompt lasts as long as the client asked.
	unmarked := s.cutAt == n && s.kept == float64(h.fixed()) && !marked
	if d.Idle == 0 || d.Idle > lifetime(messages.OneHour) || unmarked && d.Idle > lifetime(h.headTTL) {
		read = 0
	}
	o := &Observed{Estimate: d.scale(int(size)), Rework: rework}
	t := prices.Tokens{CacheRead: d.scale(int(max(read, 0)))}
	t.CacheWrite1h = max(0, min(d.scale(int(s.prefix)), o.Estimate)-t.CacheRead)
	t.CacheWrite5m = max(0, o.Estimate-t.CacheRead-t.CacheWrite1h)
	o.Saved = d.Price.Dollars(sent) - d.Price.Dollars(t) - rework
	return o
}

const (
	// A prompt recalls recallShare of what is folded, up to typicalRecall tokens.
	recallShare, typicalRecall = 0.02, 2500
	// typicalNames is the size of the list of names that a cut carries over.
	typicalNames = 1000
	// typicalFrame is what a digest takes besides its evidence, in tokens, and digestDensity its bytes for each token.
	typicalFrame, digestDensity = 250, 2
)
