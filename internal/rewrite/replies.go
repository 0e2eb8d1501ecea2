package rewrite

import (
	"maps"
	"slices"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

// Replies lie in the folded prefix, so shortening one means writing all of that to the cache again.
// That is done only when it is free, or when the alternative is to drop the user's words.

const (
	// keptReplies is how many of the newest final replies always stay whole.
	keptReplies = 10
	// An old reply keeps replyStart bytes, which say what was done, and replyEnd, where it asks what to do next.
	replyStart, replyEnd = 360, 160
	// longReply is the size in bytes from which a reply is shortened.
	longReply = 800
	// minShortening is the least that shortening must remove, in tokens.
	minShortening = 500
)

// replyFloor returns the step of the oldest final reply that must stay whole.
func (h *History) replyFloor() int {
	k := h.last()
	for replies := 0; k > 0 && replies < keptReplies; {
		if k--; h.reply(k) != "" {
			replies++
		}
	}
	return k
}

// reports says whether the reply in step k reports on tool work. One that does not may be the work itself.
func (h *History) reports(k int) bool { return h.steps[k].answers }

// shortenReplies shortens the old, long replies of the folded steps that only accepts.
func (d *decider) shortenReplies(reason Reason, only func(step int) bool) {
	h, p := d.h, &d.next
	folds, floor, gain := slices.Clone(p.Folds), h.replyFloor(), 0
	for i, f := range p.Folds {
		k := f.To - 1
		if k >= floor || k < p.Omit || h.steps[k].calls > 0 || h.steps[k].rigid || h.pinned(p, k) || !only(k) {
			continue
		}
		shorter := map[uint64]messages.Text{}
		h.blocks(h.steps[k].start, h.steps[k].end, func(message int, b *messages.Block) {
			if b.Kind != messages.Words || b.Cites() || f.Replies[b.Hash] != nil {
				return
			}
			if text := h.Text(message, b); len(text) >= longReply {
				shorter[b.Hash] = messages.Quote(digest.Ends(text, replyStart, replyEnd))
				gain += b.Tokens - shorter[b.Hash].Tokens()
			}
		})
		if len(shorter) > 0 {
			maps.Copy(shorter, f.Replies)
			changed := *f
			changed.Replies, folds[i] = shorter, &changed
		}
	}
	if gain >= minShortening {
		p.Folds, p.LastCut = folds, 0
		d.describeOmission()
		d.rewrote(reason)
	}
}
