package rewrite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

// The tools through which the model works with folds. A client may put a prefix before each name.
const (
	ToolList      = "list_folds"
	ToolUnfold    = "unfold_section"
	ToolRefold    = "fold_section"
	ToolSummarize = "write_summary"
	ToolSearch    = "search_history"
)

// keptUnfolds is how many of the model's unfolds stay through a cut.
const keptUnfolds = 3

func isTool(name, tool string) bool {
	prefix, ok := strings.CutSuffix(name, tool)
	return ok && (prefix == "" || strings.HasSuffix(prefix, "_") || strings.HasSuffix(prefix, "."))
}

// IsFoldTool reports whether a tool is one of those above.
func IsFoldTool(name string) bool {
	return slices.ContainsFunc([]string{ToolList, ToolUnfold, ToolRefold, ToolSummarize, ToolSearch}, func(tool string) bool { return isTool(name, tool) })
}

// CanUnfold reports whether the request offers the model those tools.
func (h *History) CanUnfold() bool {
	for i := range h.Tools.Blocks {
		if isTool(h.Tools.Blocks[i].Name, ToolUnfold) {
			return true
		}
	}
	return false
}

// unfoldHint names the tools only to a model that has them.
func (d *decider) unfoldHint() string {
	if d.h.CanUnfold() {
		return " " + ToolUnfold + " returns the exact detail behind an id, and " + ToolSearch + " searches all of it."
	}
	return ""
}

// Unfolds returns, by fold id, the calls whose results show a fold that the model has neither
// refolded nor displaced, and the ids that it has refolded.
func (h *History) Unfolds() (open map[string][]uint64, refolded map[string]bool) {
	open, refolded = map[string][]uint64{}, map[string]bool{}
	var order []string
	for _, x := range h.exchanges(0, h.last(), selection{tools: IsFoldTool, noOutputs: true}) {
		id := CleanID(x.Field("foldid"))
		if x.Failed || !isTool(x.Name, ToolUnfold) && !isTool(x.Name, ToolRefold) {
			continue
		}
		order = slices.DeleteFunc(order, func(other string) bool { return other == id })
		if refolded[id] = isTool(x.Name, ToolRefold); refolded[id] {
			delete(open, id)
			continue
		}
		if open[id], order = append(open[id], x.use.Call), append(order, id); len(order) > keptUnfolds {
			delete(open, order[0])
			order = order[1:]
		}
	}
	return open, refolded
}

// CleanID returns a fold's or a thread's id as it may have been typed or pasted, in its own spelling.
func CleanID(id string) string {
	id = strings.ToLower(strings.Trim(id, " \t\r\n\ufeff\"'`[].,"))
	if marker := handoffMarker.FindStringSubmatch(id); marker != nil {
		return marker[1]
	}
	return strings.TrimSpace(strings.TrimPrefix(id, "fold "))
}

// Shelf is what a librarian is shown at a cut.
type Shelf struct {
	// Task is the user's latest prompt.
	Task  string
	Folds []*Fold
	// Unfinished holds, by fold number, the digests of the new folds that end without a reply.
	Unfinished map[int]string
}

// Verdict is a librarian's answer, by fold number. The zero value changes nothing.
type Verdict struct {
	Relevance map[int]float64
	Summaries map[int]string
}

// shelved is how many of the newest folds a librarian sees.
const shelved = 80

