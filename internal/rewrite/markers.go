package rewrite

import (
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// mark places the four cache markers: on the system prompt, on the previous and the current end
// of the folded prefix, and where the client put its last one.
func (l *layout) mark() {
	p := l.plan
	if p.TailTTL == messages.NoMarker {
		return
	}
	l.draft.Remark, l.draft.HeadMark = true, p.PrefixTTL
	tail := l.tailEnd()
	l.markBefore(tail, p.TailTTL)
	for _, end := range l.prefixEnds {
		if end <= tail { // no long-lived marker may follow the tail's
			l.markBefore(end, p.PrefixTTL)
		}
	}
}

// tailEnd returns the number of parts up to the client's last marker. A marker that lies before
// the last assistant message caches too little, and counts as none.
func (l *layout) tailEnd() int {
	if l.h.last() == 0 || l.h.AutoMarker != messages.NoMarker {
		return len(l.parts)
	}
	earliest, end := l.h.steps[l.h.last()-1].start, len(l.parts)
	for i := len(l.draft.Messages) - 1; i >= 0; i-- {
		out := l.draft.Messages[i]
		for j := len(out.Parts) - 1; j >= 0; j, end = j-1, end-1 {
			if b := l.source(out.Message, &out.Parts[j]); b != nil && b.Marker != messages.NoMarker && out.Message >= earliest {
				return end
			}
		}
		if out.Message != messages.Own && out.Message < earliest && l.h.Messages[out.Message].Role != messages.System {
			break
		}
	}
	return len(l.parts)
}

// markBefore marks the last part before end that may carry a marker.
func (l *layout) markBefore(end int, ttl messages.TTL) {
	at := len(l.parts)
	for i := len(l.draft.Messages) - 1; i >= 0 && end > 0; i-- {
		out := l.draft.Messages[i]
		at -= len(out.Parts)
		for j := min(len(out.Parts), end-at) - 1; j >= 0; j-- {
			if b := l.source(out.Message, &out.Parts[j]); b == nil || b.Markable() && !slices.Contains(l.h.programmatic, b.Call) {
				out.Parts[j].Mark = max(out.Parts[j].Mark, ttl)
				return
			}
		}
	}
}

// source returns the client's block behind a part, or nil if the part is Pleat's.
func (l *layout) source(message int, part *messages.Part) *messages.Block {
	if part.Text != nil {
		return nil
	}
	return &l.h.Messages[message].Blocks[part.Block]
}
