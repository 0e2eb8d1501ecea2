package scenario

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func inEveryMode(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	for _, mode := range pleat.Modes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, inMode(mode), wide))
		})
	}
}

// applied plays the turn that takes up a host's change, and another after a restart. It checks
// that only the first request is edited, and returns it.
func (c *client) applied(name string) exchange {
	t := c.w.t
	t.Helper()
	assert.NotEmpty(t, c.thread().Pending)
	x := c.ask(name)
	assert.NotEmpty(t, x.note.Edit)
	c.w.restart()
	assertSteady(t, c.ask(name+"again"))
	assert.Empty(t, c.thread().Pending)
	return x
}

func TestHostFoldPinReleaseAndReset(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, w *world) {
		c := w.client(agent.Config{})
		c.turns("A B C D", 2)
		thread := c.thread()
		require.Len(t, thread.Turns, 4)
		assert.Equal(t, []pleat.ToolCount{{Name: "Bash", Calls: 2}}, thread.Turns[1].Tools)
		assert.InEpsilon(t, 2200, thread.Turns[1].Tokens, 0.15)
		assert.False(t, thread.Turns[1].At.IsZero())

		c.fold(3, 1)
		x := c.applied("E")
		assert.Equal(t, "B0 B1 D0 D1", x.whole())
		assert.Equal(t, []int{1}, x.note.Pinned)
		assertSees(t, x, "Next I run B0.", `"B0"`)
		assertRemembers(t, x, "A B C D")
		assert.Equal(t, []string{"folded", "pinned", "folded", "whole", "whole", "live"}, c.states())

		require.NoError(t, w.engine.Pin(t.Context(), c.ref(), 0))
		assert.Equal(t, "A0 A1 B0 B1 D0 D1", c.applied("F").whole(), "a folded turn comes back")

		require.NoError(t, w.engine.Release(t.Context(), c.ref(), 1))
		assert.Equal(t, "A0 A1 D0 D1", c.applied("G").whole())

		c.fold(pleat.Latest)
		assert.Equal(t, "A0 A1", c.applied("H").whole())

		require.NoError(t, w.engine.Reset(t.Context(), c.ref()))
		x = c.applied("I")
		assert.Equal(t, "A0 A1 B0 B1 C0 C1 D0 D1", x.whole())
		assert.Empty(t, x.note.Pinned)
		assertHides(t, x, "Pleat")
	})
}

func TestHostFoldInsideARunningTurn(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, w *world) {
		c := w.client(agent.Config{})
		c.Prompt(task("A", 7))
		c.steps(4)
		c.fold(pleat.Latest)
		xs := c.finish()
		assert.Equal(t, "A3", xs[0].whole(), "the model has yet to see the last result")
		assertSteady(t, xs[1:]...)
	})
}

func TestARetryAfterAHostFoldGetsTheSameBytes(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, w *world) {
		c := w.client(agent.Config{})
		c.turns("A B", 2)
		c.fold(pleat.Latest, 0)
		c.Prompt(task("C", 0))
		first := c.accepted(c.Post(t.Context(), simulator.Messages, c.Body()))
		w.restart()
		assert.Equal(t, "A0 A1", first.whole())
		assert.Equal(t, string(first.Body), string(c.send().Body))
	})
}

func TestAHostFoldOutlastsAPromptThatIsTakenBack(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeOff), wide).client(agent.Config{})
	c.turns("A B", 2)
	c.fold(pleat.Latest, 0)
	require.Equal(t, "A0 A1", c.ask("C").whole())

	c.Rewind(2)
	assert.Equal(t, "A0 A1", c.ask("D").whole())
	assertSteady(t, c.ask("E"))
}

