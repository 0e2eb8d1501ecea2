package scenario

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// The work is regular, so that a test can name any piece of it: step 2 of task A runs the command
// "A2", which prints about a thousand tokens.

var (
	taskPattern = regexp.MustCompile(`Do task (\w+) in (\d+) steps\.`)
	callPattern = regexp.MustCompile(`^toolu_([A-Za-z]+)_(\d+)_(\d+)_`)
	stepPattern = regexp.MustCompile(`(?m)^begin (\w+)$`)
)

func task(name string, steps int) string { return fmt.Sprintf("Do task %s in %d steps.", name, steps) }

func reply(name string) string { return "Task " + name + " is done." }

func thought() simulator.Part { return simulator.Thinking("", 120) }

// script thinks before the first of every three steps, and before the final reply.
func script(r *simulator.Request) simulator.Reply {
	name, step, steps := "other", 0, 0
	for _, b := range r.LastUser().Content {
		if m := callPattern.FindStringSubmatch(b.ID); m != nil {
			name, step, steps = m[1], number(m[2])+1, number(m[3])
		} else if m := taskPattern.FindStringSubmatch(b.Text); m != nil {
			name, step, steps = m[1], 0, number(m[2])
		}
	}
	if step == steps {
		return simulator.Say(thought(), simulator.Text(reply(name)))
	}
	command := name + strconv.Itoa(step)
	parts := []simulator.Part{
		thought(), simulator.Text("Next I run " + command + "."),
		simulator.ToolUse(fmt.Sprintf("toolu_%s_%d_%d_%d", name, step, steps, r.Seq), "Bash", `{"command":"`+command+`"}`),
	}
	if step%3 != 0 {
		parts = parts[1:]
	}
	return simulator.Say(parts...)
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns match only digits
	return n
}

// filler is text of about so many tokens.
func filler(tokens int) string { return strings.Repeat("and so it goes on, okay\n", tokens/10) }

// failure is the one line of a command's output that is worth quoting.
func failure(command string) string { return "error: checksum of " + command + ".tar is 7f3a91" }

func output(command string) string {
	return "begin " + command + "\n" + filler(500) + failure(command) + "\n" + filler(480) + "end " + command
}

func (c *client) tool(call agent.ToolCall) agent.Result {
	var input struct{ Command string }
	assert.NoError(c.w.t, json.Unmarshal(call.Input, &input))
	if text, ok := c.outputs[input.Command]; ok {
		return agent.Result{Text: text}
	}
	return agent.Result{Text: output(input.Command)}
}

// whole lists, in order, the commands whose output the model sees in full.
func (x exchange) whole() string {
	var commands []string
	text := x.Request.Text()
	for _, m := range stepPattern.FindAllStringSubmatchIndex(text, -1) {
		if command := text[m[2]:m[3]]; strings.HasPrefix(text[m[0]:], output(command)) {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " ")
}

func (x exchange) thoughts() int { return len(x.Request.Blocks("thinking")) }

// assertRemembers checks that the model sees the prompts and final replies of tasks.
func assertRemembers(t *testing.T, x exchange, names string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		assertSees(t, x, "Do task "+name+" in ", reply(name))
	}
}

// assertDropped checks that the prompts and final replies of tasks are gone, though a recall may quote them.
func assertDropped(t *testing.T, x exchange, names string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		for _, b := range x.Request.Blocks("text") {
			assert.False(t, strings.HasPrefix(b.Text, "Do task "+name+" in ") || b.Text == reply(name), "call %d holds task %s", x.Seq, name)
		}
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

func textBlock(text string) string { return `{"type":"text","text":` + quote(text) + "}" }

// use has the model call a tool, and gives it the result.
func (c *client) use(id, name, input string, result agent.Result) exchange {
	c.w.t.Helper()
	x := c.send(thought(), simulator.ToolUse(id, name, input))
	result.ID = id
	c.Results(result)
	return x
}

// foldedClient returns a client whose turns A and B are folded, and whose turn C is whole.
func foldedClient(w *world, config agent.Config) *client {
	w.t.Helper()
	c := w.client(config)
	c.turns("A B", 2)
	c.fold(pleat.Latest)
	c.turns("C", 2)
	assert.Equal(w.t, "C0 C1", c.last().whole())
	return c
}
