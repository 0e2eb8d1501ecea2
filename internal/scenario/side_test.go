package scenario

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func withAndWithoutHints(t *testing.T, test func(t *testing.T, config agent.Config)) {
	t.Helper()
	for name, config := range map[string]agent.Config{"hints": {Hints: true}, "shape": {}, "metadata": {NoIDHeaders: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

func TestSideCallsGetTheEditsAndChangeNoState(t *testing.T) {
	t.Parallel()
	withAndWithoutHints(t, func(t *testing.T, config agent.Config) {
		w := newWorld(t, inMode(pleat.ModeCompact), wide)
		c := foldedClient(w, config)
		ref, main := c.ref(), c.last()
		c.fold(pleat.Latest)
		w.settings = eager() // a main request would cut
		w.settings.Budget = 0
		thread := c.thread()
		head, err := w.store.Head(t.Context(), ref)
		require.NoError(t, err)

		for _, side := range sideCalls() {
			x := c.accepted(c.SideCall(t.Context(), side))
			assert.True(t, x.note.Side)
			assert.Equal(t, "C0 C1", x.whole())
			assert.GreaterOrEqual(t, x.Usage.CacheRead, main.Usage.Prompt())
		}
		count := c.accepted(c.Post(t.Context(), simulator.CountTokens, main.sent))
		assert.Equal(t, main.Usage.Prompt(), count.Usage.Input)
		assertUntouched(t, c.accepted(c.Title(t.Context(), task("A", 0))))

		after, err := w.store.Head(t.Context(), ref)
		require.NoError(t, err)
		assert.Equal(t, head, after)
		assert.Equal(t, thread.Summary, c.thread().Summary)
		assert.Equal(t, thread.Pending, c.thread().Pending)
		assert.Empty(t, c.ask("D").whole(), "the host's fold has waited for a main request")
	})
}

func TestASideCallThatWouldOverflowIsFittedForItselfAlone(t *testing.T) {
	t.Parallel()
	withAndWithoutHints(t, func(t *testing.T, config agent.Config) {
		c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(config)
		assertUntouched(t, c.turns("A B C", 9)...)
		x := c.accepted(c.SideCall(t.Context(), agent.Question+agent.Side(filler(14_000))))
		assert.True(t, x.note.Side)
		assert.NotEmpty(t, x.note.Fit)
		assertHides(t, x, output("A0"))
		assertRemembers(t, x, "A B C")
		assertUntouched(t, c.ask("D"))
	})
}

func TestTheClientsCompactionOpensANewEpoch(t *testing.T) {
	t.Parallel()
	withAndWithoutHints(t, func(t *testing.T, config agent.Config) {
		w := newWorld(t, inMode(pleat.ModeCompact), wide)
		c := foldedClient(w, config)
		ref := c.ref()
		summary := c.accepted(c.Compact(t.Context(), 3))
		assert.True(t, summary.note.Side)
		assert.Equal(t, "C0 C1", summary.whole())

		w.restart()
		xs := c.turns("D E", 2)
		assert.Equal(t, ref, c.ref())
		assert.Zero(t, xs[0].thoughts(), "the thinking carried over is stripped")
		assert.Equal(t, "C0 C1", xs[0].whole())
		assertSteady(t, xs[1:]...)
		assert.Equal(t, []string{"compacted", "compacted", "compacted", "whole", "whole", "live"}, c.states())

		var wrong *pleat.FieldError
		require.ErrorAs(t, w.engine.Pin(t.Context(), ref, 1), &wrong)
		assert.Contains(t, wrong.Reason, "compacted turn 1 away")
		c.fold(5)
		x := c.ask("F")
		assert.Equal(t, "E0 E1", x.whole())
		assert.Equal(t, 5, x.note.CutTurn)
		foldID := regexp.MustCompile(`Pleat fold \w+-\d+`)
		require.Regexp(t, foldID, x.Request.Text())
		assertHides(t, x, foldID.FindAllString(summary.Request.Text(), -1)...)

		c.compact("A second summary.", 0)
		c.ask("G")
		assert.Equal(t, 8, c.thread().Summary.Turns)
	})
}

func TestTheClientCompactsInsideATurn(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{})
	c.Prompt(task("D", 6))
	c.steps(4)
	c.w.sim.Queue(simulator.Say(simulator.Text("Task D is under way.")))
	c.accepted(c.Compact(t.Context(), 1))
	xs := c.finish()
	assert.Equal(t, "D3 D4 D5", c.last().whole())
	assertSteady(t, xs[1:]...)
}

func TestTheHistoryFromBeforeACompactionStillHasItsFolds(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, w *world) {
		c := foldedClient(w, agent.Config{})
		before := w.adopt(c.Clone())
		c.accepted(c.Compact(t.Context(), 3))
		assert.Zero(t, c.turns("D", 1)[0].thoughts())

		x := before.ask("E")
		assert.Equal(t, "C0 C1", x.whole())
		assert.Equal(t, []string{"folded", "folded", "whole", "live"}, before.states())

		x = c.ask("F")
		assert.NotEqualValues(t, "epoch", x.note.Edit)
		assert.Equal(t, 2, x.thoughts())
		assert.Equal(t, 6, c.thread().Summary.Turns)
	})
}