func TestADeletedThreadComesBackWithAThinkingStrip(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, w *world) {
		c := foldedClient(w, agent.Config{})
		require.NoError(t, w.engine.Delete(t.Context(), c.ref()))
		_, err := w.engine.Thread(t.Context(), c.ref())
		require.ErrorIs(t, err, pleat.ErrNotFound)
		require.ErrorIs(t, w.engine.Pin(t.Context(), c.ref(), 0), pleat.ErrNotFound)

		xs := c.turns("D", 2)
		assert.Equal(t, "A0 A1 B0 B1 C0 C1", xs[0].whole())
		assert.Zero(t, xs[0].thoughts())
		assertSteady(t, xs[1:]...)
		assert.Equal(t, 1, c.last().thoughts())
		assert.Len(t, c.thread().Turns, 4)
	})
}

func TestAPinnedTurnOutlastsItsDroppedNeighbours(t *testing.T) {
	t.Parallel()
	s := eager()
	s.KeepTurns = 1
	w := newWorld(t, s, wide)
	c := w.client(agent.Config{})
	c.turns("A B C", 4)
	require.NoError(t, w.engine.Pin(t.Context(), c.ref(), 2))
	c.turns("D E F G", 4)
	assert.Contains(t, c.last().whole(), "C0 C1 C2 C3")
	assertRemembers(t, c.last(), "C")
	assertDropped(t, c.last(), "B D")

	require.NoError(t, w.engine.Pin(t.Context(), c.ref(), 1))
	x := c.ask("H")
	assert.Contains(t, x.whole(), "B0 B1 B2 B3 C0", "a dropped turn comes back")
	assertRemembers(t, x, "B")
}

func TestResetGoesOnlyAsFarAsTheWindowAllows(t *testing.T) {
	t.Parallel()
	for _, mode := range pleat.Modes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inMode(pleat.ModeCompact), narrow)
			c := w.client(agent.Config{})
			c.turns("A B C D E", 9)
			require.Greater(t, c.last().note.Original, narrow)
			w.settings.Mode = mode
			require.NoError(t, w.engine.Reset(t.Context(), c.ref()))
			x := c.applied("F")
			assertSees(t, x, output("E8"))
			assertRemembers(t, x, "A B C D E")
		})
	}
}

func TestAResetIsNotUndoneByTheNextRollingCut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), wide)
	c := w.client(agent.Config{})
	c.turns("A B C", 4)
	require.NoError(t, w.engine.Reset(t.Context(), c.ref()))
	assertSees(t, c.applied("D"), output("A0"), output("B0"))
}

func TestTheHostIsToldWhatCannotBeDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), narrow)
	c := w.client(agent.Config{})
	c.turns("A B", 20)
	ctx, ref := t.Context(), c.ref()
	refused := func(err error, field, reason string) {
		t.Helper()
		var wrong *pleat.FieldError
		require.ErrorAs(t, err, &wrong)
		assert.Equal(t, field, wrong.Field)
		assert.Contains(t, wrong.Reason, reason)
	}
	refused(w.engine.Fold(ctx, ref, 7, nil), "at", "turn 7 does not exist")
	refused(w.engine.Fold(ctx, ref, -2, nil), "at", "turn -2 does not exist")
	refused(w.engine.Fold(ctx, ref, 1, []int{0, 9}), "pin", "turn 9 does not exist")
	refused(w.engine.Pin(ctx, ref, 2), "turn", "turn 2 does not exist")
	refused(w.engine.Release(ctx, ref, -1), "turn", "turn -1 does not exist")
	refused(w.engine.Fold(ctx, ref, pleat.Latest, []int{0, 1}), "pin", "cannot fit the window")
	assert.Empty(t, c.thread().Pending)
	assertSteady(t, c.ask("C"))

	require.NoError(t, w.engine.Pin(ctx, ref, 0))
	refused(w.engine.Pin(ctx, ref, 1), "turn", "cannot fit the window")
	assertSees(t, c.ask("D"), output("A0"), output("A19"))

	ref.Thread = strings.Repeat("0", len(ref.Thread))
	require.ErrorIs(t, w.engine.Fold(ctx, ref, pleat.Latest, nil), pleat.ErrNotFound)
	require.ErrorIs(t, w.engine.Reset(ctx, ref), pleat.ErrNotFound)
	require.ErrorIs(t, w.engine.Delete(ctx, ref), pleat.ErrNotFound)
}
