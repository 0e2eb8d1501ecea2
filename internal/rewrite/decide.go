package rewrite

import (
	"cmp"
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/prices"
)

// Situation is all that a decision depends on besides the history and the log.
type Situation struct {
	Settings Settings
	// Thread is the thread's id, from which fold ids are made.
	Thread string
	// Ratio turns estimates into the model's tokens; zero means 1.
	Ratio float64
	// Window is the most that the model takes; zero means unknown.
	Window int
	// Price is the model's.
	Price prices.Price
	// Idle is the time since the thread's last main request; zero if there was none.
	Idle time.Duration
	// Uncached says that the cache keeps missing, as when the client's system prompt tells the time.
	Uncached bool
	// Recall, if not nil, is asked for the excerpts that bear on a new prompt, best first.
	Recall func(*Question) []Excerpt
	// Elsewhere says that the host has more for recall to search, and Guide is its advice on where the transcript is.
	Elsewhere bool
	Guide     string
	// Handoff, if not nil, finds the thread that a marker names, and Earlier this thread's past epochs.
	Handoff func(id string) Handoff
	Earlier func() []Past
	// Librarian, if not nil, may be asked at a cut.
	Librarian func(Shelf) Verdict
	// Subagent marks a thread whose prompts an agent writes, and Compaction the side call that summarises a history.
	Subagent, Compaction bool
	// ClaudeCode says that the client compacts by itself as Claude Code does.
	ClaudeCode bool
	// Side marks a side call: it is fitted if it would overflow, and leaves no record.
	Side bool
	// Frozen forbids new edits, because none could be stored.
	Frozen bool
	// BadSignature says that the API has just refused this request's thinking.
	BadSignature bool
	// LastTurn is the last turn seen on the thread. Its Anchor is zero if there was none.
	LastTurn TurnRef
}

// Decision is what to do with one request.
type Decision struct {
	// Records must be appended to the log before the request leaves.
	Records []Record
	// Untried is the ID of the edit in force, if no later request has extended it; otherwise zero.
	Untried int
	// Report describes the result.
	Report Report
	// Raw is the estimate before calibration, to compare with what the API reports.
	Raw int
	// Direct estimates how the prompt would have been billed with no gateway, and Expected how it will be.
	Direct, Expected prices.Tokens

	layout *layout
	ratio  float64
}

// Rewrites reports whether the body has to change.
func (d *Decision) Rewrites() bool { return d.layout.plan.rewrites() }

// Cut returns the step before which the history is folded.
func (d *Decision) Cut() int { return min(d.layout.plan.Cut, d.layout.h.last()) }

// AppendBody appends the body to send, if Rewrites.
func (d *Decision) AppendBody(dst []byte) []byte {
	return d.layout.h.Append(dst, &d.layout.draft)
}

// decider builds the next plan from the one in force.
type decider struct {
	Situation
	h       *History
	log     *Log
	current *Plan
	// next is a working copy. Its slices may be shared with current, so they are replaced, never written.
	next    Plan
	laid    *layout // of next; nil when stale
	reason  Reason  // empty while next equals current
	intents []int
	folds   int // the highest fold number
	fit     Fit

	calibrated, consulted bool
	verdict               Verdict
	opened                []*Fold
}

