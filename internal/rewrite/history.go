// Package rewrite is the pure core of Pleat. It divides a request's history into steps and turns,
// decides when to cut, and lays out what goes upstream as a function of the request and the
// thread's edits. It does no I/O and reads no clock.
package rewrite

import (
	"cmp"
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// step is one run of assistant messages with the gap before it. The results in a gap belong to
// the step before, which called for them; the rest of the gap is this step's lead.
type step struct {
	gap, start, end int // messages [gap,start) are the gap and [start,end) the assistant's
	turn            int
	depth, replied  int // atoms up to the end of the gap, and of the assistant's messages

	tokens   int // of the lead, the assistant's messages and their results
	foldable int // the part of tokens that a fold removes
	thinking int // the part of foldable that is thinking
	calls    int
	// remnant is a call that stays in a fold because another block of the step does, which would
	// otherwise seem to end the turn. It is zero for most steps.
	remnant uint64

	answers bool // the gap holds tool results
	typed   bool // the lead holds something that the user typed
	inside  bool // a server call is open here, so no cut may fall before this step
	rigid   bool // the step cannot be taken apart, and goes whole wherever it is
	async   bool // results of asynchronous calls follow, and need this step's calls before them
	spoken  bool // the step asks the user something
}

// History is a request seen as steps and turns. The last step is the one being asked for: it has
// a gap and no assistant message.
type History struct {
	*messages.Request

	steps []step
	turns []int // the first step of each
	// chain[i] is the fingerprint of the first i atoms. An atom is a block that the client keeps
	// stable, or the start of an assistant's run.
	chain []uint64
	root  uint64
	// floor is the step of the last compaction block, before which the model sees nothing.
	floor int
	async map[uint64]bool // the calls that were answered "running"
	// programmatic holds the calls that code made. Their results may carry no cache marker.
	programmatic []uint64
	// handoffs are the steps before which the user may have typed a handoff marker.
	handoffs []int

	head    int  // tokens of the opening
	citable bool // a fold or an omission can shift the sources that citations count
	summary bool // the opening is a summary of a history that the client has dropped
	signed  bool // that summary is the API's compaction block
	// clientTTL is the lifetime of the client's last marker in the messages, and headTTL of its last before them.
	clientTTL, headTTL messages.TTL
}

const (
	chainSeed     = 0x706c656174
	assistantAtom = 1
)

// Read divides a request into steps and turns. It looks at no content.
func Read(r *messages.Request) *History {
	h := &History{
		Request: r, turns: []int{0},
		steps: make([]step, 1, len(r.Messages)/2+2), chain: make([]uint64, 1, 2*len(r.Messages)+8),
	}
	h.chain[0] = chainSeed
	var open []uint64 // server calls that await their result
	for i := 0; ; {
		i = h.readGap(i)
		if i == len(r.Messages) {
			break
		}
		i, open = h.readAssistant(i, open)
		if len(h.steps) == 1 && h.root == 0 {
			h.root = h.chain[len(h.chain)-1]
		}
		h.steps = append(h.steps, step{gap: i, turn: len(h.turns) - 1, inside: len(open) > 0})
	}
	h.spreadRigid()
	h.clientTTL = cmp.Or(r.AutoMarker, h.clientTTL)
	for _, head := range [...]*messages.Message{r.Tools, r.System} {
		for i := range head.Blocks {
			h.headTTL = cmp.Or(head.Blocks[i].Marker, h.headTTL)
		}
	}
	return h
}

func (h *History) addAtom(hash uint64) {
	h.chain = append(h.chain, messages.Mix(h.chain[len(h.chain)-1], hash))
}

// readGap reads the messages from i up to the next assistant message, and returns its index.
func (h *History) readGap(i int) int {
	k := len(h.steps) - 1
	s := &h.steps[k]
	interrupted, opens := false, false
	for ; i < len(h.Messages) && h.Messages[i].Role != messages.Assistant; i++ {
		m := h.Messages[i]
		for j := range m.Blocks {
			b := &m.Blocks[j]
			h.clientTTL = cmp.Or(b.Marker, h.clientTTL)
			if b.Kind == messages.ToolResult && k > 0 {
				s.answers = true
				h.readResult(&h.steps[k-1], b)
				continue
			}
			if k == 0 {
				h.readOpening(b)
			} else {
				s.tokens += b.Tokens
				h.citable = h.citable || b.Has(messages.Citable)
			}
			if m.Role == messages.System {
				continue
			}
			if b.Has(messages.Braced) && typed(b) && !slices.Contains(h.handoffs, k) {
				h.handoffs = append(h.handoffs, k)
			}
			switch b.Kind { //nolint:exhaustive // the other kinds neither open a turn nor count as atoms
			case messages.Words, messages.Compaction:
				h.addAtom(b.Hash)
				opens, s.typed = true, s.typed || !b.Has(messages.Echo)
			case messages.MidWork:
				s.typed = true
			case messages.Interrupt:
				interrupted = true
			case messages.Notice:
				if opens = true; k > 0 {
					s.foldable += b.Tokens
				}
			case messages.Media:
				opens = true
			}
		}
	}
	s.start, s.end, s.depth = i, i, len(h.chain)-1
	if k > 0 && opens && (!s.answers || interrupted) && !s.inside {
		s.turn, h.turns = len(h.turns), append(h.turns, k)
	}
	return i
}

func (h *History) readOpening(b *messages.Block) {
	h.head += b.Tokens
	h.signed = h.signed || b.Kind == messages.Compaction
	if b.Kind == messages.Compaction || b.Kind == messages.Words && b.Has(messages.Summary) {
		h.summary, h.root = true, messages.Mix(h.root, b.Hash)
	}
}

func (h *History) readResult(caller *step, b *messages.Block) {
	h.addAtom(b.Hash)
	caller.tokens += b.Tokens
	h.citable = h.citable || b.Has(messages.Citable)
	if b.Has(messages.Running) {
		if h.async == nil {
			h.async = map[uint64]bool{}
		}
		h.async[b.Call] = true
	}
	caller.async = caller.async || h.async != nil && h.async[b.Call]
	if !b.Has(keptResult) && !caller.spoken {
		caller.foldable += b.Tokens
	}
}

// keptResult are the traits for which a result stays whole in a fold.
const keptResult = messages.References | messages.Running | messages.Spoken | messages.Cited

// readAssistant reads the run of assistant messages from i, and returns the index after it.
func (h *History) readAssistant(i int, open []uint64) (int, []uint64) {
	k := len(h.steps) - 1
	s := &h.steps[k]
	h.addAtom(assistantAtom)
	narration, unknown := 0, false
	var lastCall uint64
	for ; i < len(h.Messages) && h.Messages[i].Role == messages.Assistant; i++ {
		m := h.Messages[i]
		s.tokens += m.Tokens
		for j := range m.Blocks {
			b := &m.Blocks[j]
			h.clientTTL = cmp.Or(b.Marker, h.clientTTL)
			switch b.Kind { //nolint:exhaustive // any other block is kept, and counts as an atom
			case messages.Blank:
				continue
			case messages.Thinking:
				s.thinking += b.Tokens
				s.foldable += b.Tokens
				continue
			case messages.Words:
				narration += b.Tokens
			case messages.ToolUse:
				s.calls++
				if s.spoken = s.spoken || b.Has(messages.Spoken); !s.spoken {
					s.foldable += b.Tokens + narration
				}
				if narration = 0; !b.Has(messages.Programmatic) {
					lastCall = b.Call
				} else {
					h.programmatic = append(h.programmatic, b.Call)
				}
			case messages.Unknown:
				unknown = true
			case messages.ServerUse:
				open = append(open, b.Call)
				s.foldable += b.Tokens
			case messages.ServerResult:
				open = slices.DeleteFunc(open, func(call uint64) bool { return call == b.Call })
				s.foldable += b.Tokens
				s.rigid = s.rigid || b.Has(messages.References)
				h.citable = true
			case messages.Compaction:
				s.rigid, h.floor = true, k
				h.signed = h.signed || i == 0
				h.summary = h.summary || i == 0
			}
			h.addAtom(b.Hash)
		}
	}
	if s.end, s.replied = i, len(h.chain)-1; unknown || narration > 0 {
		s.remnant = lastCall
	}
	return i, open
}

// spreadRigid makes all steps that one server call spans rigid, if any of them must keep a call.
func (h *History) spreadRigid() {
	for from := 0; from < len(h.steps)-1; {
		to := from + 1
		for to < len(h.steps)-1 && h.steps[to].inside {
			to++
		}
		spans := to > from+1 || h.steps[to].inside
		if spans && slices.ContainsFunc(h.steps[from:to], func(s step) bool { return s.rigid || s.spoken || s.async }) {
			for k := from; k < to; k++ {
				h.steps[k].rigid = true
			}
		}
		for k := from; k < to; k++ {
			if h.steps[k].rigid || k < h.floor {
				h.steps[k].foldable = h.steps[k].thinking
			}
		}
		from = to
	}
}

// last returns the index of the step being asked for, which is also the number of steps taken.
func (h *History) last() int { return len(h.steps) - 1 }

// prefilled reports whether the request ends with an assistant message that the reply continues.
func (h *History) prefilled() bool { return h.steps[h.last()].gap == len(h.Messages) }

// depth is the number of atoms that later requests will repeat.
func (h *History) depth() int {
	if h.prefilled() {
		return h.steps[h.last()-1].depth
	}
	return h.steps[h.last()].depth
}

// Root is what all branches and forks of one epoch have in common: the fingerprint of the summary
// in the opening, or else of the opening with its first reply. It is zero before there is either.
func (h *History) Root() uint64 {
	if h.last() == 1 && h.prefilled() && (!h.summary || h.steps[0].start == 0) {
		return 0
	}
	return h.root
}

// Deepest returns the index of the anchor that covers the longest prefix of the history, the
// first on a tie, or -1 if none is a prefix.
func (h *History) Deepest(anchors []uint64) int {
	first := make(map[uint64]int, len(anchors))
	for i, anchor := range slices.Backward(anchors) {
		first[anchor] = i
	}
	for _, fingerprint := range slices.Backward(h.chain) {
		if i, ok := first[fingerprint]; ok {
			return i
		}
	}
	return -1
}

// turnAnchor names a turn: the fingerprint of the history up to the end of its prompt.
func (h *History) turnAnchor(turn int) uint64 { return h.chain[h.steps[h.turns[turn]].depth] }

// turnAt finds the turn that an anchor names. More text may have joined its prompt since.
func (h *History) turnAt(anchor uint64) (turn int, ok bool) {
	for depth, fingerprint := range slices.Backward(h.chain) {
		if fingerprint == anchor {
			k, _ := slices.BinarySearchFunc(h.steps, depth, func(s step, depth int) int { return s.depth - depth })
			return h.steps[min(k, h.last())].turn, true
		}
	}
	return 0, false
}

// turnEnd returns the step after a turn's last.
func (h *History) turnEnd(turn int) int {
	if turn+1 < len(h.turns) {
		return h.turns[turn+1]
	}
	return h.last()
}

// midTurn reports whether the request answers tool calls or continues a reply.
func (h *History) midTurn() bool { return !h.opensTurn(h.last()) }

func (h *History) opensTurn(k int) bool { return h.turns[h.steps[k].turn] == k }

// cutAt returns the last step up to k before which a cut may fall.
func (h *History) cutAt(k int) int {
	for k = max(0, min(k, h.last())); k > 0 && h.steps[k].inside; k-- {
	}
	return k
}

// fixed is the size of the tools and the system prompt.
func (h *History) fixed() int { return h.System.Tokens + h.Tools.Tokens }

// blocks calls visit for each block of the messages [from,to).
func (h *History) blocks(from, to int, visit func(message int, b *messages.Block)) {
	for i := from; i < to; i++ {
		m := h.Messages[i]
		for j := range m.Blocks {
			visit(i, &m.Blocks[j])
		}
	}
}
