package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

func markdownIndex(thread string, entries []entry) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Thread %s\n\nTo continue it, type %s in a prompt.\n\n", span(thread), span(rewrite.Marker(thread)))
	for _, e := range entries {
		fmt.Fprintf(&b, "- [%s](%s)", e.title, e.file)
		if e.prompt != "" {
			b.WriteString(": " + span(e.prompt))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func markdownPage(thread string, turns []engine.TranscriptTurn) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Thread %s\n", span(thread))
	for _, turn := range turns {
		fmt.Fprintf(&b, "\n## Turn %d (%s)\n", turn.Number, span(turn.ID))
		for _, line := range turn.Lines {
			b.WriteString("\n### " + string(line.Speaker))
			if line.Tool != "" {
				b.WriteString(" " + span(line.Tool))
			}
			if line.Failed {
				b.WriteString(" (failed)")
			}
			fence := ticks("```", line.Text)
			fmt.Fprintf(&b, "\n\n%stext\n%s\n%s\n", fence, line.Text, fence)
		}
	}
	return b.String()
}

// ticks lengthens a run of backticks until text holds none as long.
func ticks(run, text string) string {
	for strings.Contains(text, run) {
		run += run
	}
	return run
}

// span returns text as inline code, on one line.
func span(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	run := ticks("`", text)
	if len(run) > 1 || text == "" {
		text = " " + text + " "
	}
	return run + text + run
}
