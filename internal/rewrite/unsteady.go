package rewrite

import "slices"

// Some clients add text to their last message only, and others drop their oldest, so that no request
// extends another. Each of their requests would pay for a cut of its own.

const (
	// After looseAfter lost edits, anchors leave the last message out. After restAfter, edits that can wait do.
	looseAfter, restAfter = 2, 4
	// mostDoublings bounds that wait.
	mostDoublings = 10
)

// goesOn reports whether the request continues an earlier one. Examples before a question look like
// a conversation too, but the next request has another question.
func (d *decider) goesOn() bool {
	_, held := d.h.turnAt(d.LastTurn.Anchor)
	return d.Idle > 0 && (held || d.LastTurn.Anchor == 0)
}

// lostEdits counts the cuts and changes of markers that were made on top of the plan in force,
// one after another, and that the history has left behind. depth is that of the deepest.
func (d *decider) lostEdits() (lost, depth int) {
	if d.ClaudeCode { // it loses edits only when its user rewinds
		return 0, 0
	}
	for _, id := range slices.Backward(d.log.edits) {
		e := d.log.edit(id)
		if d.h.holds(e) || e.Parent != d.current.edit {
			break
		}
		if e.Reason != ReasonRecall && e.Reason != ReasonHandoff {
			lost, depth = lost+1, max(depth, e.Depth)
		}
	}
	return lost, depth
}

// unsteady reports whether an edit would probably be lost as well. Each that is doubles the work
// that must pass before the next try.
func (d *decider) unsteady() bool {
	lost, depth := d.lostEdits()
	return lost >= restAfter && d.h.depth() < depth+retryAfter<<min(lost-restAfter, mostDoublings)
}

// loose reports whether the thread does not keep its last message as it was.
func (d *decider) loose() bool {
	lost, _ := d.lostEdits()
	return lost >= looseAfter || d.current.edit > 0 && d.log.edit(d.current.edit).Loose
}

// loosen anchors such a thread's edit before the last message. One that answers that message stays bound to it.
func (d *decider) loosen(e *Edit) {
	h := d.h
	if e.Loose = d.loose(); !e.Loose || e.Reason == ReasonRecall || len(e.Attached) > 0 || h.last() == 0 || h.prefilled() {
		return
	}
	if e.Depth = h.steps[h.last()-1].replied; e.Parent > 0 {
		e.Depth = max(e.Depth, d.log.edit(e.Parent).Depth)
	}
	e.Anchor = h.chain[e.Depth]
}
