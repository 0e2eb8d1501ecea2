package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// Many programs send requests that look like a conversation, though none extends the one before.

func message(role string, blocks ...string) string {
	return `{"role":"` + role + `","content":[` + strings.Join(blocks, ",") + `]}`
}

// chat returns n questions with their answers.
func chat(n int) (messages []string) {
	for i := range n {
		messages = append(messages,
			message("user", textBlock(fmt.Sprint("question ", i, filler(1500)))), message("assistant", textBlock(fmt.Sprint("answer ", i, filler(500)))))
	}
	return messages
}

// toolLoop returns a prompt and n steps, with extra blocks after the last result.
func toolLoop(n int, extra ...string) []string {
	messages := []string{message("user", textBlock("Do the work."))}
	for i := range n {
		results := []string{fmt.Sprintf(`{"type":"tool_result","tool_use_id":"toolu_%d","content":%s}`, i, quote(output(fmt.Sprint("W", i))+filler(2000)))}
		if i == n-1 {
			results = append(results, extra...)
		}
		call := fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{"command":"W%d"}}`, i, i)
		messages = append(messages, message("assistant", call), message("user", results...))
	}
	return messages
}

// playRequests sends n requests of a client that sets no markers but those in its system blocks.
func playRequests(t *testing.T, mode pleat.Mode, named bool, n int, request func(i int) (system string, messages []string)) []exchange {
	t.Helper()
	c := newWorld(t, inMode(mode), wide).client(agent.Config{NoIDHeaders: true, NoMetadata: true})
	if named {
		c.Header = http.Header{threadID: {"one"}}
	}
	for i := range n {
		system, messages := request(i)
		if !strings.HasPrefix(system, "[") {
			system = quote(system)
		}
		c.w.sim.Queue(simulator.Say(simulator.Text("ok")))
		body := `{"model":"claude-opus-5-6","max_tokens":100,"system":` + system + `,"messages":[` + strings.Join(messages, ",") + `]}`
		c.accepted(c.Post(t.Context(), simulator.Messages, []byte(body)))
	}
	return c.log
}

func TestAutoCostsNoMoreWhereTheCacheCannotHit(t *testing.T) {
	t.Parallel()
	clock := func(i int) string { return fmt.Sprintf("It is 09:%02d.\n%s", i, filler(4000)) }
	sliding := func(i int) (string, []string) {
		loop := toolLoop(i + 24)
		return "Work.", append(loop[:1], loop[len(loop)-48:]...)
	}
	for name, c := range map[string]struct {
		request   func(i int) (system string, messages []string)
		share     float64
		mostEdits int
	}{
		"examples and a question": {func(i int) (string, []string) {
			return "Classify.", append(chat(4), message("user", textBlock(fmt.Sprint("item ", i))))
		}, 1, 0},
		"context in the last message only": {func(i int) (string, []string) {
			return "Answer.", append(chat(i), message("user", textBlock(fmt.Sprint("Retrieved: ", filler(500), "question ", i))))
		}, 1, 0},
		"a clock in the system prompt": {func(i int) (string, []string) { return clock(i), chat(i + 1)[:2*i+1] }, 1.03, 2},
		"a clock and tool work":        {func(i int) (string, []string) { return clock(i), toolLoop(i) }, 0.6, 15},
		"a status after the last result only": {func(i int) (string, []string) {
			return "Work.", toolLoop(i, textBlock(fmt.Sprint("Status ", i)))
		}, 0.7, 15},
		"a status that recalls": {func(i int) (string, []string) {
			loop := toolLoop(i, textBlock(fmt.Sprintf("Status %d: zebra%d manifest sealed", i, i/3+1)))
			for k := range loop {
				loop[k] = strings.Replace(loop[k], "end W", fmt.Sprintf(`\nthe zebra%d manifest was sealed\nend W`, k/2), 1)
			}
			return "Work.", loop
		}, 0.7, 30},
		"a clock after a marked block": {func(i int) (string, []string) {
			return `[{"type":"text","text":` + quote(filler(20000)) + `,"cache_control":{"type":"ephemeral"}},` + textBlock(clock(i)[:12]) + "]", chat(i + 1)[:2*i+1]
		}, 1.06, 2},
		"a sliding window":                      {sliding, 1, 4},
		"a sliding window on an unnamed thread": {sliding, 0.7, 30},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			named := !strings.Contains(name, "unnamed")
			auto, off := playRequests(t, pleat.ModeAuto, named, 30, c.request), playRequests(t, pleat.ModeOff, named, 30, c.request)
			t.Logf("%.3f of the bill, %d edits", bill(auto)/bill(off), len(edits(auto)))
			assert.LessOrEqual(t, bill(auto), c.share*bill(off))
			assert.LessOrEqual(t, len(edits(auto)), c.mostEdits)
		})
	}
}

func TestMarkersAreTriedAgainAfterMissesThatPass(t *testing.T) {
	t.Parallel()
	xs := playRequests(t, pleat.ModeAuto, true, 45, func(i int) (string, []string) {
		return fmt.Sprint("Phase ", min(max(i-4, 0), 3), filler(4000)), chat(i + 1)[:2*i+1]
	})
	assert.Empty(t, xs[10].lifetimes())
	assert.Equal(t, xs[43].Usage.Prompt(), xs[44].Usage.CacheRead)
}

func TestQuestionsToAnotherModelAreNoMisses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := foldedClient(w, agent.Config{Hints: true})
	for range 5 {
		for range 3 {
			w.pause(2 * time.Minute)
			c.tell("Hm." + filler(1500))
		}
		c.SwitchModel("claude-fable-5-2")
		assert.Contains(t, c.tell("Hm?").lifetimes(), time.Hour)
		c.SwitchModel(currentModel)
	}
}

func TestAUsersRewindsAreNotLostEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := w.client(agent.Config{Hints: true})
	c.outputs["Z0"] = bury(secretLine)
	c.turns("Z", 1)
	c.heavy("A", 8)
	for i := range 6 {
		w.pause(10 * time.Minute)
		again := w.adopt(c.Clone())
		x := c.tell(fmt.Sprint(walrus, " Try ", i))
		assert.Positive(t, x.note.Folded, "try %d", i)
		assert.Positive(t, x.note.Recalled, "try %d", i)
		c = again
	}
}