// Decide says what to send for h, and which records to store first.
func Decide(h *History, log *Log, s Situation) *Decision {
	d := &decider{Situation: s, h: h, log: log, current: log.Plan(h), folds: log.folds, calibrated: s.Ratio > 0}
	d.Ratio = cmp.Or(s.Ratio, 1)
	d.next = *d.current
	if h.Repeats {
		d.Frozen, d.Handoff, d.Earlier = true, nil, nil
	}
	result := &Decision{ratio: d.Ratio}
	d.mendThinking()
	d.askToKeepIDs()
	if !s.Side {
		d.attachHandoffs()
	}
	if !d.Frozen {
		if !s.Side {
			result.Records = d.finishIntents()
			d.applyIntents()
			d.cutByMode()
		}
		d.fitWindow()
	}
	// Excerpts would bind a loose thread's edit to the last message, and so lose it.
	if q := d.question(); q != nil && s.Recall != nil && (d.reason == "" || !d.loose()) {
		d.attach(s.Recall(q))
	}
	if tip := d.current.edit; tip > 0 && log.edit(tip).Depth == h.depth() {
		result.Untried = tip
	}
	if d.reason != "" && !s.Side && !d.Frozen {
		edit := h.editTo(d.current, &d.next, d.reason, d.intents)
		d.loosen(edit)
		edit.Relevance = d.verdict.Relevance
		result.Records = append(result.Records, Record{Edit: edit})
		result.Untried = log.Len() + len(result.Records)
	}
	result.layout = d.layout()
	result.layout.mark()
	result.Raw = result.layout.sizes().Total()
	result.Report, result.Direct = d.report(), d.direct()
	result.Expected = d.billed(result.Report.Estimate, d.tailTTL())
	if s.Settings.Mode == ModeObserve && !s.Side {
		result.Report.Observed = d.observe(result.Expected)
	}
	return result
}

func (d *decider) layout() *layout {
	if d.laid == nil {
		d.laid = d.h.lay(&d.next)
	}
	return d.laid
}

// scale turns an estimate into the model's tokens.
func scale(tokens int, ratio float64) int { return int(float64(tokens)*ratio + 0.5) }

func (d *decider) scale(tokens int) int { return scale(tokens, d.Ratio) }

// size is the next plan's prompt, in the model's tokens.
func (d *decider) size() int { return d.scale(d.layout().sizes().Total()) }

// changed notes that next has been modified. The first reason names the edit.
func (d *decider) changed(reason Reason) {
	d.reason, d.laid = cmp.Or(d.reason, reason), nil
}

// automatic reports whether the mode makes edits of its own.
func (d *decider) automatic() bool {
	return d.Settings.Mode.Folds()
}

// mendThinking strips thinking that is bound to something other than what will be sent.
func (d *decider) mendThinking() {
	h := d.h
	unbound := d.BadSignature && (d.automatic() || d.log.Edited())
	if d.current.edit == 0 {
		unbound = unbound || d.log.buried()
		if h.summary && d.opensEpoch() {
			d.changed(ReasonEpoch)
			unbound = unbound || !h.signed && (d.automatic() || d.log.Edited())
		}
	}
	if d.BadSignature {
		d.next.Held = nil
	}
	thinks := slices.ContainsFunc(h.steps[min(d.next.Strip, h.last()):], func(s step) bool { return s.thinking > 0 })
	switch {
	case unbound && (thinks || len(d.next.Held) < len(d.current.Held)):
		d.strip()
		d.changed(ReasonStrip)
	case d.current.edit == 0 && d.log.buried():
		d.changed(ReasonStrip) // an empty edit, so that the thinking made from here on stays
	default:
		d.next.Held = d.current.Held
	}
}

// opensEpoch places a history that begins with a summary and holds no edit. If earlier epochs of the
// thread precede it, it numbers the turns, adds the preface and reports true.
func (d *decider) opensEpoch() bool {
	if first := d.log.firstWithRoot(d.h.Root()); first != nil { // the client has gone back to before that edit
		d.next.FirstTurn, d.next.Preface = first.Layout.FirstTurn, first.Preface
		return d.next.FirstTurn > 0
	}
	if _, known := d.h.turnAt(d.LastTurn.Anchor); known || d.LastTurn.Anchor == 0 && len(d.log.edits) == 0 {
		if !d.Side && !d.Frozen {
			d.changed(ReasonEpoch) // the thread began with this summary: an empty edit, to know it by
		}
		return false
	}
	d.next.FirstTurn = d.LastTurn.Number + 1
	d.preface()
	return true
}

