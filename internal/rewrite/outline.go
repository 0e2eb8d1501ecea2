package rewrite

import (
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// ToolCount says how often a turn called one tool.
type ToolCount struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
}

// TurnOutline describes a turn without its content. Tokens is in the model's tokens.
type TurnOutline struct {
	TurnRef
	Steps, Tokens int
	Tools         []ToolCount
}

// Outline describes a history and its plan without their content.
type Outline struct {
	// FirstTurn is the number of the history's first turn, and KeptTurn of the first that is not omitted.
	FirstTurn, KeptTurn int
	// MidTurn says that the cut lies inside a turn.
	MidTurn bool
	// Fixed is the size of what no fold can shrink.
	Fixed int
	Turns []TurnOutline
}

// Outline describes the turns from since on if the history holds that turn, and otherwise all.
func (d *Decision) Outline(since TurnRef) Outline {
	h, p := d.layout.h, d.layout.plan
	cut := min(p.Cut, h.last())
	o := Outline{
		FirstTurn: p.FirstTurn, KeptTurn: p.FirstTurn + h.steps[min(p.Omit, cut)].turn,
		MidTurn: !h.opensTurn(cut), Fixed: scale(h.fixed()+h.head, d.ratio),
	}
	from := since.Number - p.FirstTurn
	if from < 0 || from >= len(h.turns) || h.turnAnchor(from) != since.Anchor {
		from = 0
	}
	for turn := from; turn < len(h.turns); turn++ {
		t := h.outlineTurn(turn, p.FirstTurn)
		t.Tokens = scale(t.Tokens, d.ratio)
		o.Turns = append(o.Turns, t)
	}
	return o
}

func (h *History) outlineTurn(turn, first int) TurnOutline {
	t := TurnOutline{TurnRef: TurnRef{first + turn, h.turnAnchor(turn)}, Steps: h.turnEnd(turn) - h.turns[turn]}
	for k := h.turns[turn]; k < len(h.steps) && h.steps[k].turn == turn; k++ {
		s := &h.steps[k]
		t.Tokens += s.tokens
		h.blocks(s.start, s.end, func(_ int, b *messages.Block) {
			if b.Kind != messages.ToolUse && b.Kind != messages.ServerUse {
				return
			}
			if i := slices.IndexFunc(t.Tools, func(c ToolCount) bool { return c.Name == b.Name }); i >= 0 {
				t.Tools[i].Calls++
			} else {
				t.Tools = append(t.Tools, ToolCount{b.Name, 1})
			}
		})
	}
	return t
}
