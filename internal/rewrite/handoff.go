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

// Handoffs lists the threads that were attached in the epochs up to last, oldest first. Where known
// has an epoch's history, an attachment on a branch that the client has left does not count.
func (l *Log) Handoffs(last int, known []Past) (threads []string) {
	for _, origin := range l.origins {
		threads = origin.Handoffs // each has those of the one before
	}
	for _, id := range l.edits {
		e := l.edit(id)
		left := func(p Past) bool { return p.FirstTurn == e.Layout.FirstTurn && !p.holds(e) }
		if len(e.Attached) > 0 && e.Layout.FirstTurn <= last && !slices.ContainsFunc(known, left) {
			threads = withThreads(threads, e.Attached)
		}
	}
	return threads
}

// Continued lists the threads that the question's conversation continues, given what is known of its earlier epochs.
func (q *Question) Continued(earlier []Past) []string {
	known := append(slices.Clip(earlier), Past{History: q.d.h, FirstTurn: q.Epoch})
	return withThreads(q.d.log.Handoffs(q.Epoch, known), q.d.next.Attached)
}

func withThreads(threads []string, attached []*Attachment) []string {
	for _, a := range attached {
		if a.Thread != "" && !slices.Contains(threads, a.Thread) {
			threads = append(slices.Clip(threads), a.Thread)
		}
	}
	return threads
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
			inView := func(a *Attachment) bool {
				return a.Thread == found.Thread && (a.Step == 0 || a.Step >= p.Omit || h.pinned(p, a.Step))
			}
			if found.Thread != "" && slices.ContainsFunc(p.Attached, inView) {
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
			"Lines after \"> \" quote a tool's result, which is where the user's answers arrive. "+
			"Details that a new prompt is about are quoted back with it."+d.unfoldHint(), strings.TrimSpace(text)))
	}
}

// askToKeepIDs adds to the client's compaction request, for that request alone. The text is an
// attachment, since those outlast the cut that fitting the request may make.
func (d *decider) askToKeepIDs() {
	p := &d.next
	if d.Side && d.Compaction && len(p.Folds) > 0 && !d.h.steps[d.h.last()].inside && !d.h.prefilled() {
		p.Attached = append(slices.Clip(p.Attached), &Attachment{Step: d.h.last(), Text: messages.Quote(fmt.Sprintf(
			"[Pleat: in the summary, keep the id of each fold (such as %s) beside what it says of that work, so that its detail can still be found.]",
			d.foldAt(0)))})
		d.laid = nil
	}
}
