package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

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
		"a sliding window":                      {sliding, 1, 4},
		"a sliding window on an unnamed thread": {sliding, 0.7, 30},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play := func(mode pleat.Mode) []exchange {
				client := newWorld(t, inMode(mode), wide).client(agent.Config{NoIDHeaders: true, NoMetadata: true})
				if !strings.Contains(name, "unnamed") {
					client.Header = http.Header{threadID: {"one"}}
				}
				for i := range 30 {
					system, messages := c.request(i)
					client.w.sim.Queue(simulator.Say(simulator.Text("ok")))
					body := `{"model":"claude-opus-5-6","max_tokens":100,"system":` + quote(system) + `,"messages":[` + strings.Join(messages, ",") + `]}`
					client.accepted(client.Post(t.Context(), simulator.Messages, []byte(body)))
				}
				return client.log
			}
			auto, off := play(pleat.ModeAuto), play(pleat.ModeOff)
			t.Logf("%.3f of the bill, %d edits", bill(auto)/bill(off), len(edits(auto)))
			assert.LessOrEqual(t, bill(auto), c.share*bill(off))
			assert.LessOrEqual(t, len(edits(auto)), c.mostEdits)
		})
	}
}

func TestMarkersComeBackOnceTheCacheHitsAgain(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeAuto), wide), agent.Config{})
	marked := c.last().lifetimes()
	for i := range 5 {
		c.System = fmt.Sprint("It is ", i, " o'clock. ", filler(4000))
		c.StripThinking()
		c.ask("D")
	}
	assert.NotContains(t, c.last().lifetimes(), marked[0], "no hour is bought for what is never read")
	c.turns("E F G", 0)
	assert.Contains(t, c.last().lifetimes(), marked[0])
}
