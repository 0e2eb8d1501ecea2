package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestRollingFoldsOlderTurnsOnceTheyPassTheBudget(t *testing.T) {
	t.Parallel()
	s := inMode(pleat.ModeRolling)
	s.Keep, s.Budget = 3, 5000
	c := newWorld(t, s, wide).client(agent.Config{})
	assertUntouched(t, c.turns("A B C D", 3)...)
	assert.EqualValues(t, "full", c.last().note.Action)

	xs := c.turns("E", 3)
	cut := xs[0]
	assert.Equal(t, "C0 C1 C2 D0 D1 D2", cut.whole())
	assert.EqualValues(t, "compact", cut.note.Action)
	assert.Equal(t, []int{2, 2, 0, wide}, []int{cut.note.CutTurn, cut.note.Folded, cut.note.Omitted, cut.note.Window})
	assert.InEpsilon(t, cut.Usage.Prompt(), cut.note.Estimate, 0.1)
	assertRemembers(t, cut, "A B C D")
	assertSees(t, cut, "> "+failure("A2"), "> "+failure("B2"), "Project notes", "# Environment")
	assert.Zero(t, cut.thoughts())

	assertSteady(t, xs[1:]...)
	assertSteady(t, c.turns("F", 3)...)
	assert.Equal(t, 3, c.last().thoughts(), "thinking made after the cut stays")
	assert.Equal(t, "E0 E1 E2 F0 F1 F2", c.ask("G").whole())
}

func TestKeepCountsTheTurnsThatStayWhole(t *testing.T) {
	t.Parallel()
	for keep, want := range map[int]string{0: "C2 C3", 1: "C2 C3", 2: "C0 C1 C2 C3", 3: "B0 B1 B2 B3 C0 C1 C2 C3"} {
		t.Run(fmt.Sprint(keep), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inMode(pleat.ModeOff), wide)
			c := w.client(agent.Config{})
			c.turns("A B C", 4)
			w.settings = eager()
			w.settings.Keep = keep
			assert.Equal(t, want, c.ask("D").whole(), "the last three steps stay in any case")
		})
	}
}

func TestTurnCapFoldsALargeTurnOnceItIsFinished(t *testing.T) {
	t.Parallel()
	s := inMode(pleat.ModeRolling)
	s.Keep, s.TurnCap = 3, 6000
	c := newWorld(t, s, wide).client(agent.Config{})
	assertUntouched(t, c.turns("A", 10)...)
	x := c.turns("B", 1)[0]
	assert.Equal(t, "A8 A9", x.whole())
	assertRemembers(t, x, "A")
}

func TestCompactAtIsTheShareOfTheWindowAtWhichToCut(t *testing.T) {
	t.Parallel()
	for _, share := range []float64{0.5, 0.9} {
		t.Run(fmt.Sprint(share), func(t *testing.T) {
			t.Parallel()
			s := eager()
			s.Mode, s.CompactAt = pleat.ModeCompact, share
			c := newWorld(t, s, narrow).client(agent.Config{})
			xs := c.turns("A B C D E F G H I J", 4)
			first := slices.IndexFunc(xs, func(x exchange) bool { return x.note.Edit != "" })
			require.Positive(t, first)
			assertUntouched(t, xs[:first]...)
			assert.InEpsilon(t, share*narrow, xs[first].note.Original, 0.1)
			assert.EqualValues(t, "recut", xs[first].note.Fit)
			assertRemembers(t, c.last(), "A B C D E F G H I")
		})
	}
}

func TestOffMakesNoEditsAndHoldsTheOnesThatExist(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), narrow)
	c := w.client(agent.Config{})
	require.NotEmpty(t, edits(c.turns("A B C", 4)))
	w.settings.Mode, w.settings.CompactAt = pleat.ModeOff, 0.3
	assertSteady(t, c.turns("D E F", 4)...)
	assertHides(t, c.last(), output("A0"))
	assertSees(t, c.last(), output("D0"))
	assertUntouched(t, w.client(agent.Config{}).turns("G H I J", 4)...)
}

func TestChangedSettingsLeaveExistingEditsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), wide)
	c := w.client(agent.Config{})
	require.NotEmpty(t, edits(c.turns("A B C D", 4)))
	for _, mode := range pleat.Modes() {
		w.settings = inMode(mode)
		w.settings.Keep, w.settings.KeepTurns = 10, 1
		assertSteady(t, c.turns("E", 1)...)
	}
}

func TestKeepTurnsDropsTheOldestTurnsAndSaysSo(t *testing.T) {
	t.Parallel()
	s := eager()
	s.KeepTurns = 2
	c := newWorld(t, s, wide).client(agent.Config{})
	c.turns("A B C D E F G", 4)
	x := c.last()
	assert.Equal(t, 2, x.note.Folded)
	require.GreaterOrEqual(t, x.note.Omitted, 3)
	assertSees(t, x, task("A", 4), fmt.Sprintf("left out the oldest %d turns", x.note.Omitted))
	assertDropped(t, x, "B C")
	assertHides(t, x, failure("B3"))
	assertRemembers(t, x, "E F")
}

