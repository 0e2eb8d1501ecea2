package scenario

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const walrus = "Where does the walrus sleep?"

// continued returns a new conversation that has attached c's.
func (c *client) continued() *client {
	c.w.t.Helper()
	c.w.engine.Wait()
	next := c.w.client(agent.Config{})
	next.tell("Go on with " + pleat.Marker(c.ref().Thread))
	return next
}

func TestAHandoffTellsTheLastOfTwoRepliesToOnePrompt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := w.client(agent.Config{})
	c.ask("A")
	c.Prompt("Which port?")
	again := w.adopt(c.Clone())
	c.send(simulator.Text("Use port 1111."))
	assertSees(t, c.continued().last(), "port 1111")
	require.NoError(t, w.store.Archive().Flush(t.Context()))
	again.send(simulator.Text("Use port 2222."))
	for range 2 {
		x := c.continued().last()
		assertSees(t, x, "port 2222")
		assertHides(t, x, "port 1111")
		w.restart()
	}
}

func TestAHandoffThatWasRewoundFeedsNoRecall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	marker := pleat.Marker(buried(w, agent.Config{}).ref().Thread)
	c := w.client(agent.Config{})
	c.ask("Q")
	c = c.withdraw("Go on with " + marker)
	assertHides(t, c.tell(walrus), secretLine)
	assert.NotContains(t, c.search("walrus"), secretLine)
	c.compact("Summary.", 0)
	assertHides(t, c.tell(walrus), secretLine)
}

func TestAHandoffFeedsRecallAfterACompactionAndInAFork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := buried(w, agent.Config{}).continued()
	c.compact("Summary.", 0)
	c.tell("Go on.")
	fork := w.adopt(c.Fork())
	assertSees(t, c.tell(walrus), secretLine)
	assertSees(t, fork.tell("Which bay has the walrus?"), secretLine)
}

func TestRecallFollowsAChainOfHandoffsAsFarAsTheReaderMayRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	a := buried(w, agent.Config{})
	b := a.continued()
	a.tell("And back to " + pleat.Marker(b.ref().Thread)) // a circle
	assertSees(t, b.continued().tell(walrus), secretLine)

	c := w.client(agent.Config{})
	c.owner = w.addUser("member-b")
	reader := new(uuid.MustParse(c.owner.User))
	require.NoError(t, w.store.Share(t.Context(), b.ref(), reader))
	assertHides(t, c.tell(pleat.Marker(b.ref().Thread)), "could not attach")
	assertHides(t, c.tell(walrus), secretLine)
	assert.NotContains(t, c.search("walrus"), secretLine)
	require.NoError(t, w.store.Share(t.Context(), a.ref(), reader))
	assert.Contains(t, c.search("walrus"), secretLine)
	require.NoError(t, w.store.Unshare(t.Context(), b.ref(), reader))
	assert.NotContains(t, c.search("walrus"), secretLine)
}

func TestAHandoffInAnOmittedTurnCanBeAttachedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	marker := pleat.Marker(buried(w, agent.Config{}).ref().Thread)
	w.settings.KeepTurns = 1
	const attached = "which the user is continuing"
	c := w.client(agent.Config{})
	c.ask("P")
	c.tell("Go on with " + marker)
	assertSees(t, c.tell("Once more "+marker), "attached elsewhere")
	c.turns("Q R", 2)
	c.fold(pleat.Latest)
	assertHides(t, c.ask("S"), attached)
	assertSees(t, c.tell("Again "+marker), attached)
}

func TestALongTurnIsToldAtLength(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeAuto), wide).client(agent.Config{})
	c.turns("A", 160)
	c.w.engine.Wait()
	folds, summaries := c.folds(), map[string]bool{}
	for _, f := range folds {
		summaries[f.Summary] = true
	}
	require.Greater(t, len(folds), 1)
	assert.Len(t, summaries, len(folds), "summaries tell folds apart")
	x := c.continued().last()
	assertSees(t, x, failure("A0"), failure("A80"), failure("A159"), reply("A"))
}

func TestAHandoffOfManyTurnsKeepsTheFirstAndTheNewestWithinItsBudget(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeOff), wide).client(agent.Config{})
	for turn := range 60 {
		c.tell(fmt.Sprintf("Part %d begins. %sPart %d ends.", turn, filler(1500), turn))
	}
	x := c.continued().last()
	assertSees(t, x, "Part 0 begins. "+filler(1500), "turns left out", "Part 59 begins. "+filler(1500), "Part 50 ends.")
	assert.InDelta(t, 41_000, len(x.Body)-len(x.sent), 4000)
}
