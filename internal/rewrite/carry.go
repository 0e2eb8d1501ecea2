package rewrite

import (
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/parallel"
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

// carry is what the agent is likely to need of the folded steps.
type carry struct {
	tasks, files string
	names        *digest.Names
	// share scales the budgets: near the limit, room counts for more than a file that can be read again.
	share float64
}

// gather finds what to carry over a cut before step cut, looking no further back than step from.
func (h *History) gather(from, cut, limit int) carry {
	c := carry{tasks: h.openTasks(cut), share: 1}
	if limit > 0 {
		c.share = min(1, float64(limit)/100_000)
	}
	recent := h.recent(max(from, cut-recentSteps), cut, c.tasks)
	parallel.Do(func() { c.files = recent.WorkingSet(int(c.share * fileBytes)) }, func() { c.names = recent.Names() })
	return c
}

// carryOver adds the agent's open tasks, the text of the files that it is working on, and names.
// They lie after the folded prefix, so each cut can replace them without disturbing the prefix.
func (d *decider) carryOver(c carry) {
	h, p := d.h, &d.next
	var sections []string
	section := func(title, text string) {
		if text != "" {
			sections = append(sections, "# "+title+"\n"+text)
		}
	}
	section("Your open tasks", c.tasks)
	section("Parts of files as you last saw or wrote them", c.files)
	c.names.Omit(c.files)
	for _, f := range d.opened {
		detail := h.Detail(f.From, f.To)
		section("Fold "+f.ID+", unfolded because it bears on the task", detail)
		c.names.Omit(detail)
	}
	for text := range d.layout().texts {
		c.names.Omit(text)
	}
	section("Other names that came up", c.names.List(int(c.share*nameBytes)))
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
	for k := from + 1; k <= to && !h.Clears; k++ {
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