func TestMidTurnDecidesWhetherARunningTurnIsCut(t *testing.T) {
	t.Parallel()
	for _, midTurn := range []bool{true, false} {
		t.Run(fmt.Sprint(midTurn), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inMode(pleat.ModeOff), wide)
			c := w.client(agent.Config{})
			c.turns("A", 4)
			c.Prompt(task("B", 8))
			c.steps(4)
			w.settings = eager()
			w.settings.MidTurn = midTurn
			xs := c.finish()
			if midTurn {
				require.Len(t, edits(xs), 1)
				assert.Empty(t, xs[0].note.Edit, "the open round has thinking, so the cut waits")
				assert.Equal(t, "B0 B1 B2 B3 B4", xs[1].whole())
				return
			}
			assertUntouched(t, xs...)
			assert.Equal(t, "B6 B7", c.ask("C").whole())
		})
	}
}

func TestClientCompactAtCutsOnlyClaudeCodesThreads(t *testing.T) {
	t.Parallel()
	for _, mode := range []pleat.Mode{pleat.ModeAuto, pleat.ModeRolling, pleat.ModeCompact} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := inMode(mode)
			s.ClientCompactAt = 20_000
			w := newWorld(t, s, wide)
			xs := w.client(agent.Config{}).turns("A B C", 9)
			assert.NotEmpty(t, edits(xs))
			for _, x := range xs {
				assert.Less(t, x.Usage.Prompt(), s.ClientCompactAt)
			}
			assertUntouched(t, w.client(agent.Config{NoIDHeaders: true, NoMetadata: true}).turns("D E F", 9)...)
		})
	}
}

func TestClaudeCodeIsCutBeforeItsReserveBelowTheWindow(t *testing.T) {
	t.Parallel()
	const window, reserve = 70_000, 33_000
	xs := newWorld(t, inMode(pleat.ModeCompact), window).client(agent.Config{}).turns("A B C D", 10)
	assert.Len(t, edits(xs), 1)
	for _, x := range xs {
		assert.Less(t, x.Usage.Prompt(), window-reserve)
	}
}

func TestAnUneditedRequestGoesByteForByte(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeRolling), wide).client(agent.Config{})
	assertUntouched(t, c.turns("A B", 2)...)
	c.Raw(`{ "content" : "caf\u00e9 \/ <b> é",` + "\n\t" + `"role":"user" }`)
	var spaced bytes.Buffer
	require.NoError(t, json.Indent(&spaced, c.Body(), "", "  "))
	x := c.accepted(c.Post(t.Context(), simulator.Messages, spaced.Bytes()))
	assertUntouched(t, x)
	assert.EqualValues(t, "full", x.note.Action)
}

// markers lists the lifetimes of a request's cache markers, in order.
func (x exchange) markers() (ttls []time.Duration) {
	blocks := slices.Clone(x.Request.System)
	for _, m := range x.Request.Messages {
		blocks = append(blocks, m.Content...)
	}
	for i := range blocks {
		if ttl := blocks[i].TTL(); ttl > 0 {
			ttls = append(ttls, ttl)
		}
	}
	return ttls
}

func TestTheCacheKeepsHittingAfterACut(t *testing.T) {
	t.Parallel()
	for name, markers := range map[string]agent.Markers{"short": agent.ShortMarkers, "long": agent.LongMarkers, "none": agent.NoMarkers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{Markers: markers})
			c.turns("A B C", 4)
			c.fold(pleat.Latest)
			xs := c.turns("D E F", 4)
			assert.Len(t, xs[0].markers(), 3, "the system prompt, the folded prefix and the tail")
			for i, x := range xs[1:] {
				assert.Equal(t, xs[i].Usage.Prompt(), x.Usage.CacheRead, "call %d reads all of the one before", x.Seq)
			}

			c.fold(pleat.Latest)
			again := c.ask("G")
			assert.Len(t, again.markers(), 4)
			assert.Positive(t, again.Request.System[len(again.Request.System)-1].TTL())
			assert.InDelta(t, xs[0].Usage.Prompt(), again.Usage.CacheRead, 30, "the first folded prefix is read, not written again")
		})
	}
}

func TestTopLevelCacheControlKeepsItsSlot(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{Markers: agent.NoMarkers})
	c.fold(pleat.Latest)
	c.Prompt(task("D", 0))
	for _, control := range []string{`{"type":"ephemeral"}`, `{"type":"ephemeral","ttl":"1h"}`} {
		body := append([]byte(`{"cache_control":`+control+","), c.Body()[1:]...)
		first := c.accepted(c.Post(t.Context(), simulator.Messages, body))
		second := c.accepted(c.Post(t.Context(), simulator.Messages, body))
		assert.Empty(t, first.whole())
		assert.Equal(t, first.Usage.Prompt(), second.Usage.CacheRead)
	}
}
