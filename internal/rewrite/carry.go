package rewrite

import (
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

const (
	// fileBytes bounds the recent file text that a cut carries over.
	fileBytes = 30_000
	// nameBytes bounds the list of identifiers.
	nameBytes = 8000
	// recentSteps is how far back both look.
	recentSteps = 150
	// talkBytes bounds each prompt or reply that steers them.
	talkBytes = 16 << 10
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
	tasks := h.openTasks(p.Cut)
	section("Your open tasks", tasks)
	// Near the limit, room counts for more than a file that can be read again.
	share := 1.0
	if soft, _ := d.limits(); soft > 0 {
		share = min(1, float64(soft)/100_000)
	}
	recent := h.recent(max(p.Omit, p.Cut-recentSteps), p.Cut, tasks)
	files := recent.WorkingSet(int(share * fileBytes))
	section("Parts of files as you last saw or wrote them", files)
	for _, f := range d.opened {
		detail := h.Detail(f.From, f.To)
		section("Fold "+f.ID+", unfolded because it bears on the task", detail)
		files += detail
	}
	inView := func(yield func(string) bool) {
		if yield(files) {
			d.layout().texts(yield)
		}
	}
	section("Other names that came up", recent.Names(inView, int(share*nameBytes)))
	if len(sections) > 0 {
		p.Inserts = []*Insert{h.insertFrom(p.Cut, h.last(), "Pleat: carried over from the folded steps.", strings.Join(sections, "\n"))}
		d.laid = nil
	}
}

// recent returns the work from step from on, for a cut before step cut.
func (h *History) recent(from, cut int, tasks string) *digest.Recent {
	r := &digest.Recent{Talk: tasks}
	for _, x := range h.exchanges(from, h.last(), selection{}) {
		if r.Calls = append(r.Calls, x.Call); x.step < cut {
			r.Folded = len(r.Calls)
		}
	}
	// The running turn's prompt, and the reply that it answers.
	k := h.turns[len(h.turns)-1]
	h.blocks(h.steps[max(k-1, 0)].gap, h.steps[k].start, func(message int, b *messages.Block) {
		if h.Messages[message].Role != messages.System && (b.Kind == messages.Words || b.Kind == messages.Notice) {
			r.Talk += "\n" + digest.Clip(h.Text(message, b), talkBytes)
		}
	})
	return r
}

// openTasks returns the agent's task list as it stood before step k.
func (h *History) openTasks(k int) string {
	var tasks digest.Tasks
	for _, x := range h.exchanges(0, k, selection{tools: digest.IsTaskTool}) {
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
