package scenario

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestRewindUsesTheEditsThatItsHistoryHolds(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{})
	c.turns("D", 2)
	c.fold(pleat.Latest)
	require.Empty(t, c.applied("E").whole())

	c.Rewind(3)
	x := c.turns("F", 2)[0]
	assert.Equal(t, "C0 C1", x.whole(), "the first fold holds, and the second does not")
	assert.Empty(t, x.note.Edit)
	assert.Equal(t, 2, x.thoughts())
	assert.Positive(t, x.Usage.CacheRead)
	assertHides(t, x, task("D", 2), failure("D1"))
	assert.Equal(t, []string{"folded", "folded", "whole", "live"}, c.states())

	c.Rewind(1)
	assertUntouched(t, c.turns("G", 2)...)
	assert.Equal(t, "A0 A1 G0 G1", c.last().whole())
}

func TestAForkInheritsItsParentsFoldsAndOutlivesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	parent := foldedClient(w, agent.Config{})
	fork := w.adopt(parent.Fork())
	x := fork.ask("D")
	assert.NotEqual(t, parent.ref(), fork.ref())
	assert.Equal(t, "C0 C1", x.whole())
	assert.Equal(t, parent.last().Usage.Prompt(), x.Usage.CacheRead)
	assert.InEpsilon(t, x.Usage.Prompt(), x.note.Estimate, 0.1)

	parent.fold(pleat.Latest)
	assert.Empty(t, parent.ask("E").whole())
	assertSteady(t, fork.ask("F"))

	require.NoError(t, w.engine.Delete(t.Context(), parent.ref()))
	w.restart()
	assertSteady(t, fork.turns("G", 1)...)
	assert.Equal(t, "C0 C1 G0", fork.last().whole())
}

func TestAForkedSubagentInheritsTheFolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	parent := foldedClient(w, agent.Config{})
	fork := w.adopt(parent.Clone())
	fork.Header = http.Header{agentID: {"fork-1"}}
	fork.Prompt(task("D", 1), textBlock("<fork-boilerplate>You are a fork.</fork-boilerplate>"))
	fork.finish()
	assert.Equal(t, "C0 C1 D0", fork.last().whole())
	assert.NotEqual(t, parent.ref(), fork.ref())
	assertSteady(t, parent.ask("E"))
}

func TestTwoBranchesOnOneIDKeepTheirOwnFolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	left := foldedClient(w, agent.Config{})
	right := w.adopt(left.Clone())
	right.turns("R", 2)
	left.turns("L", 2)
	left.fold(pleat.Latest)
	left.ask("M")
	for _, name := range strings.Fields("X Y Z") {
		// The right branch asks first, while no request has extended the left one's fold.
		for _, c := range []*client{right, left} {
			before := c.last()
			x := c.ask(name)
			assert.Equal(t, map[*client]string{left: "", right: "C0 C1 R0 R1"}[c], x.whole())
			assert.Empty(t, x.note.Edit)
			assert.Equal(t, before.Usage.Prompt(), x.Usage.CacheRead)
		}
	}
	assert.Equal(t, left.ref(), right.ref())
	assertHides(t, right.last(), failure("L1"))
}

func TestSubagentsFoldInParallelOnThreadsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := inMode(pleat.ModeCompact)
	s.CompactAt = 0.3
	w := newWorld(t, s, narrow)
	main := w.client(agent.Config{Hints: true})
	clients := map[string]*client{"M": main, "X": w.adopt(main.Subagent("x")), "Y": w.adopt(main.Subagent("y")), "Z": w.adopt(main.Subagent("z"))}
	var running sync.WaitGroup
	for name, c := range clients {
		running.Go(func() {
			_, err := c.Turn(t.Context(), task(name, 16), c.tool)
			assert.NoError(t, err)
		})
	}
	running.Wait()
	refs := map[pleat.Ref]bool{}
	for name, c := range clients {
		refs[c.ref()] = true
		assert.NotEmpty(t, edits(c.log))
		assert.Regexp(t, `^(`+name+`\d+ )+`+name+`15$`, c.last().whole())
		assertHides(t, c.last(), output(name+"0"))
		for _, x := range c.log {
			assert.True(t, x.Extends || x.note.Edit != "")
		}
	}
	assert.Len(t, refs, len(clients))
}

func TestTwoUsersWithOneSessionIDShareNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	first := w.client(agent.Config{})
	first.turns("A B", 2)
	first.fold(pleat.Latest)
	first.Prompt(task("C", 0))
	second := w.adopt(first.Clone())
	second.owner = w.addUser("member-b")
	assert.Empty(t, first.send().whole())

	assertUntouched(t, second.send())
	assert.NotEqual(t, first.ref().Thread, second.ref().Thread)
	foreign := pleat.Ref{Owner: second.owner, Thread: first.ref().Thread}
	_, err := w.engine.Thread(t.Context(), foreign)
	require.ErrorIs(t, err, pleat.ErrNotFound)
	require.ErrorIs(t, w.engine.Delete(t.Context(), foreign), pleat.ErrNotFound)
	require.NoError(t, w.engine.Delete(t.Context(), second.ref()))
	assert.Empty(t, first.ask("D").whole())
}

func TestAPlainClientFoldsWithNoIDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), wide)
	plain := agent.Config{NoIDHeaders: true, NoMetadata: true, NoStream: true, Markers: agent.NoMarkers}
	c, twin := w.client(plain), w.client(plain)
	c.turns("A B", 4)
	twin.turns("A", 4)
	assert.NotEqual(t, c.ref(), twin.ref(), "the first replies differ")
	assertUntouched(t, twin.log...)
	assert.EqualValues(t, "pass", c.log[0].note.Action)

	w.restart()
	c.turns("C", 4)
	assert.Equal(t, c.log[1].note.Thread, c.ref().Thread)
	assertHides(t, c.last(), output("A0"), output("B0"))
	assertRemembers(t, c.last(), "A B")
}

func TestMetadataNamesTheSameThreadAsTheHeader(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := foldedClient(w, agent.Config{NoIDHeaders: true})
	assert.Equal(t, c.log[0].note.Thread, c.ref().Thread)
	c.NoIDHeaders = false
	x := c.ask("D")
	assert.Equal(t, c.log[0].note.Thread, x.note.Thread)
	assert.Equal(t, "C0 C1", x.whole())
	assert.NotEqual(t, x.note.Thread, w.client(agent.Config{NoIDHeaders: true}).ask("A").note.Thread)
}

func TestTheThreadHeaderOutranksTheSession(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{Header: http.Header{threadID: {"ticket-7"}}})
	c.SessionID = "another-session"
	x := c.ask("D")
	assert.Equal(t, c.log[0].note.Thread, x.note.Thread)
	assert.Equal(t, "C0 C1", x.whole())
}

func TestRepeatedIdenticalPromptsAreTurnsOfTheirOwn(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{})
	c.turns("A A A A", 1)
	c.turns("B B B", 0)
	c.fold(5, 2)
	x := c.applied("B")
	assert.Equal(t, "A0", x.whole())
	assert.Equal(t, []int{2}, x.note.Pinned)
	assert.Equal(t, 5, x.note.CutTurn)
	for text, n := range map[string]int{task("A", 1): 4, reply("A"): 4, task("B", 0): 4, reply("B"): 3} {
		assert.Equal(t, n, strings.Count(x.Request.Text(), text), text)
	}
}
