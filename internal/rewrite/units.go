package rewrite

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// An archive keeps a history as one unit for each request that made it: the opening, and then
// each step's assistant messages with the gap after them.

// Steps returns the number of the last unit that later requests will repeat.
func (h *History) Steps() int {
	if h.prefilled() {
		return h.last() - 1
	}
	return h.last()
}

// TurnOf returns the turn that step k belongs to, counted from the history's first.
func (h *History) TurnOf(k int) int { return h.steps[k].turn }

// AppendUnit appends the messages of unit k, with a comma before each.
func (h *History) AppendUnit(dst []byte, k int) []byte {
	from := 0
	if k > 0 {
		from = h.steps[k-1].start
	}
	size := 0
	for i := from; i < h.steps[k].start; i++ {
		size += 1 + len(h.Raw(i))
	}
	dst = slices.Grow(dst, size)
	for i := from; i < h.steps[k].start; i++ {
		dst = append(append(dst, ','), h.Raw(i)...)
	}
	return dst
}

// EnvelopeKey changes when the model, the system prompt or the tools do.
func (h *History) EnvelopeKey() uint64 { return h.HeadHash() ^ xxh3.HashString(h.Model) }

// FirstTurn returns the number of the history's first turn.
func (d *Decision) FirstTurn() int { return d.layout.plan.FirstTurn }

// Resend returns the body that goes upstream for h under the edits that log already has.
func Resend(h *History, log *Log) []byte {
	plan := log.Plan(h)
	if !plan.rewrites() {
		return h.Body
	}
	l := h.lay(plan)
	l.mark()
	return h.Append(nil, &l.draft)
}
