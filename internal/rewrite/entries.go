package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

// Speaker is who a line of a transcript is from.
type Speaker string

// The speakers.
const (
	SpeakerUser      Speaker = "user"
	SpeakerClient    Speaker = "client" // system messages, reminders and background reports
	SpeakerAssistant Speaker = "assistant"
	SpeakerCall      Speaker = "call"
	SpeakerResult    Speaker = "result"
)

// Line is one block of a conversation, as text.
type Line struct {
	Speaker Speaker
	// Tool names the tool of a call or a result. A call's Text is its input, one member after another.
	Tool   string
	Text   string
	Failed bool
}

// Turns returns the number of turns.
func (h *History) Turns() int { return len(h.turns) }

// Turn returns the steps [from,to) of a turn, counted from the history's first. The last turn
// includes the step that is being asked for.
func (h *History) Turn(turn int) (from, to int) {
	if to = h.turnEnd(turn); turn == len(h.turns)-1 {
		to++
	}
	return h.turns[turn], to
}

// Lines returns the steps [from,to), each with its lead and its results. Thinking is left out.
func (h *History) Lines(from, to int) (lines []Line) {
	tools := map[uint64]string{}
	to = min(to, len(h.steps))
	end := h.steps[min(to, h.last())].start
	h.blocks(h.steps[from].gap, end, func(message int, b *messages.Block) {
		var line Line
		role := h.Messages[message].Role
		isResult := b.Kind == messages.ToolResult || b.Kind == messages.ServerResult
		switch {
		case isResult && message < h.steps[from].start, !isResult && to < len(h.steps) && message >= h.steps[to].gap:
			return // of the step before, or of the one after
		case isResult:
			line = Line{SpeakerResult, tools[b.Call], h.Text(message, b), b.Has(messages.Failed)}
			for _, a := range b.Asides {
				line.Text += "\n" + a.Text.String()
			}
		case b.Kind == messages.ToolUse || b.Kind == messages.ServerUse:
			var input []string
			for _, f := range h.Input(message, b) {
				input = append(input, f.Key+": "+f.Value)
			}
			tools[b.Call], line = b.Name, Line{Speaker: SpeakerCall, Tool: b.Name, Text: strings.Join(input, "\n")}
		case b.Kind == messages.Media:
			line = Line{Speaker: SpeakerClient, Text: "[an image or a document]"}
		case !b.Kind.IsText() || b.Has(messages.Passing):
			return
		case role == messages.Assistant:
			line = Line{Speaker: SpeakerAssistant, Text: h.Text(message, b)}
		case role == messages.User && typed(b):
			line = Line{Speaker: SpeakerUser, Text: messages.Typed(h.Text(message, b))}
		default:
			line = Line{Speaker: SpeakerClient, Text: h.Text(message, b)}
		}
		lines = append(lines, line)
	})
	return lines
}

// typed reports whether a block of a user message is something that the user typed.
func typed(b *messages.Block) bool {
	return b.Kind == messages.Words && !b.Has(messages.Echo|messages.Summary) || b.Kind == messages.MidWork
}

// Detail returns the steps [from,to) exactly, for the model to read.
func (h *History) Detail(from, to int) string {
	var out strings.Builder
	for _, l := range h.Lines(from, to) {
		heading := strings.TrimSpace(string(l.Speaker) + " " + l.Tool)
		if l.Failed {
			heading += " (failed)"
		}
		fmt.Fprintf(&out, "--- %s\n%s\n", heading, l.Text)
	}
	return out.String()
}

// said returns what the user typed before step k; empty if nothing.
func (h *History) said(k int) string {
	var texts []string
	if s := &h.steps[k]; s.typed {
		h.blocks(s.gap, s.start, func(message int, b *messages.Block) {
			if h.Messages[message].Role == messages.User && typed(b) {
				texts = append(texts, messages.Typed(h.Text(message, b)))
			}
		})
	}
	return strings.Join(texts, "\n")
}

// midWork returns the user's messages that the client put inside a result, in the client's wording.
func midWork(result *messages.Block) string {
	var texts []string
	for _, a := range result.Asides {
		if a.Spoken {
			texts = append(texts, a.Text.String())
		}
	}
	return strings.Join(texts, "\n")
}

// narration returns what the model wrote in step k.
func (h *History) narration(k int) string {
	var texts []string
	h.blocks(h.steps[k].start, h.steps[k].end, func(message int, b *messages.Block) {
		if b.Kind == messages.Words {
			texts = append(texts, h.Text(message, b))
		}
	})
	return strings.Join(texts, "\n")
}

// reply returns the text of step k if that is a final reply.
func (h *History) reply(k int) string {
	if h.steps[k].calls > 0 {
		return ""
	}
	return h.narration(k)
}

// LastPrompt returns the last thing that the user typed.
func (h *History) LastPrompt() string {
	for k := h.last(); k >= 0; k-- {
		if said := h.said(k); said != "" {
			return said
		}
	}
	return ""
}

// gist says in a line what the steps [from,to) of one turn were for, and how they ended: with the
// model's last words, or else its last call.
func (h *History) gist(from, to int) string {
	const part = 120
	gist := digest.OneLine(h.said(h.turns[h.steps[from].turn]), part)
	to = min(to, h.last())
	for k := to - 1; k >= from; k-- {
		if words := h.narration(k); words != "" {
			return gist + " => " + digest.OneLine(words, part)
		}
	}
	if calls := h.exchanges(max(from, to-1), to, selection{noOutputs: true}); len(calls) > 0 {
		last := &calls[len(calls)-1]
		gist += " => " + digest.OneLine(last.Name+": "+last.Subject(), part)
	}
	return gist
}

// LastUnit returns the last unit of a compaction call that has a step, without the client's instruction.
func (h *History) LastUnit() (unit []byte) {
	last := h.last()
	for i := h.steps[last-1].start; i < len(h.Messages); i++ {
		raw, blocks := h.Raw(i), h.Messages[i].Blocks
		switch j := slices.IndexFunc(blocks, func(b messages.Block) bool { return b.Kind == messages.Side }); {
		case j < 0 || i < h.steps[last].gap:
			unit = append(append(unit, ','), raw...)
		case j > 0:
			unit = append(append(append(unit, ','), raw[:blocks[j-1].End]...), raw[blocks[j].End:]...)
		}
	}
	return unit
}
