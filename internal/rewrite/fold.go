package rewrite

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

const (
	// A digest may spend evidenceRate bytes for each token folded, within these bounds.
	evidenceRate = 0.03
	minEvidence  = 300
	maxEvidence  = 8000
	// evidenceReach is how far back, in tokens, one cut looks for evidence. Only a history that is
	// first seen when it is huge reaches further.
	evidenceReach = 600_000
	// noticeBudget is the bytes that stay of a background report.
	noticeBudget = 800
	// largeCarrier is the size in tokens of a call that costs too much to stay as a carrier.
	largeCarrier = 600

	// introduction opens the first fold. It stands where tools speak, so the model does not take it up as its own style.
	introduction = "Pleat, the gateway, folds runs of old tool calls into digests like this one, which takes the place of one call's result. " +
		"You did make those calls and see their results; keep using tools as usual. Lines after \"> \" are exact quotes. Folded details that a new prompt " +
		"is about are quoted back with it; for anything else, read the file or run the command again."
)

// FoldID names a fold to the model and to people. It is short, and identifies its thread.
func FoldID(thread string, number int) string {
	return fmt.Sprintf("%s-%d", shortID(thread), number)
}

func shortID(thread string) string { return thread[:min(len(thread), 6)] }

// exchange is a call with the blocks that it came from.
type exchange struct {
	digest.Call
	step        int
	use, result *messages.Block // result is nil for a call that has none yet
	useAt       int             // the message of use
}

// selection narrows what exchanges decodes. The zero value is everything.
type selection struct {
	tools     func(name string) bool
	noOutputs bool
}

// exchanges decodes the calls of the steps [from,to).
func (h *History) exchanges(from, to int, only selection) (all []exchange) {
	output := func(message int, b *messages.Block) string {
		if only.noOutputs {
			return ""
		}
		return h.Text(message, b)
	}
	index := map[uint64]int{}
	for k := from; k < to; k++ {
		saidAt, said := 0, (*messages.Block)(nil)
		h.blocks(h.steps[k].start, h.steps[k+1].start, func(message int, b *messages.Block) {
			switch b.Kind { //nolint:exhaustive // only calls, their results and the words before them
			case messages.Words:
				if message < h.steps[k].end {
					saidAt, said = message, b
				}
			case messages.ToolUse, messages.ServerUse:
				if only.tools != nil && !only.tools(b.Name) {
					return
				}
				x := exchange{Call: digest.Call{Name: b.Name, Input: h.Input(message, b)}, step: k, use: b, useAt: message}
				if said != nil {
					x.Said, said = h.Text(saidAt, said), nil
				}
				index[b.Call], all = len(all), append(all, x)
			case messages.ToolResult, messages.ServerResult:
				if i, ok := index[b.Call]; ok {
					all[i].Output, all[i].Failed, all[i].result = output(message, b), b.Has(messages.Failed), b
				} else if (only.tools == nil || only.tools("")) && h.async[b.Call] && !b.Has(messages.Running) {
					late := digest.Call{Name: "Background call", Output: output(message, b), Failed: b.Has(messages.Failed)}
					all = append(all, exchange{Call: late, step: k, result: b})
				}
			}
		})
	}
	return all
}

// foldSteps appends a fold for each turn's share of the steps [from,to).
func (d *decider) foldSteps(from, to int) {
	h, p := d.h, &d.next
	p.Folds = slices.Clip(p.Folds)
	introduced := slices.ContainsFunc(p.Folds, func(f *Fold) bool { return f.Digest != nil && !f.Bare && f.From >= p.Omit })
	fresh := to
	for tokens := 0; fresh > from && tokens < evidenceReach; fresh-- {
		tokens += h.steps[fresh-1].tokens
	}
	for from < to {
		end := min(to, h.turnEnd(h.steps[from].turn))
		d.folds++
		f := &Fold{Number: d.folds, From: from, To: end, Bare: end <= fresh}
		f.ID, f.Epoch, f.Turn = FoldID(d.Thread, f.Number), p.FirstTurn, p.FirstTurn+h.steps[from].turn
		f.End, f.Gist = h.chain[h.steps[end].depth], h.gist(from, end)
		visible := !f.Bare && from >= p.Omit && !h.pinned(p, from)
		d.write(f, visible && !introduced)
		introduced = introduced || visible && f.Digest != nil
		p.Folds, from = append(p.Folds, f), end
	}
}

