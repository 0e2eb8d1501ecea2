package rewrite

import (
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// What stays of a step is part of the stored format, as all of layout.go is.

type fate uint8

const (
	whole fate = iota
	folded
	omitted
)

// treatment is what becomes of one step.
type treatment struct {
	fate  fate
	fold  *Fold
	strip bool
	// whole and shells are the calls that stay: with their results, and without the content of those.
	whole, shells []uint64
}

func (h *History) pinned(p *Plan, k int) bool {
	return slices.Contains(p.Pins, h.turns[h.steps[k].turn])
}

// treat works out what becomes of step k.
func (l *layout) treat(k int, t *treatment) {
	h, p := l.h, l.plan
	held := slices.Contains(p.Held, k)
	*t = treatment{strip: k < p.Strip && !held, whole: t.whole[:0], shells: t.shells[:0]}
	if k >= p.Cut || k == h.last() || h.pinned(p, k) {
		return
	}
	for l.nextFold < len(p.Folds) && p.Folds[l.nextFold].To <= k {
		l.nextFold++
	}
	if l.nextFold < len(p.Folds) && p.Folds[l.nextFold].From <= k {
		t.fold = p.Folds[l.nextFold]
	}
	switch {
	case k < p.Omit:
		if t.fold = nil; k == 0 || h.pinned(p, k-1) {
			l.findCopies(k, p.Omit)
		}
	case t.fold == nil:
		return
	case k == t.fold.From:
		l.findCopies(k, t.fold.To)
	}
	if held || h.steps[k].rigid {
		return
	}
	if t.fate = folded; k < p.Omit {
		t.fate = omitted
	}
	l.keepCalls(k, t)
}

// findCopies notes the last place of each reminder in the steps [from,to). Earlier copies go.
func (l *layout) findCopies(from, to int) {
	h := l.h
	clear(l.lastCopy)
	note := func(hash uint64, message int) {
		if l.lastCopy == nil {
			l.lastCopy = map[uint64]int{}
		}
		l.lastCopy[hash] = message
	}
	to = min(to, h.last())
	for i := h.steps[from].gap; i < h.steps[to].start; i++ {
		m := h.Messages[i]
		if m.Role == messages.Assistant {
			continue
		}
		for j := range m.Blocks {
			b := &m.Blocks[j]
			if i < h.steps[to].gap && (b.Kind == messages.Reminder || m.Role == messages.System && !m.Fleeting) {
				note(b.Hash, i)
			}
			for _, a := range b.Asides {
				note(a.Hash, i)
			}
		}
	}
}

func (l *layout) repeatsLater(hash uint64, message int) bool { return l.lastCopy[hash] > message }

// keepCalls lists the calls of step k that stay although the step is folded or omitted.
func (l *layout) keepCalls(k int, t *treatment) {
	h := l.h
	s, next := &h.steps[k], &h.steps[k+1]
	if s.spoken || s.async {
		h.blocks(s.start, s.end, func(_ int, b *messages.Block) {
			switch {
			case b.Kind != messages.ToolUse:
			case b.Has(messages.Spoken) && t.fate == folded:
				t.whole = append(t.whole, b.Call)
			case s.async:
				t.shells = append(t.shells, b.Call)
			}
		})
	}
	for i := next.gap; i < next.start; i++ {
		for j := range h.Messages[i].Blocks {
			switch b := &h.Messages[i].Blocks[j]; {
			case b.Kind != messages.ToolResult:
			case b.Has(messages.References | messages.Running), t.fate == folded && (b.Has(messages.Spoken|messages.Cited) || slices.Contains(l.plan.Kept, b.Call)):
				t.whole = append(t.whole, b.Call)
			case s.async, t.fate == folded && (b.Call == t.fold.Carrier || !next.inside && len(l.asides(i, b)) > 0):
				t.shells = append(t.shells, b.Call)
			}
		}
	}
	if s.remnant != 0 && len(t.whole)+len(t.shells) == 0 {
		t.shells = append(t.shells, s.remnant)
	}
}

// asides returns what stays of the reminders inside a folded result.
func (l *layout) asides(message int, b *messages.Block) (texts []messages.Text) {
	for _, a := range b.Asides {
		if a.Spoken || !l.repeatsLater(a.Hash, message) {
			texts = append(texts, a.Text)
		}
	}
	return texts
}

// keeps reports whether a block of an assistant message stays. closing says that no call follows it.
func (t *treatment) keeps(s *step, b *messages.Block, closing bool) bool {
	switch {
	case b.Kind == messages.Thinking:
		return !t.strip && t.fate == whole
	case t.fate == whole:
		return true
	case b.Kind == messages.ToolUse:
		return slices.Contains(t.whole, b.Call) || slices.Contains(t.shells, b.Call)
	case b.Kind == messages.Words: // a reply, or what a question to the user is about
		return t.fate == folded && (closing || s.spoken) || s.async && s.calls == 0
	}
	return b.Kind != messages.ServerUse && b.Kind != messages.ServerResult && b.Kind != messages.Blank
}