func messagesOf(t *testing.T, body []byte) []json.RawMessage {
	t.Helper()
	var request struct{ Messages []json.RawMessage }
	require.NoError(t, json.Unmarshal(body, &request))
	return request.Messages
}

func TestASignedCompactionBlockKeepsTheThinkingAfterIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	config := agent.Config{SessionID: "session", Markers: agent.NoMarkers, Header: http.Header{
		"Anthropic-Beta": {"context-management-2025-06-27,compact-2026-09-04"},
	}}
	c := foldedClient(w, config)
	summarized := c.Body()
	c.turns("D", 2)

	request := regexp.MustCompile(`"context_management":\{.*?\]\}`).ReplaceAll(summarized, []byte(`"compaction":{"type":"summarize"}`))
	w.sim.Queue(simulator.Say(simulator.Compaction("Tasks A to C are done.")))
	summary := c.accepted(c.Post(t.Context(), simulator.Messages, request))
	assert.Equal(t, "C0 C1", summary.whole())

	w.settings.Archive = false // or the next prompt would recall from before the compaction
	next := w.client(config)
	next.Raw(`{"role":"assistant","content":` + string(summary.Reply) + "}")
	for _, m := range messagesOf(t, c.Body())[len(messagesOf(t, summarized)):] {
		next.Raw(string(m))
	}
	next.Append("user", textBlock(task("E", 2)))
	x := next.finish()[0]
	assertUntouched(t, x)
	assert.Equal(t, 2, x.thoughts())
	assert.Equal(t, c.ref(), next.ref())
	assert.GreaterOrEqual(t, next.thread().Summary.FirstTurn, 3)

	next.fold(pleat.Latest)
	x = next.applied("F")
	assert.Empty(t, x.whole())
	assertCarries(t, x, strings.Trim(string(summary.Reply), "[]"))
	assertRemembers(t, x, "D E")
}

func TestAThresholdCompactionBlockStaysAndHidesWhatItReplaces(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
	c.turns("A B C", 9)
	c.Prompt("Carry on.")
	c.send(simulator.Compaction("Tasks A to C are done."), simulator.Text("Ready."))
	assertUntouched(t, c.turns("D E", 9)...)
	assert.InEpsilon(t, c.last().Usage.Prompt(), c.last().note.Estimate, 0.1)

	assert.NotEmpty(t, edits(c.turns("F G", 9)))
	assertSees(t, c.last(), "Tasks A to C are done.")
	assertHides(t, c.last(), output("D0"))
	assertRemembers(t, c.last(), "D E F")
}
