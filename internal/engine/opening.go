package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// PromptOf returns the start of the first thing that the user typed in lines, on one line.
func PromptOf(lines []rewrite.Line) string {
	const longest = 80
	i := slices.IndexFunc(lines, func(l rewrite.Line) bool { return l.Speaker == rewrite.SpeakerUser })
	if i < 0 {
		return ""
	}
	var start []rune
	for word := range strings.FieldsSeq(lines[i].Text) {
		if start = append(start, []rune(" "+word)...); len(start) > 1+longest {
			return string(start[1:longest]) + "…"
		}
	}
	return strings.TrimSpace(string(start))
}

// FirstPrompt returns the start of a thread's first prompt, or "" if the archive lacks it.
// It reads only the thread's opening.
func (e *Engine) FirstPrompt(ctx context.Context, ref Ref) (string, error) {
	if e.Archive == nil {
		return "", nil
	}
	units, err := e.Archive.Units(ctx, ref, 0, 0)
	if err != nil {
		return "", err
	}
	// Each epoch has an opening. All but the first begin with the client's summary.
	later := ""
	for _, u := range slices.SortedFunc(slices.Values(units), func(a, b Unit) int { return cmp.Compare(a.Key, b.Key) }) {
		request, err := messages.Parse(slices.Concat([]byte(`{"messages":[`), u.Data[min(1, len(u.Data)):], []byte("]}")), messages.Shape{})
		if err != nil {
			continue
		}
		history := rewrite.Read(request)
		if history.Turns() == 0 {
			continue
		}
		prompt, summarized := PromptOf(history.Lines(history.Turn(0))), false
		for _, m := range history.Messages {
			for i := range m.Blocks {
				summarized = summarized || m.Blocks[i].Has(messages.Summary)
			}
		}
		if prompt != "" && !summarized {
			return prompt, nil
		}
		later = cmp.Or(later, prompt)
	}
	return later, nil
}
