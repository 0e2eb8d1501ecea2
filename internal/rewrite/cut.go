package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/parallel"
)

const (
	// keptSteps go whole after every automatic cut that the window allows.
	keptSteps = 3
	// patience is how many steps a cut inside a turn waits for one without thinking.
	patience = 3
	// retryAfter is how many atoms must pass, for each edit that the API refused, before the mode cuts again.
	retryAfter = 40
)

// cutByMode makes the cut that the mode calls for, if any.
func (d *decider) cutByMode() {
	switch mode := d.Settings.Mode; {
	case mode == ModeRolling && d.goodMoment():
		d.cut(d.rollingCut(), ReasonRolling)
	case mode == ModeAuto && d.goodMoment() && d.cold():
		d.cut(d.autoCut(), ReasonCold)
		if d.Idle > lifetime(d.current.PrefixTTL) {
			d.shortenReplies(ReasonCold, d.h.reports)
		}
	case mode == ModeAuto && d.goodMoment():
		d.cut(d.autoCut(), ReasonCost)
	}
	d.placeMarkers()
}

// goodMoment reports whether a cut that could wait should be made now.
func (d *decider) goodMoment() bool {
	h := d.h
	if h.prefilled() || h.steps[h.last()].inside || d.backingOff() || d.next.Reset == h.last() {
		return false
	}
	return !h.midTurn() || d.Settings.MidTurn && (h.roundIsClear(h.last()) || d.Settings.Mode == ModeAuto && d.cold())
}

// roundIsClear reports whether a strip at request n would leave the open tool round alone, or
// waiting for such a round has gone on long enough.
func (h *History) roundIsClear(n int) bool {
	thoughtless := func(s step) bool { return s.thinking == 0 }
	return thoughtless(h.steps[n-1]) || n > patience && !slices.ContainsFunc(h.steps[n-1-patience:n], thoughtless)
}

// backingOff reports whether the API has lately refused an edit on this history.
func (d *decider) backingOff() bool {
	refusals, depth := 0, 0
	for _, id := range d.log.retired {
		if e := d.log.edit(id); d.h.holds(e) {
			refusals, depth = refusals+1, max(depth, e.Depth)
		}
	}
	return d.h.depth() < depth+refusals*retryAfter
}

// unfolded sums the tokens of the steps in [from,to) that count towards an automatic cut.
func (d *decider) unfolded(from, to int) (tokens int) {
	for k := max(from, d.next.Cut, d.next.Reset, d.h.floor); k < to; k++ {
		if !d.h.pinned(&d.next, k) {
			tokens += d.h.steps[k].tokens
		}
	}
	return d.scale(tokens)
}

func (d *decider) rollingCut() int {
	h, s := d.h, d.Settings
	at := 0
	firstKept := max(0, len(h.turns)-max(s.Keep, 1))
	if d.unfolded(0, h.turns[firstKept]) > s.Budget {
		at = h.turns[firstKept]
	}
	for turn := h.steps[min(d.next.Cut, h.last())].turn; turn < len(h.turns)-1; turn++ {
		if d.unfolded(h.turns[turn], h.turnEnd(turn)) > s.TurnCap {
			at = max(at, h.turnEnd(turn))
		}
	}
	// Where the newest steps hold most of what is due, wait for them to age rather than cut twice.
	allowed := min(at, h.last()-keptSteps)
	if 2*d.unfolded(0, allowed) < d.unfolded(0, at) || !h.anyFoldable(d.next.Cut, allowed) && !d.exceedsKeepTurns(allowed) {
		return 0
	}
	return allowed
}

func (h *History) anyFoldable(from, to int) bool {
	return from < to && slices.ContainsFunc(h.steps[from:to], func(s step) bool { return s.foldable > 0 })
}

// firstKeptTurn returns the first turn that keep_turns lets stay under a cut before step at.
func (d *decider) firstKeptTurn(at int) int {
	if d.Settings.KeepTurns == 0 || at <= 0 {
		return 0
	}
	return max(0, d.h.steps[at-1].turn+1-d.Settings.KeepTurns)
}

func (d *decider) exceedsKeepTurns(at int) bool { return d.h.turns[d.firstKeptTurn(at)] > d.next.Omit }

// cut folds everything before step at. It only appends to the folded prefix, unless keep_turns omits some.
func (d *decider) cut(at int, reason Reason) {
	h, p := d.h, &d.next
	if at = h.cutAt(at); at <= p.Cut {
		return
	}
	if p.Cut == d.current.Cut {
		p.LastCut = p.Cut
	}
	from := p.Cut
	p.Cut = at
	d.omit(h.turns[d.firstKeptTurn(at)])
	d.rewrote(reason)
	var carried carry
	soft, _ := d.limits()
	omit := p.Omit
	parallel.Do(func() { carried = h.gather(omit, at, soft) }, func() { d.foldSteps(from, at) })
	p.Inserts = nil
	d.tend(from)
	d.laid = nil
	d.carryOver(carried)
}

// omit drops the turns before step at. Their folds stay in the plan, for a pin or a recall to find.
func (d *decider) omit(at int) {
	if at > d.next.Omit {
		d.next.Omit = at
		d.describeOmission()
	}
}

func (d *decider) describeOmission() {
	p := &d.next
	var notes []string
	if n := d.h.turnsBefore(p, p.Omit); n > 0 {
		notes = append(notes, fmt.Sprintf(
			"[Pleat, the gateway, left out the oldest %s of this conversation after the opening message, to keep it within its size limit.]",
			count(n, "turn")))
	}
	if slices.ContainsFunc(p.Folds, func(f *Fold) bool { return f.Replies != nil && f.To > p.Omit }) {
		notes = append(notes, "[Pleat, the gateway, cut your oldest replies short at \""+digest.Gap+"\". The user saw them whole.]")
	}
	if p.Omission = nil; notes != nil {
		p.Omission = messages.Quote(strings.Join(notes, "\n"))
	}
}

// turnsBefore counts the turns that begin before step k and are not pinned.
func (h *History) turnsBefore(p *Plan, k int) int {
	turns, _ := slices.BinarySearch(h.turns, k)
	pins, _ := slices.BinarySearch(p.Pins, k)
	return turns - pins
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
