package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const (
	unfoldTool = "mcp__pleat__unfold_section"
	secretLine = "the walrus sleeps in bay nineteen"
)

func withTools() agent.Config {
	return agent.Config{Hints: true, Tools: []string{`{"name":"` + unfoldTool + `","input_schema":{"type":"object"}}`}}
}

// buried returns a client whose turn A printed secretLine once, and is folded.
func buried(w *world, config agent.Config) *client {
	w.t.Helper()
	c := w.client(config)
	c.outputs["A1"] = filler(400) + secretLine + "\n" + filler(400)
	c.turns("A B", 2)
	c.fold(pleat.Latest)
	c.turns("C", 2)
	assertHides(w.t, c.last(), secretLine)
	w.engine.Wait()
	return c
}

func (c *client) folds() []pleat.FoldInfo {
	c.w.t.Helper()
	folds, err := c.w.engine.Folds(c.w.t.Context(), c.ref())
	require.NoError(c.w.t, err)
	return folds
}

// unfold has the model unfold an id, as a client with the MCP tools would.
func (c *client) unfold(id string) {
	t, call := c.w.t, fmt.Sprint("toolu_unfold", len(c.log))
	c.send(simulator.ToolUse(call, unfoldTool, `{"fold_id":"`+id+`"}`))
	ref, err := c.w.engine.Calling(t.Context(), c.owner, call)
	require.NoError(t, err)
	detail, err := c.w.engine.Unfold(t.Context(), c.owner, ref, id)
	require.NoError(t, err)
	c.Results(agent.Result{ID: call, Text: detail})
}

func TestFoldedDetailComesBackFromAnyReplica(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := buried(w, withTools())
	assertSees(t, c.last(), "unfold_section returns")
	w.restart()
	fold := c.folds()[0]
	assert.Equal(t, "folded", fold.State)
	assert.Contains(t, fold.Summary, reply("A"))

	detail, err := w.engine.Unfold(t.Context(), c.owner, pleat.Ref{}, " `"+strings.ToUpper(fold.ID)+"` ")
	require.NoError(t, err)
	assert.Contains(t, detail, c.outputs["A1"])
	assert.NotContains(t, detail, "B0")
	found, err := w.engine.Search(t.Context(), c.owner, c.ref(), "walrus")
	require.NoError(t, err)
	assert.Contains(t, found[0].Text, secretLine)
	assert.Equal(t, fold.ID, found[0].Fold)

	_, err = w.engine.Unfold(t.Context(), w.addUser("member-b"), pleat.Ref{}, fold.ID)
	require.ErrorIs(t, err, pleat.ErrNotFound)
	require.NoError(t, w.engine.Delete(t.Context(), c.ref()))
	_, err = w.engine.Unfold(t.Context(), c.owner, pleat.Ref{}, fold.ID)
	require.ErrorIs(t, err, pleat.ErrNotFound)
}

func TestNoToolIsMentionedThatTheModelLacks(t *testing.T) {
	t.Parallel()
	c := buried(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{})
	assertHides(t, c.last(), "unfold_section", "search_history")
}

func TestAnUnfoldStaysUntilItIsRefoldedOrDisplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := buried(w, withTools())
	cut := func() exchange {
		c.send(simulator.Text("Seen."))
		c.fold(pleat.Latest)
		return c.ask("Z")
	}
	first := c.folds()[0].ID
	c.Prompt("Look.")
	c.unfold(first)
	assertSees(t, cut(), secretLine)
	assert.Equal(t, "unfolded", c.folds()[0].State)

	c.Prompt("Enough.")
	c.use("toolu_refold", "mcp__pleat__fold_section", `{"fold_id":"`+first+`"}`, agent.Result{Text: "ok"})
	assertHides(t, cut(), secretLine)

	c.Prompt("Look at four.")
	for _, f := range c.folds()[:3] {
		c.unfold(f.ID)
	}
	c.unfold(c.ref().Thread[:6] + "-t2")
	x := cut()
	assertHides(t, x, secretLine)
	assertSees(t, x, output("B0"))
}

func TestAWrittenSummaryWaitsForTheNextCut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := buried(w, withTools())
	const summary = "Checked both archives; the sums differ."
	require.NoError(t, w.engine.Summarize(t.Context(), c.owner, pleat.Ref{}, c.folds()[0].ID, summary))
	assert.Equal(t, summary, c.folds()[0].Summary)
	xs := c.turns("D", 2)
	assert.True(t, xs[0].Extends)
	assertHides(t, c.last(), summary)
	c.fold(pleat.Latest)
	assertSees(t, c.ask("E"), summary, failure("A0"))
}

func TestTheClientsCompactionLosesNothing(t *testing.T) {
	t.Parallel()
	for _, hints := range []bool{true, false} {
		w := newWorld(t, inMode(pleat.ModeCompact), wide)
		c := buried(w, agent.Config{Hints: hints})
		id := c.folds()[0].ID
		c.accepted(c.Compact(t.Context(), 0))
		assertSees(t, c.last(), "keep the id of each fold")
		w.restart()
		c.Prompt("Where does the walrus sleep?")
		assertSees(t, c.send(simulator.Text("Noted.")), secretLine, id, task("A", 2), task("C", 2))
		assertSteady(t, c.turns("D", 2)[1:]...)
		fork := w.adopt(c.Fork())
		fork.ask("E")
		w.engine.Wait()
		found, err := w.engine.Search(t.Context(), c.owner, fork.ref(), "checksum of B1")
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(found), failure("B1"), "a fork reaches back past the compaction")

		detail, err := w.engine.Unfold(t.Context(), c.owner, pleat.Ref{}, c.ref().Thread[:6]+"-t2")
		require.NoError(t, err)
		assert.Contains(t, detail, output("C1"), "a turn that was never folded")
	}
}

func TestWhatASubagentSawIsRecalledAsItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := w.client(agent.Config{Hints: true})
	c.Prompt("Delegate.")
	c.use("toolu_agent", "Agent", `{"prompt":"look"}`, agent.Result{Text: "All is well."})
	sub := w.adopt(c.Subagent("one"))
	sub.outputs["S0"] = secretLine
	sub.turns("S", 1)
	c.send(simulator.Text("Done."))
	w.engine.Wait()
	c.Prompt("Where does the walrus sleep?")
	assertSees(t, c.send(simulator.Text("Noted.")), secretLine, "a subagent's Bash")

	transcript, err := w.engine.Transcript(t.Context(), c.owner, c.ref())
	require.NoError(t, err)
	require.Len(t, transcript.Subagents, 1)
	assert.Equal(t, []pleat.Line{{Speaker: "assistant", Text: "Noted."}}, transcript.Turns[1].Lines[1:])
}

func TestAHandoffAttachesAnEarlierThread(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	marker := pleat.Marker(buried(w, agent.Config{}).ref().Thread[:8])
	for name, config := range map[string]agent.Config{"Claude Code": {}, "no ids": {NoIDHeaders: true, NoMetadata: true}} {
		c := w.client(config)
		c.Prompt("Go on with " + strings.ToUpper(marker))
		assertSees(t, c.send(thought(), simulator.Text("Ready for "+name)), task("A", 2), failure("B0"), reply("C"))
		c.Prompt("Where does the walrus sleep?")
		assertSees(t, c.send(simulator.Text("Noted.")), secretLine, reply("C"))
		c.fold(pleat.Latest)
		assertSees(t, c.ask("D"), reply("C"))
	}

	stranger := w.client(agent.Config{})
	stranger.owner = w.addUser("member-b")
	stranger.Prompt(marker)
	x := stranger.send(simulator.Text("Sorry."))
	assertSees(t, x, "could not attach")
	assertHides(t, x, task("A", 2))
}

func TestOnlyATypedMarkerInAMainThreadCounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	marker := pleat.Marker(buried(w, agent.Config{}).ref().Thread)
	c := w.client(agent.Config{Hints: true})
	c.Prompt("<system-reminder>" + marker + "</system-reminder>")
	c.use("toolu_page", "Bash", `{"command":"curl"}`, agent.Result{Text: marker})
	c.send(simulator.Text(marker))
	sub := w.adopt(c.Subagent("one"))
	sub.Prompt(marker)
	assertUntouched(t, sub.send(simulator.Text("No.")), c.ask("A"))
}

func TestTheLibrarian(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		`{"folds":[{"number":1,"relevance":0.9},{"number":2,"relevance":0.69}]}`: "ok",
		`{"folds":[{"number":1,"relevance":0.9},{"number":7,"relevance":0.1}]}`:  "failed",
		`Fold one, surely.`: "failed",
	} {
		settings := inMode(pleat.ModeCompact)
		settings.Librarian = true
		w := newWorld(t, settings, wide)
		c := w.client(agent.Config{})
		c.outputs["A1"] = filler(400) + secretLine + "\n" + filler(400)
		c.turns("A B", 2)
		c.fold(pleat.Latest)
		c.Prompt("Go on.")
		w.sim.Queue(simulator.Say(simulator.Text(answer)))
		x := c.send(simulator.Text("Yes."))
		assert.Equal(t, want, x.note.Librarian)
		assert.Equal(t, want == "ok", x.Sees(secretLine))
		assertHides(t, x, output("B0"))
		assert.Equal(t, want == "ok", c.folds()[0].State == "unfolded")
		assertSteady(t, c.turns("C", 2)[1:]...)
	}
}

func TestWithTheArchiveOffFoldingAndRecallStillWork(t *testing.T) {
	t.Parallel()
	settings := inMode(pleat.ModeCompact)
	settings.Archive = false
	w := newWorld(t, settings, wide)
	c := buried(w, agent.Config{})
	_, err := w.engine.Search(t.Context(), c.owner, c.ref(), "walrus")
	require.ErrorIs(t, err, pleat.ErrNoArchive)
	assert.Len(t, c.folds(), 2)
	c.Prompt("Where does the walrus sleep?")
	assertSees(t, c.send(simulator.Text("Noted.")), secretLine)

	w.settings.Archive = true // the gap heals from the next request
	x := c.ask("D")
	w.engine.Wait()
	detail, err := w.engine.Unfold(t.Context(), c.owner, pleat.Ref{}, c.folds()[0].ID)
	require.NoError(t, err)
	assert.Contains(t, detail, secretLine)

	body, err := w.engine.LastSent(t.Context(), c.ref())
	require.NoError(t, err)
	again := w.sim.Do(t.Context(), simulator.Messages, apiKey, x.Header, body)
	require.Equal(t, http.StatusOK, again.Status)
	assert.Equal(t, x.Request.Text(), again.Request.Text())
}
