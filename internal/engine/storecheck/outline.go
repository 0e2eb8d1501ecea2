package storecheck

import (
	"math"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// turn returns a turn first seen at(seen).
func turn(number int, anchor uint64, seen int) engine.Turn {
	return engine.Turn{Number: number, Anchor: anchor, At: at(seen)}
}

func outlineOf(turns ...engine.Turn) engine.Outline {
	return engine.Outline{Summary: engine.Summary{Model: "model"}, Turns: turns}
}

// expectSaves checks the result of a series of saves, with and without a read after each:
// a store that writes later may merge the saves that nobody has looked at.
func (f *fixture) expectSaves(want engine.Outline, saves ...engine.Outline) {
	f.Helper()
	for reads := range 1 << (len(saves) - 1) {
		ref := f.create()
		for i, save := range saves {
			f.store.SaveOutline(ref, save)
			if reads>>i&1 == 1 {
				f.outline(ref)
			}
		}
		last := want.Turns[len(want.Turns)-1]
		head := engine.Head{Seen: at(0), LastTurn: last.Number, LastAnchor: last.Anchor}
		assert.Equal(f, head, f.head(ref), "reads %b", reads)
		assert.Equal(f, want, f.outline(ref), "reads %b", reads)
		assert.Equal(f, head, f.head(ref), "reads %b", reads)
	}
}

func outlineReplaces(f *fixture) {
	full := engine.Outline{
		Summary: engine.Summary{
			Model: "model", Turns: 5, FirstTurn: 1, KeptTurn: 2, CutTurn: 3, Pinned: []int{0, 2}, MidTurn: true,
			Original: 900_000, Estimate: 80_000, Fixed: 20_000, Window: 1_000_000,
		},
		Turns: []engine.Turn{{
			Number: 4, Anchor: math.MaxUint64, At: at(1), Steps: 12, Tokens: 3456,
			Tools: []engine.ToolCount{{Name: "Read", Calls: 7}, {Name: "Bash", Calls: 5}},
		}},
	}
	f.expectSaves(full, outlineOf(turn(4, 1, 0)), full)

	three := outlineOf(turn(0, 10, 0), turn(1, 11, 0), turn(2, 12, 0))
	// It grows.
	f.expectSaves(three, outlineOf(turn(0, 10, 0)), outlineOf(turn(1, 11, 0)), outlineOf(turn(2, 12, 0)))
	// A rewind drops the later turns.
	f.expectSaves(outlineOf(turn(0, 10, 0), turn(1, 21, 1)), three, outlineOf(turn(1, 21, 1)))
	// A save may start before the one that it follows.
	f.expectSaves(outlineOf(turn(0, 10, 0), turn(1, 21, 2)), three, outlineOf(turn(3, 13, 1)), outlineOf(turn(1, 21, 2)))
	// Without turns it replaces the summary alone.
	f.expectSaves(engine.Outline{Summary: full.Summary, Turns: three.Turns}, three, outlineOf(), engine.Outline{Summary: full.Summary})
}

func turnsKeepTime(f *fixture) {
	first := outlineOf(turn(0, 10, 0), turn(1, 11, 0))
	longer, want := turn(1, 11, 2), turn(1, 11, 0)
	longer.Steps, want.Steps = 3, 3
	f.expectSaves(outlineOf(turn(0, 10, 0), want, turn(2, 12, 2)),
		first, outlineOf(turn(1, 11, 1)), outlineOf(turn(0, 10, 2), longer, turn(2, 12, 2)))

	// A turn that was replaced, or removed, is new when it returns.
	back := outlineOf(turn(0, 10, 0), turn(1, 11, 2))
	f.expectSaves(back, first, outlineOf(turn(1, 21, 1)), outlineOf(turn(1, 11, 2)), outlineOf(turn(1, 11, 3)))
	f.expectSaves(back, first, outlineOf(turn(0, 10, 1)), outlineOf(turn(1, 11, 2)))
	// The number must match too.
	f.expectSaves(outlineOf(turn(0, 11, 1)), first, outlineOf(turn(0, 11, 1)))
}

func outlineHasNoGaps(f *fixture) {
	ref := f.create()
	f.store.SaveOutline(ref, outlineOf(turn(0, 10, 0), turn(1, 11, 0)))
	f.store.SaveOutline(ref, outlineOf(turn(5, 15, 1), turn(6, 16, 1)))
	assert.Equal(f, outlineOf(turn(5, 15, 1), turn(6, 16, 1)), f.outline(ref))
}