// tend does at a cut what waits for one: the model's unfolds, refolds and summaries, and the
// librarian's. fresh is the first step that the cut folded.
func (d *decider) tend(fresh int) {
	h, p := d.h, &d.next
	open, refolded := h.Unfolds()
	p.Kept = slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(open))...)))
	d.consult(fresh)
	for i, f := range p.Folds {
		if summary := cmp.Or(d.log.summaries[f.Number], f.Summary, d.verdict.Summaries[f.Number]); summary != f.Summary {
			p.Folds = slices.Clone(p.Folds)
			p.Folds[i] = d.rewritten(f, summary, f.Bare)
		}
	}
	d.opened = nil
	s := d.Settings
	room := s.UnfoldTokens
	if d.Window > 0 {
		room = min(room, int(s.UnfoldShare*float64(d.Window)))
	}
	if soft, _ := d.limits(); soft > 0 {
		d.laid = nil
		room = min(room, int(crowded*float64(soft))-d.size())
	}
	relevance := d.verdict.Relevance
	for _, f := range slices.SortedStableFunc(slices.Values(p.Folds), func(a, b *Fold) int { return cmp.Compare(relevance[b.Number], relevance[a.Number]) }) {
		score, scored := relevance[f.Number]
		size := d.scale(f.Tokens)
		if scored && score >= s.UnfoldScore && len(d.opened) < s.UnfoldMax && size <= room && !refolded[f.ID] && open[f.ID] == nil && !h.pinned(p, f.From) {
			d.opened, room = append(d.opened, f), room-size
		}
	}
	p.Opened = nil
	for _, f := range d.opened {
		p.Opened = append(p.Opened, f.Number)
	}
}

// consult asks the librarian, once a request.
func (d *decider) consult(fresh int) {
	if d.Librarian == nil || !d.Settings.Librarian || d.Side || d.consulted {
		return
	}
	// A prompt that is still crowded has no room for an unfold, and its cut may yet be given up.
	d.laid = nil
	if soft, _ := d.limits(); soft > 0 && float64(d.size()) > crowded*float64(soft) {
		return
	}
	folds := d.next.Folds
	shelf := Shelf{Task: d.h.LastPrompt(), Folds: folds[max(0, len(folds)-shelved):], Unfinished: map[int]string{}}
	for _, f := range shelf.Folds {
		if f.From >= fresh && d.h.steps[f.To-1].calls > 0 {
			shelf.Unfinished[f.Number] = f.Digest.String()
		}
	}
	d.verdict, d.consulted = d.Librarian(shelf), true
	maps.DeleteFunc(d.verdict.Summaries, func(number int, _ string) bool { _, asked := shelf.Unfinished[number]; return !asked })
}

// About says in a line what a fold holds.
func (f *Fold) About() string { return digest.OneLine(cmp.Or(f.Summary, f.Gist), 300) }

// Folds returns every fold of the thread in its newest form, by number.
func (l *Log) Folds() []*Fold {
	newest := map[int]*Fold{}
	for _, id := range l.edits {
		for _, f := range l.edit(id).Folds {
			newest[f.Number] = f
		}
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b *Fold) int { return a.Number - b.Number })
}

// Newest returns the plan of the newest edit; the zero Plan if there is none.
func (l *Log) Newest() *Plan {
	if len(l.edits) == 0 {
		return &Plan{}
	}
	return l.planOf(l.edits[len(l.edits)-1])
}

// Summary returns the summary written for a fold, even if no cut has applied it yet.
func (l *Log) Summary(f *Fold) string { return cmp.Or(l.summaries[f.Number], f.Summary) }

// Relevance returns the librarian's last scores, by fold number.
func (l *Log) Relevance() map[int]float64 {
	for _, id := range slices.Backward(l.edits) {
		if e := l.edit(id); e.Relevance != nil {
			return e.Relevance
		}
	}
	return nil
}

// Delegates reports whether the history calls a tool by which Claude Code starts a subagent.
func (h *History) Delegates() (found bool) {
	h.blocks(0, len(h.Messages), func(_ int, b *messages.Block) {
		found = found || b.Kind == messages.ToolUse && messages.StartsAgent(b.Name)
	})
	return found
}

// Delegations returns the prompts with which the history started subagents.
func (h *History) Delegations() (prompts []string) {
	for _, x := range h.exchanges(0, h.last(), selection{tools: messages.StartsAgent, noOutputs: true}) {
		if prompt := strings.TrimSpace(x.Field("prompt")); prompt != "" {
			prompts = append(prompts, prompt)
		}
	}
	return prompts
}
