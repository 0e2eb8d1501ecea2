package rewrite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

const (
	// retoldBytes bounds an attached thread, and what a new epoch is told of the earlier ones.
	retoldBytes = 40_000
	// maxHandoffs bounds the markers that one request answers.
	maxHandoffs = 3
)

var handoffMarker = regexp.MustCompile(`(?i)\{\s*ee\s*:\s*continue\s*:\s*([0-9a-z]{1,40})\s*\}`)

// Marker returns what to type in a prompt in order to continue a thread.
func Marker(thread string) string { return "{ee:continue:" + thread + "}" }

// Past is one epoch of a thread, as an archive has it.
type Past struct {
	*History
	Thread    string
	FirstTurn int
}

// TurnID names a whole turn of a thread as FoldID names a fold.
func TurnID(thread string, turn int) string { return fmt.Sprintf("%s-t%d", shortID(thread), turn) }

// Handoff is the answer to a marker.
type Handoff struct {
	// Thread is the one that the marker names. Without one, Problem tells the model why.
	Thread, Problem string
	Epochs          []Past
}

// attachHandoffs answers the markers that have not been answered.
func (d *decider) attachHandoffs() {
	h, p := d.h, &d.next
	if d.Handoff == nil || d.Subagent || d.backingOff() {
		return
	}
	lookups := 0
	for _, k := range slices.Backward(h.handoffs[max(0, len(h.handoffs)-maxHandoffs):]) {
		markers := handoffMarker.FindAllStringSubmatch(h.said(k), maxHandoffs)
		for _, marker := range markers {
			id := strings.ToLower(marker[1])
			if slices.ContainsFunc(p.Attached, func(a *Attachment) bool { return a.Step == k && a.Asked == id }) {
				continue
			}
			found := Handoff{Problem: "one request attaches no more than " + count(maxHandoffs, "thread")}
			if lookups++; lookups <= maxHandoffs {
				found = d.Handoff(id)
			}
			text := fmt.Sprintf("[Pleat could not attach %s: %s. Tell the user so, and do not guess what it held.]", Marker(id), found.Problem)
			if found.Thread != "" && slices.ContainsFunc(p.Attached, func(a *Attachment) bool { return a.Thread == found.Thread }) {
				text = "[Pleat: " + Marker(id) + " is attached elsewhere in this conversation.]"
			} else if found.Thread != "" {
				text = digest.Fence("Pleat: the earlier conversation "+found.Thread+", which the user is continuing, folded."+d.unfoldHint(),
					retell(found.Epochs, d.retellRoom(), true))
			}
			p.Attached = append(slices.Clip(p.Attached), &Attachment{Step: k, Asked: id, Thread: found.Thread, Text: messages.Quote(text)})
			if d.changed(ReasonHandoff); k < h.last() {
				d.strip()
			}
		}
	}
}

func (d *decider) retellRoom() int {
	if soft, _ := d.limits(); soft > 0 {
		return min(retoldBytes, soft/3) // about a seventh of the limit, in tokens
	}
	return retoldBytes
}

// preface tells a new epoch what the earlier ones held.
func (d *decider) preface() {
	// After the API's own compaction the thinking that is kept is valid, and a preface would spoil it.
	if d.Earlier == nil || !d.automatic() || d.h.signed || d.Side {
		return
	}
	epochs := d.Earlier()
	var index []string
	room := d.retellRoom() / 4
	for _, f := range slices.Backward(d.log.Folds()) {
		line := f.ID + ": " + f.About()
		if room -= len(line); room < 0 {
			break
		}
		index = append(index, line)
	}
	slices.Reverse(index)
	text := retell(epochs, d.retellRoom()/2, false)
	if len(index) > 0 {
		text += "\n# Folds\n" + strings.Join(index, "\n")
	}
	if text != "" {
		d.next.Preface = messages.Quote(digest.Enclose("Pleat: a record of this conversation before it was compacted: the user's own earlier messages, then an index of folds. "+
			"Details that a new prompt is about are quoted back with it."+d.unfoldHint(), strings.TrimSpace(text)))
	}
}

// retell writes turns within budget bytes, leaving out the oldest but the very first. With work it
// adds each turn's digest and reply to what the user said.
func retell(epochs []Past, budget int, work bool) string {
	var told []string
	left := 0
	for e, past := range slices.Backward(epochs) {
		for turn := past.Turns() - 1; turn >= 0; turn-- {
			first := e == 0 && turn == 0
			if budget <= 0 && !first {
				left++
				continue
			}
			if first && left > 0 {
				told = append(told, fmt.Sprintf("(%s left out)", count(left, "turn")))
			}
			// Older turns get less, so that more of them fit.
			text := past.retellTurn(turn, max(budget/4, 600), work)
			told, budget = append(told, text), budget-len(text)
		}
	}
	slices.Reverse(told)
	return strings.Join(told, "\n")
}

func (p Past) retellTurn(turn, room int, work bool) string {
	from, to := p.Turn(turn)
	lines := []string{"# Turn " + TurnID(p.Thread, p.FirstTurn+turn)}
	for k := from; k < to; k++ {
		if said := p.said(k); said != "" {
			lines = append(lines, "User: "+digest.Clip(said, room))
		}
	}
	if to = min(to, p.last()); !work || from == to {
		return strings.Join(lines, "\n")
	}
	var calls []digest.Call
	for _, x := range p.exchanges(from, to, selection{}) {
		calls = append(calls, x.Call)
	}
	reply := p.reply(to - 1)
	if len(calls) > 0 {
		lines = append(lines, digest.Summarize(calls, digest.Options{Budget: min(room/4, 1500), Unfinished: reply == ""}))
	}
	if reply != "" {
		lines = append(lines, "Reply: "+digest.Clip(reply, room))
	}
	if turn == p.Turns()-1 {
		if tasks := p.openTasks(to); tasks != "" {
			lines = append(lines, "Open tasks:\n"+tasks)
		}
	}
	return strings.Join(lines, "\n")
}

// askToKeepIDs adds to the client's compaction request, for that request alone.
func (d *decider) askToKeepIDs() {
	p := &d.next
	if d.Side && d.Compaction && len(p.Folds) > 0 && !d.h.steps[d.h.last()].inside {
		p.Inserts = append(slices.Clip(p.Inserts), &Insert{Step: d.h.last(), Text: messages.Quote(fmt.Sprintf(
			"[Pleat: in the summary, keep the id of each fold (such as %s) beside what it says of that work, so that its detail can still be found.]",
			d.foldAt(0)))})
		d.laid = nil
	}
}
