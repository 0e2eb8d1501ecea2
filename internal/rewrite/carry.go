package rewrite

import (
	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

// carryOver returns what the agent still needs of the folded steps. It lies after the folded
// prefix, so each cut can replace it without disturbing that.
func (d *decider) carryOver() []*Insert {
	h, cut := d.h, d.next.Cut
	var tasks digest.Tasks
	for _, x := range h.exchanges(0, cut, func(use *messages.Block) bool { return digest.IsTaskTool(use.Name) }) {
		if !x.Failed {
			tasks.Apply(x.Name, h.RawInput(x.useAt, x.use), x.Output)
		}
	}
	open := tasks.Open()
	if open == "" {
		return nil
	}
	return []*Insert{h.insertFrom(cut, h.last(), "Pleat: your open tasks, as they stood at the end of the folded steps.", open)}
}

// insertFrom puts text into the first result after the steps [from,to) that can take it. Failing
// that it goes, fenced, before step from.
func (h *History) insertFrom(from, to int, label, text string) *Insert {
	for k := from + 1; k <= to; k++ {
		var carrier uint64
		h.blocks(h.steps[k].gap, h.steps[k].start, func(_ int, b *messages.Block) {
			if b.Kind == messages.ToolResult && !b.Has(messages.Sealed|keptResult) {
				carrier = b.Call
			}
		})
		if carrier != 0 && !h.steps[k].inside {
			return &Insert{Step: k, Carrier: carrier, Text: messages.Quote("[" + label + " It is not part of this call's result.]\n" + text)}
		}
	}
	return &Insert{Step: from, Text: messages.Quote(digest.Fence(label, text))}
}
