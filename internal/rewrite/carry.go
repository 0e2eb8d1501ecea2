package rewrite

import (
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

var (
	// workingSetTokens bounds the recent file text that a cut carries over.
	workingSetTokens = 5000
	// nameBytes bounds the list of identifiers.
	nameBytes = 3000
	// recentSteps is how far back both look.
	recentSteps = 80
)

// carryOver adds what the agent is likely to need of the folded steps: its open tasks, the text of
// the files that it is working on, and names. That lies after the folded prefix, so each cut can
// replace it without disturbing the prefix.
func (d *decider) carryOver() {
	h, p := d.h, &d.next
	var sections []string
	section := func(title, text string) {
		if text != "" {
			sections = append(sections, "# "+title+"\n"+text)
		}
	}
	section("Your open tasks", h.openTasks(p.Cut))
	// Near the limit, room counts for more than a file that can be read again.
	share := 1.0
	if soft, _ := d.limits(); soft > 0 {
		share = min(1, float64(soft)/100_000)
	}
	var calls []digest.Call
	folded := 0
	for _, x := range h.exchanges(max(p.Omit, p.Cut-recentSteps), h.last(), nil) {
		if calls = append(calls, x.Call); x.step < p.Cut {
			folded = len(calls)
		}
	}
	files := digest.WorkingSet(calls, folded, int(share*2.5*float64(workingSetTokens)))
	section("Parts of files as you last saw or wrote them", files)
	inView := func(yield func(string) bool) {
		if yield(files) {
			d.layout().texts(yield)
		}
	}
	section("Other names that came up", digest.Names(calls[:folded], inView, int(share*float64(nameBytes))))
	if len(sections) > 0 {
		p.Inserts = []*Insert{h.insertFrom(p.Cut, h.last(), "Pleat: carried over from the folded steps.", strings.Join(sections, "\n"))}
		d.laid = nil
	}
}

// openTasks returns the agent's task list as it stood before step k.
func (h *History) openTasks(k int) string {
	var tasks digest.Tasks
	for _, x := range h.exchanges(0, k, func(use *messages.Block) bool { return digest.IsTaskTool(use.Name) }) {
		if !x.Failed {
			tasks.Apply(x.Name, h.RawInput(x.useAt, x.use), x.Output)
		}
	}
	return tasks.Open()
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