// strip drops all thinking that exists so far, for good.
func (d *decider) strip() {
	h, p := d.h, &d.next
	stripped, held := p.Strip, p.Held
	p.Strip, p.Held = h.last(), nil
	if !h.Manual || d.BadSignature { // the latter shows that the model does check the prefix
		return
	}
	// The API may see the running turn begin at its prompt, or at the last gap without results.
	unanswered := h.last()
	for unanswered > 0 && h.steps[unanswered].answers {
		unanswered--
	}
	for _, k := range slices.Compact([]int{unanswered, h.turns[len(h.turns)-1]}) {
		if h.steps[k].thinking > 0 && (k >= stripped || slices.Contains(held, k)) {
			p.Held = append(p.Held, k)
			for k++; k < h.last() && h.steps[k].inside; k++ { // the rest of a server call that it opens
				p.Held = append(p.Held, k)
			}
		}
	}
}

// rewrote records what follows from changing something that was already sent.
func (d *decider) rewrote(reason Reason) {
	p := &d.next
	d.strip()
	if d.h.citable {
		p.Uncite = d.h.last()
	}
	p.PrefixTTL, p.TailTTL = d.lifetimes()
	p.Since = d.h.last()
	d.changed(reason)
}

// finishIntents marks as done the intents whose edit this request extends.
func (d *decider) finishIntents() []Record {
	if len(d.log.pending) == 0 {
		return nil
	}
	var done []int
	for id := d.current.edit; id > 0; id = d.log.edit(id).Parent {
		if e := d.log.edit(id); e.Depth < d.h.depth() {
			for _, intent := range e.Intents {
				if slices.Contains(d.log.pending, intent) {
					done = append(done, intent)
				}
			}
		}
	}
	if done == nil {
		return nil
	}
	return []Record{{Done: done}}
}

// applyIntents carries out, in order, the pending intents whose turns the history holds.
func (d *decider) applyIntents() {
	for _, id := range d.log.pending {
		in := d.log.records[id-1].Intent
		if d.current.intents[id] || d.log.carriedOut(id) && !slices.Contains(d.h.chain, in.Branch) {
			continue
		}
		if d.apply(in) {
			d.intents = append(d.intents, id)
			d.changed(ReasonHost)
		}
	}
}

func (d *decider) apply(in *Intent) bool {
	h, p := d.h, &d.next
	refs := in.Turns
	if in.At != nil {
		refs = append(slices.Clip(refs), *in.At)
	}
	starts := make([]int, len(refs))
	for i, ref := range refs {
		turn, ok := h.turnAt(ref.Anchor)
		if !ok {
			return false
		}
		starts[i] = h.turns[turn]
	}
	for _, start := range starts[:len(in.Turns)] {
		d.setPin(start, in.Kind != IntentRelease)
	}
	switch {
	case in.Kind == IntentReset:
		if p.Cut > 0 {
			p.Cut, p.LastCut, p.Omit, p.Omission, p.Folds, p.Inserts = 0, 0, 0, nil, nil, nil
			d.rewrote(ReasonHost)
		}
		p.Pins, p.Reset, p.Since = nil, h.last(), h.last()
	case in.Kind == IntentFold && in.Latest:
		at := h.last()
		if h.steps[at].answers || h.prefilled() { // the model has yet to see the last results
			at--
		}
		d.cut(at, ReasonHost)
	case in.Kind == IntentFold:
		d.cut(starts[len(starts)-1], ReasonHost)
	}
	return true
}

func (d *decider) setPin(start int, pin bool) {
	p := &d.next
	i, pinned := slices.BinarySearch(p.Pins, start)
	switch {
	case pinned == pin:
		return
	case pin:
		p.Pins = slices.Insert(slices.Clone(p.Pins), i, start)
	default:
		p.Pins = slices.Delete(slices.Clone(p.Pins), i, i+1)
	}
	if start < p.Cut {
		d.describeOmission()
		d.rewrote(ReasonHost)
	}
}