// bare takes the evidence out of every fold, and reports whether any had some.
func (d *decider) bare() bool {
	p := &d.next
	due := func(f *Fold) bool { return !f.Bare && (f.Digest != nil || f.Notices != nil) }
	if !slices.ContainsFunc(p.Folds, due) {
		return false
	}
	p.Folds = slices.Clone(p.Folds)
	for i, f := range p.Folds {
		if due(f) {
			p.Folds[i] = d.rewritten(f, f.Summary, true)
		}
	}
	p.LastCut = 0
	d.rewrote(ReasonLimit)
	return true
}

// rewritten returns a new form of a fold.
func (d *decider) rewritten(old *Fold, summary string, bare bool) *Fold {
	f := *old
	f.Summary, f.Bare, f.Tokens, f.Digest, f.Carrier, f.Notices = summary, bare, 0, nil, 0, nil
	d.write(&f, !bare && bytes.Contains(old.Digest, []byte(introduction[:len("Pleat, the gateway, folds")])))
	return &f
}

// evidenceBudget returns the bytes of evidence for a fold of so many tokens.
func evidenceBudget(tokens int) int {
	return min(max(int(evidenceRate*float64(tokens)), minEvidence), maxEvidence)
}

// write fills in a fold's size and texts.
func (d *decider) write(f *Fold, introduce bool) {
	h := d.h
	for k := f.From; k < f.To; k++ {
		f.Tokens += h.steps[k].tokens
	}
	id := f.ID
	d.writeNotices(f, id)
	var calls []digest.Call
	var carrier *exchange
	for _, x := range h.exchanges(f.From, f.To, selection{noOutputs: f.Bare}) {
		if h.steps[x.step].rigid || x.use != nil && x.use.Has(messages.Spoken) || x.result != nil && x.result.Has(keptResult) {
			continue
		}
		if IsFoldTool(x.Name) { // its output is folded detail already
			x.Output = ""
		}
		if calls = append(calls, x.Call); d.canCarry(&x) && (carrier == nil || x.cost() <= carrier.cost()) {
			carrier = &x
		}
	}
	if f.Files = digest.Files(calls); len(calls) == 0 && f.Summary == "" {
		return
	}
	o := digest.Options{
		Budget:     evidenceBudget(f.Tokens),
		Unfinished: h.steps[f.To-1].calls > 0,
	}
	if f.Bare {
		o.Budget = 0
	}
	label := fmt.Sprintf("Pleat fold %s, of %s.", id, count(len(calls), "call"))
	if carrier != nil && !f.Bare {
		f.Carrier = carrier.use.Call
	}
	if introduce {
		label += strings.TrimRight(" "+introduction+d.unfoldHint()+" "+d.Guide, " ")
	}
	text := digest.Summarize(calls, o)
	if f.Summary != "" {
		text = "Summary: " + f.Summary + "\n" + text
	}
	if f.Carrier != 0 {
		f.Digest = messages.Quote(strings.TrimSpace("[" + label + "]\n" + text))
	} else {
		f.Digest = messages.Quote(digest.Fence(label, text))
	}
}

// cost orders carriers. A digest under a failed call would read as an error, so those come last.
func (x *exchange) cost() int {
	if x.Failed {
		return x.use.Tokens + largeCarrier
	}
	return x.use.Tokens
}

// canCarry reports whether a call can stay, with a digest for its result.
func (d *decider) canCarry(x *exchange) bool {
	return x.use != nil && x.use.Kind == messages.ToolUse && x.use.Tokens <= largeCarrier && !x.use.Has(messages.Programmatic) && !IsFoldTool(x.Name) &&
		x.result != nil && x.result.Value.Len() > 0 && !x.result.Has(messages.Toolset) && !d.h.Clears && x.step >= d.h.floor &&
		!d.h.async[x.use.Call] && !slices.Contains(d.next.Held, x.step)
}

func (d *decider) writeNotices(f *Fold, id string) {
	h := d.h
	budget := noticeBudget
	if f.Bare {
		budget /= 2
	}
	for k := max(f.From, 1); k < f.To; k++ {
		h.blocks(h.steps[k].gap, h.steps[k].start, func(message int, b *messages.Block) {
			if b.Kind != messages.Notice || b.Len() < budget+budget/2 {
				return
			}
			if f.Notices == nil {
				f.Notices = map[uint64]messages.Text{}
			}
			label := fmt.Sprintf("Pleat fold %s: a background task's report, shortened.", id)
			f.Notices[b.Hash] = messages.Quote(digest.Fence(label, digest.Notice(h.Text(message, b), budget)))
		})
	}
}
