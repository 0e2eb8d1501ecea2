package threads

import (
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// maxDraftTurns bounds what one save adds to a statement. The latest turns are kept.
const maxDraftTurns = 20_000

// draft is one or more saves of an outline, merged and waiting to be written.
// A draft does not change once it is in the backlog.
type draft struct {
	// tick is the thread's clock as this replica knew it at the last save.
	tick    int64
	savedAt time.Time
	summary engine.Summary
	// turns replace all stored turns from the first one's number on. They are in order.
	turns []draftTurn
}

type draftTurn struct {
	engine.Turn
	// inherits says that a stored turn with this number and anchor keeps its time. It is false
	// once an earlier save in the draft has replaced or removed that stored turn.
	inherits bool
}

// newDraft copies the outline's text, which might otherwise hold a whole request in memory.
func newDraft(outline engine.Outline, now time.Time) *draft {
	turns := outline.Turns[max(0, len(outline.Turns)-maxDraftTurns):]
	d := &draft{savedAt: now, summary: outline.Summary, turns: make([]draftTurn, len(turns))}
	d.summary.Model = storable(d.summary.Model)
	for i, turn := range turns {
		turn.Tools = slices.Clone(turn.Tools)
		for j := range turn.Tools {
			turn.Tools[j].Name = storable(turn.Tools[j].Name)
		}
		d.turns[i] = draftTurn{Turn: turn, inherits: true}
	}
	return d
}

// then returns the draft that has the effect of writing d and then next. Either may be nil.
func (d *draft) then(next *draft) *draft {
	if d == nil {
		return next
	}
	if next == nil {
		return d
	}
	merged := *next
	merged.tick = max(d.tick, next.tick)
	if len(next.turns) == 0 {
		merged.turns = d.turns
	}
	if len(next.turns) == 0 || len(d.turns) == 0 {
		return &merged
	}
	find := func(number int) (int, bool) {
		return slices.BinarySearchFunc(d.turns, number, func(t draftTurn, n int) int { return t.Number - n })
	}
	kept, _ := find(next.turns[0].Number)
	merged.turns = slices.Concat(d.turns[:kept], next.turns)
	for i := kept; i < len(merged.turns); i++ {
		turn := &merged.turns[i]
		if !turn.inherits || turn.Number < d.turns[0].Number {
			continue
		}
		if j, ok := find(turn.Number); ok && d.turns[j].Anchor == turn.Anchor {
			turn.At, turn.inherits = d.turns[j].At, d.turns[j].inherits
		} else {
			turn.inherits = false
		}
	}
	return &merged
}

// size estimates the bytes that d holds; nil holds none.
func (d *draft) size() int {
	const perDraft, perTurn, perTool, perPin = 320, 96, 32, 8
	if d == nil {
		return 0
	}
	size := perDraft + len(d.summary.Model) + perPin*len(d.summary.Pinned)
	for _, turn := range d.turns {
		size += perTurn
		for _, tool := range turn.Tools {
			size += perTool + len(tool.Name)
		}
	}
	return size
}
