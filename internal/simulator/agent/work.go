package agent

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// Work makes up a coding agent's work: prompts for the user, replies for the
// simulator (Script) and output for the tools (Run).
//
//	work := agent.Work{Seed: 1}
//	sim := simulator.New(simulator.Config{Script: work.Script})
//	a := agent.New(agent.Config{Transport: sim, Token: "key"})
//	responses, err := a.Turn(ctx, work.Prompt(0, 5), work.Run)
//
// It keeps no state: a prompt says how many steps it takes and each call's id how
// many are left. One value therefore serves any number of conversations at once,
// and the work is the same whatever a gateway does to the older history.
type Work struct {
	Seed uint64
	// ResultBytes is the mean size of what Read, Bash and Grep return. Zero means 2000.
	ResultBytes int
}

var (
	stepsInPrompt = regexp.MustCompile(`\((\d+) steps\)`)
	callID        = regexp.MustCompile(`^toolu_([0-9a-f]{8})_(\d+)_`)
)

func (w Work) dice(topic ...any) dice {
	return dice{rand.New(rand.NewPCG(w.Seed, xxh3.HashString(fmt.Sprintln(topic...))))}
}

// Prompt returns a turn's prompt, which Script answers with that many steps of
// tool calls and then a final reply. So it does any prompt that holds "(N steps)".
func (w Work) Prompt(turn, steps int) string {
	d := w.dice("prompt", turn)
	return fmt.Sprintf("Task %d: %s in %s %s. Find the cause and fix it. (%d steps)", turn, d.function(), d.path(), d.symptom(), steps)
}

// Script is a simulator script. It answers what is neither a prompt with a number
// of steps nor the result of one of its calls with a final reply.
func (w Work) Script(req *simulator.Request) simulator.Reply {
	task, left := progress(req.LastUser())
	d := w.dice(task, left)
	var parts []simulator.Part
	if d.IntN(3) == 0 {
		parts = append(parts, simulator.Thinking("", 300+d.IntN(1500)))
	}
	if left == 0 {
		return simulator.Say(append(parts, simulator.Text(d.finalReply()))...)
	}
	if d.IntN(2) == 0 {
		parts = append(parts, simulator.Text(fmt.Sprintf("Next I will check how %s uses the %s.", d.function(), d.noun())))
	}
	for i := range 1 + d.IntN(5)/4 {
		name, input := d.call()
		parts = append(parts, simulator.ToolUse(fmt.Sprintf("toolu_%s_%d_%d_%d", task, left-1, req.Seq, i), name, input))
	}
	return simulator.Say(parts...)
}

// progress reads from the last user message which task is running and how many
// steps it has left. The last block that tells decides.
func progress(m simulator.Message) (task string, left int) {
	for i := range m.Content {
		b := &m.Content[i]
		if match := callID.FindStringSubmatch(b.ID); match != nil {
			task = match[1]
			left, _ = strconv.Atoi(match[2])
		} else if match := stepsInPrompt.FindStringSubmatch(b.Text); match != nil {
			task = fmt.Sprintf("%08x", xxh3.HashString(b.Text)>>32)
			left, _ = strconv.Atoi(match[1])
		} else if b.Text == string(compaction) || strings.HasPrefix(b.Text, "[Request interrupted") {
			left = 0
		}
	}
	return task, left
}

// Run returns the output of a call. The same tool and input give the same output.
func (w Work) Run(call ToolCall) Result {
	var input toolInput
	if err := json.Unmarshal(call.Input, &input); err != nil {
		return Result{ID: call.ID, Text: "The input is not valid: " + err.Error(), IsError: true}
	}
	if call.Name == "Edit" {
		return Result{ID: call.ID, Text: "Updated " + input.FilePath + "."}
	}
	d := w.dice(call.Name, input)
	mean := cmp.Or(max(w.ResultBytes, 0), 2000)
	size := mean/2 + d.IntN(mean+1)
	var out strings.Builder
	for n := 1; out.Len() <= size; n++ {
		switch call.Name {
		case "Read":
			fmt.Fprintf(&out, "%d\t%s\n", n, d.code(n))
		case "Grep":
			fmt.Fprintf(&out, "%s:%d:\t%s := %s(ctx)\n", d.path(), 1+d.IntN(400), d.noun(), input.Pattern)
		default:
			out.WriteString(d.testLine() + "\n")
		}
	}
	return Result{ID: call.ID, Text: out.String()}
}
