package rewrite

import (
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// What this file does with a stored plan is part of the stored format: thinking signatures and
// the prompt cache are bound to its output, so it must give the same bytes in every release.

var (
	// foldedResult is the content of a result that stays only for the sake of the structure.
	foldedResult = messages.Quote("[Folded by Pleat.]")
	// foldedGap is the user message between two assistant messages whose gap was all folded away.
	foldedGap = messages.Quote("[Pleat folded the messages that stood here.]")
)

// Sizes divides the tokens of a prompt into its parts.
type Sizes struct {
	// Fixed is the tools and the system prompt, and Head the opening messages.
	Fixed int `json:"fixed"`
	Head  int `json:"head"`
	// Folded is all up to the cut, pinned turns included, and Live all after it.
	Folded int `json:"folded"`
	Live   int `json:"live"`
}

// Total returns the size of the whole prompt.
func (s Sizes) Total() int { return s.Fixed + s.Head + s.Folded + s.Live }

// layout lays out a history under a plan.
type layout struct {
	h     *History
	plan  *Plan
	draft messages.Draft
	parts []messages.Part // backs the parts of all messages, in order

	// stepTokens[k] is what step k sends, with the lead before it.
	stepTokens []int
	head       int

	nextFold int
	lastCopy map[uint64]int // where each reminder of the current fold occurs for the last time
	deferred []deferredSystem
	// owesUser says that a user message must come before the next assistant or system message.
	afterAssistant, owesUser bool
	// prefixEnds are the numbers of parts at LastCut and at Cut.
	prefixEnds [2]int
}

// deferredSystem is a system message that waits for the next assistant message, before which
// alone it may stand.
type deferredSystem struct{ message, step int }

// lay returns the layout of h under p.
func (h *History) lay(p *Plan) *layout {
	l := &layout{h: h, plan: p, stepTokens: make([]int, len(h.steps))}
	if !p.rewrites() {
		l.head = h.head
		for k := range h.steps {
			l.stepTokens[k] = h.steps[k].tokens
		}
		return l
	}
	live := len(h.Messages) - h.steps[min(p.Cut, h.last())].gap
	l.draft.Messages = make([]messages.Out, 0, live+4*len(p.Folds)+8)
	l.parts = make([]messages.Part, 0, cap(l.draft.Messages)*3/2)
	var before, this treatment
	for k := range h.steps {
		before, this = this, before
		l.treat(k, &this)
		l.gap(k, &before, &this)
		l.assistant(k, &this)
		l.endPrefix(k + 1)
	}
	l.flushSystem()
	at := 0
	for i := range l.draft.Messages { // parts may have moved as it grew
		out := &l.draft.Messages[i]
		out.Parts, at = l.parts[at:at+len(out.Parts)], at+len(out.Parts)
	}
	return l
}

// sizes returns the estimate before calibration.
func (l *layout) sizes() Sizes {
	s := Sizes{Fixed: l.h.fixed()}
	if l.h.floor == 0 {
		s.Head = l.head
	}
	for k := l.h.floor; k < len(l.stepTokens); k++ {
		if k < l.plan.Cut {
			s.Folded += l.stepTokens[k]
		} else {
			s.Live += l.stepTokens[k]
		}
	}
	return s
}

// gap lays out the messages before step k.
func (l *layout) gap(k int, before, this *treatment) {
	h := l.h
	s := &h.steps[k]
	lead := this
	if k == 0 {
		lead = &treatment{} // the opening always stays
	}
	added := l.added(k, this)
	// System messages keep their place unless a user message may yet come between them and the assistant.
	inPlace := before.fate == whole && this.fate == whole && this.fold == nil && len(l.deferred) == 0 &&
		len(added) == 0 && (s.typed || !slices.ContainsFunc(l.plan.Inserts, func(in *Insert) bool { return in.Step == k && in.Carrier == 0 })) && !l.vanishes(k, this)
	inserted := false
	for i := s.gap; i < s.start; i++ {
		m := h.Messages[i]
		if m.Role == messages.System {
			if lead.fate == whole || l.binds(i) {
				l.deferred = append(l.deferred, deferredSystem{i, k})
			}
			if inPlace {
				l.emitSystem()
			}
			continue
		}
		from := len(l.parts)
		for j := range m.Blocks {
			b := &m.Blocks[j]
			if b.Kind == messages.ToolResult && k > 0 {
				l.result(k, i, j, before)
				continue
			}
			if !inserted {
				l.insert(k, i)
				inserted = true
			}
			l.lead(k, i, j, lead)
		}
		l.closeUser(i, from)
	}
	from := len(l.parts)
	if !inserted {
		l.insert(k, messages.Own)
	}
	for _, text := range added {
		l.add(k, messages.Own, messages.Part{Text: text})
	}
	if len(l.parts) > from {
		l.closeUser(messages.Own, from)
	}
}

// added returns the texts that follow the user's messages before step k, in a message of their own.
func (l *layout) added(k int, t *treatment) (texts []messages.Text) {
	p, first := l.plan, 0
	if l.h.steps[0].start == 0 { // nothing may come before the API's compaction block
		first = 1
	}
	add := func(text messages.Text, at int) {
		if text != nil && k == max(at, first) {
			texts = append(texts, text)
		}
	}
	add(p.Preface, 0)
	for _, a := range p.Attached {
		if t.fate != omitted || k == 0 {
			add(a.Text, a.Step)
		}
	}
	add(p.Omission, 0)
	if f := t.fold; f != nil && f.Carrier == 0 {
		add(f.Digest, f.From)
	}
	return texts
}

// binds reports whether a system message in a folded step still has an effect.
func (l *layout) binds(message int) bool {
	m := l.h.Messages[message]
	return !m.Fleeting && (m.Configures || slices.ContainsFunc(m.Blocks, func(b messages.Block) bool {
		return !b.Kind.IsText() || !b.Has(messages.Passing) && !l.repeatsLater(b.Hash, message)
	}))
}

// vanishes reports whether a strip leaves nothing of step k's assistant messages.
func (l *layout) vanishes(k int, t *treatment) bool {
	s := &l.h.steps[k]
	left := !t.strip || s.thinking == 0
	if !left {
		l.h.blocks(s.start, s.end, func(_ int, b *messages.Block) { left = left || b.Kind != messages.Thinking })
	}
	return !left
}

// result lays out a result in the gap before step k, as the step that called for it is treated.
func (l *layout) result(k, message, block int, caller *treatment) {
	b := &l.h.Messages[message].Blocks[block]
	part := messages.Part{Block: block}
	switch {
	case caller.fate == whole:
		for _, in := range l.plan.Inserts {
			if in.Step == k && in.Carrier == b.Call {
				part.Content = append(part.Content, in.Text)
			}
		}
	case slices.Contains(caller.whole, b.Call), b.Has(messages.Toolset) && slices.Contains(caller.shells, b.Call):
	case slices.Contains(caller.shells, b.Call):
		part.Replace, part.Content = true, []messages.Text{foldedResult}
		if caller.fate == folded {
			if b.Call == caller.fold.Carrier {
				part.Content[0] = caller.fold.Digest
			}
			part.Content = append(part.Content, l.asides(message, b)...)
		}
	default:
		return
	}
	l.add(k-1, message, part)
	l.endPrefix(k)
}

// lead lays out a block of a user message that is not a result.
func (l *layout) lead(k, message, block int, t *treatment) {
	b := &l.h.Messages[message].Blocks[block]
	part := messages.Part{Block: block}
	switch {
	case t.fate == whole, b.Kind == messages.Unknown, b.Kind == messages.Compaction:
	case t.fate == omitted, b.Has(messages.Passing), b.Kind == messages.Reminder && l.repeatsLater(b.Hash, message):
		return
	case b.Kind == messages.Notice:
		part.Text = t.fold.Notices[b.Hash] // nil, which keeps the block, if the client has reworded it
	}
	if k == 0 {
		k = -1
	}
	l.add(k, message, part)
}

func (l *layout) insert(k, message int) {
	for _, in := range l.plan.Inserts {
		if in.Step == k && in.Carrier == 0 {
			l.add(k, message, messages.Part{Text: in.Text})
		}
	}
}

// assistant lays out the assistant messages of step k.
func (l *layout) assistant(k int, t *treatment) {
	s := &l.h.steps[k]
	calls := s.calls
	for i := s.start; i < s.end; i++ {
		m := l.h.Messages[i]
		from := -1
		for j := range m.Blocks {
			b := &m.Blocks[j]
			if b.Kind == messages.ToolUse {
				calls--
			}
			if !t.keeps(s, b, calls == 0) {
				continue
			}
			if from < 0 {
				l.flushSystem()
				l.payUser(k)
				from = len(l.parts)
			}
			part := messages.Part{Block: j, Uncite: k < l.plan.Uncite && b.Cites()}
			if t.fate == folded && b.Kind == messages.Words {
				part.Text = t.fold.Replies[b.Hash]
			}
			l.add(k, i, part)
		}
		if from < 0 && len(m.Blocks) == 0 && t.fate == whole {
			l.flushSystem()
			from = len(l.parts)
		}
		if from >= 0 {
			l.close(i, from)
			l.afterAssistant = true
		}
	}
}

// add appends a part and counts it for step k, or with -1 for the opening.
func (l *layout) add(k, message int, part messages.Part) {
	l.parts = append(l.parts, part)
	if tokens := l.h.Tokens(message, &part); k < 0 {
		l.head += tokens
	} else {
		l.stepTokens[k] += tokens
	}
}

// close ends a message, whose parts began at from.
func (l *layout) close(message, from int) {
	l.draft.Messages = append(l.draft.Messages, messages.Out{Message: message, Parts: l.parts[from:]})
}

func (l *layout) closeUser(message, from int) {
	if len(l.parts) == from && len(l.h.Messages[message].Blocks) > 0 {
		l.owesUser = l.afterAssistant
		return
	}
	l.close(message, from)
	l.afterAssistant, l.owesUser = false, false
}

func (l *layout) payUser(k int) {
	if l.owesUser {
		l.add(k, messages.Own, messages.Part{Text: foldedGap})
		l.closeUser(messages.Own, len(l.parts)-1)
	}
}

func (l *layout) flushSystem() {
	if len(l.deferred) > 0 {
		l.owesUser = l.afterAssistant
		l.payUser(l.deferred[0].step)
		l.emitSystem()
	}
}

func (l *layout) emitSystem() {
	for _, d := range l.deferred {
		from := len(l.parts)
		if d.step == 0 {
			d.step = -1
		}
		for j := range l.h.Messages[d.message].Blocks {
			l.add(d.step, d.message, messages.Part{Block: j})
		}
		l.close(d.message, from)
	}
	l.deferred = l.deferred[:0]
}

// endPrefix notes that all parts so far belong to steps before k.
func (l *layout) endPrefix(k int) {
	for i, cut := range [2]int{l.plan.LastCut, l.plan.Cut} {
		if k == cut {
			l.prefixEnds[i] = len(l.parts)
		}
	}
}
