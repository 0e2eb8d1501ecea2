package clients_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// The model's work: each turn has stepsPerTurn steps, which read a file apiece. It keeps no state,
// since the last prompt or call id says what comes next.

const stepsPerTurn = 4

var position = regexp.MustCompile(`Review part (\d+) of|^toolu_(\d+)_(\d+)_`)

func prompt(turn int) string {
	return fmt.Sprintf("Review part %d of the logs, and say what <failed> & why.", turn)
}
func finalReply(turn int) string  { return fmt.Sprintf("Part %d failed on a timeout.", turn) }
func fileName(turn, n int) string { return fmt.Sprintf("part-%d-%d.log", turn, n) }

func fileText(name string) string {
	var text strings.Builder
	for line := range 150 {
		fmt.Fprintf(&text, "%s line %d: worker %d took %d ms → ok\n", name, line, line%7, line*37%900)
	}
	return text.String()
}

// script plays the model, for a client whose files are in dir.
func script(dir string) func(*simulator.Request) simulator.Reply {
	return func(req *simulator.Request) simulator.Reply {
		turn, step := -1, 0
		for _, block := range req.LastUser().Content {
			if match := position.FindStringSubmatch(block.ID + block.Text); match != nil {
				turn, _ = strconv.Atoi(match[1] + match[2])
				step, _ = strconv.Atoi(match[3])
			}
		}
		switch {
		case turn < 0 || strings.Contains(req.LastUser().Text(), "TEXT ONLY"):
			return simulator.Say(simulator.Text("<summary>Several parts of the logs have been reviewed.</summary>"))
		case step == stepsPerTurn:
			return simulator.Say(simulator.Thinking("", 400), simulator.Text(finalReply(turn)))
		}
		id, path := fmt.Sprintf("toolu_%d_%d_%d", turn, step+1, req.Seq), dir+"/"+fileName(turn, step)
		if step%2 == 0 {
			return simulator.Say(simulator.Thinking("", 400), simulator.Text("I will read the next file."),
				simulator.ToolUse(id, "Read", map[string]string{"file_path": path}))
		}
		return simulator.Say(
			simulator.ToolUse(id+"a", "Bash", map[string]string{"command": "cat " + path}),
			simulator.ToolUse(id+"b", "Bash", map[string]string{"command": "head -n 2 " + path}))
	}
}

// wholeSteps counts the steps of a turn that a request holds with their tool calls and whole results.
func wholeSteps(req *simulator.Request, turn int) (steps int) {
	for _, result := range req.Blocks("tool_result") {
		text := simulator.Message{Content: []simulator.Block{result}}.Text()
		if strings.HasPrefix(result.ID, fmt.Sprintf("toolu_%d_", turn)) && strings.Count(text, "→ ok") >= 150 { // recall may add lines
			steps++
		}
	}
	return steps
}
