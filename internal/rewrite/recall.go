package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/recall"
)

const (
	// recallBytes bounds what one prompt gets.
	recallBytes = 12000
	// FullScore is the best score from which a prompt gets all of that. One that matches less gets less.
	FullScore = 25
	// An excerpt must score minScore, and minShare of the best one's score.
	minScore = 3.5
	minShare = 0.5
	// leastRecall is the room for a prompt that matches only just.
	leastRecall   = 1200
	tokensPerLine = 40
	// minRepeat is the length from which a line counts as a repeat of an equal one.
	minRepeat = 12
)

// Excerpt is a passage of folded work.
type Excerpt struct {
	recall.Hit
	// Fold is the id under which it can be unfolded, and Source says what it is from.
	Fold, Source string
	// Text quotes it exactly, terminal colours aside.
	Text string
}

// Corpus is a history that was searched.
type Corpus struct {
	*History
	// Name returns the id of the fold that holds a step.
	Name func(step int) string
	// Whose goes before each excerpt's source, if the work was not the agent's own in this thread.
	Whose string
}

// Question is a new prompt for which folded work may be recalled.
type Question struct {
	// Text is what the user typed.
	Text string
	// Cut is the step before which everything is folded or dropped, except what Hidden denies.
	Cut int
	// Own is the request's history. Epoch is the number of its first turn, and Handoffs the threads attached to it.
	Own      Corpus
	Epoch    int
	Handoffs []string

	d *decider
}

// question returns the request's new prompt, or nil if nothing is to be recalled for it.
func (d *decider) question() *Question {
	h, p := d.h, &d.next
	s := &h.steps[h.last()]
	if !d.automatic() || d.Side || d.Frozen || !s.typed || s.inside || d.backingOff() ||
		slices.ContainsFunc(p.Inserts, func(in *Insert) bool { return in.Step == h.last() && in.Prompt == h.depth() }) {
		return nil
	}
	q := &Question{Cut: p.Cut, Own: Corpus{History: h, Name: d.foldAt}, Epoch: p.FirstTurn, d: d}
	q.Handoffs = q.Continued(nil)
	if p.Cut == 0 && q.Epoch == 0 && q.Handoffs == nil && !d.Elsewhere && !h.Delegates() {
		return nil
	}
	q.Text = handoffMarker.ReplaceAllString(h.said(h.last()), "")
	return q
}

// Hidden reports whether the model does not see step k whole.
func (q *Question) Hidden(k int) bool {
	h, p := q.d.h, &q.d.next
	return k < p.Cut && !h.pinned(p, k)
}

func lineKey(line string) (key uint64, long bool) {
	line = strings.TrimSpace(digest.WithoutNumber(strings.TrimPrefix(line, "> ")))
	return xxh3.HashString(line), len(line) >= minRepeat
}

// view holds the lines that a reader has seen.
type view map[uint64]bool

// view returns every line that the model will see.
func (q *Question) view() view {
	v := make(view, q.d.size()/tokensPerLine)
	for text := range q.d.layout().texts {
		for line := range strings.Lines(text) {
			if key, long := lineKey(line); long {
				v[key] = true
			}
		}
	}
	return v
}

// texts yields all that the model reads in the messages.
func (l *layout) texts(yield func(string) bool) {
	more := true
	see := func(text string) { more = more && yield(text) }
	block := func(message int, b *messages.Block) {
		if b.Kind == messages.ToolUse {
			for _, f := range l.h.Input(message, b) {
				see(f.Value)
			}
		} else if b.Kind.IsText() || b.Kind == messages.ToolResult {
			see(l.h.Text(message, b))
		}
	}
	if !l.plan.rewrites() { // there is no draft
		l.h.blocks(0, len(l.h.Messages), block)
	}
	for _, out := range l.draft.Messages {
		for i := range out.Parts {
			part := &out.Parts[i]
			for _, t := range part.Content {
				see(t.String())
			}
			if b := l.source(out.Message, part); b == nil {
				see(part.Text.String())
			} else if !part.Replace {
				block(out.Message, b)
			}
		}
	}
}

// Excerpts quotes the hits that are good enough, without the lines that are in view or in a better
// hit. A hit's Corpus indexes corpora.
func (q *Question) Excerpts(hits []recall.Hit, corpora []Corpus) []Excerpt {
	if len(hits) == 0 || hits[0].Score < minScore {
		return nil
	}
	return q.view().quote(hits, corpora, minScore, 2*recallBytes)
}

// Quote quotes the best hits of a search that someone asked for, within about budget bytes.
func Quote(hits []recall.Hit, corpora []Corpus, budget int) []Excerpt {
	return view{}.quote(hits, corpora, 0, budget)
}

func (v view) quote(hits []recall.Hit, corpora []Corpus, least float64, budget int) (excerpts []Excerpt) {
	decoded := map[[2]int][]document{}
	best := 0.0
	for _, hit := range hits {
		if hit.Score < max(least, minShare*best) || budget < 0 {
			break
		}
		corpus, step := corpora[hit.Corpus], [2]int{hit.Corpus, hit.Step}
		if decoded[step] == nil {
			decoded[step] = corpus.documents(hit.Step)
		}
		documents := decoded[step]
		if hit.Item >= len(documents) || hit.Text >= len(documents[hit.Item].Texts) || hit.End > len(documents[hit.Item].Texts[hit.Text].Text) {
			continue // the client has rendered the step differently since it was indexed
		}
		d := &documents[hit.Item]
		if text := v.unseen(d.Texts[hit.Text].Text[hit.Start:hit.End]); text != "" {
			excerpts = append(excerpts, Excerpt{hit, corpus.Name(hit.Step), corpus.Whose + d.source, text})
			budget, best = budget-len(text), max(best, hit.Score)
		}
	}
	return excerpts
}

func (e *Excerpt) document() [3]int { return [3]int{e.Corpus, e.Step, e.Item} }

// unseen trims the lines at both ends of a passage that are in view. What is left stays in one
// piece, so that it is an exact quote, and is in view from then on.
func (v view) unseen(passage string) string {
	start, end, at := -1, 0, 0
	long := false
	for line := range strings.Lines(passage) {
		key, isLong := lineKey(line)
		if long = long || isLong; !v[key] && (isLong || strings.ContainsAny(digest.WithoutNumber(line), "0123456789")) {
			if end = at + len(line); start < 0 {
				start = at
			}
		} else if !isLong && end == at && start >= 0 {
			end += len(line)
		}
		v[key] = true
		at += len(line)
	}
	if start < 0 {
		if long {
			return ""
		}
		start, end = 0, len(passage)
	}
	return strings.TrimRight(passage[start:end], " \r\n")
}

// attach quotes the first excerpts, as many as fit, with the prompt.
func (d *decider) attach(excerpts []Excerpt) {
	h, p := d.h, &d.next
	best := 0.0
	for _, e := range excerpts {
		best = max(best, e.Score)
	}
	match := min(1, best/FullScore)
	room := max(leastRecall, int(float64(recallBytes)*match*match))
	if soft, _ := d.limits(); soft > 0 {
		room = min(room, int(2*float64(soft-d.size())/d.Ratio)) // a token is over two bytes
	}
	var chosen []Excerpt
	for _, e := range excerpts {
		cost := len(e.Text)
		if !slices.ContainsFunc(chosen, func(c Excerpt) bool { return c.document() == e.document() }) {
			cost += len(e.Source) + 20
		}
		if cost <= room {
			chosen, room = append(chosen, e), room-cost
		}
	}
	if len(chosen) == 0 {
		return
	}
	const label = "Pleat: exact excerpts of folded work that may bear on the user's message. Files may have changed since."
	in := h.insertFrom(h.last()-1, h.last(), label, WriteExcerpts(chosen))
	in.Step, in.Prompt, in.Excerpts = h.last(), h.depth(), len(chosen)
	p.Inserts = append(slices.Clip(p.Inserts), in)
	d.changed(ReasonRecall)
}

// WriteExcerpts writes excerpts under their sources, the best source first and each in its own order.
func WriteExcerpts(excerpts []Excerpt) string {
	rank := map[[3]int]int{}
	for i, e := range slices.Backward(excerpts) {
		rank[e.document()] = i
	}
	key := func(e Excerpt) []int { return []int{rank[e.document()], e.Hit.Text, e.Start} }
	slices.SortFunc(excerpts, func(a, b Excerpt) int { return slices.Compare(key(a), key(b)) })
	var out strings.Builder
	for i, e := range excerpts {
		switch last := excerpts[max(i-1, 0)]; {
		case i == 0 || last.document() != e.document():
			fmt.Fprintf(&out, "\n## fold %s, %s\n", e.Fold, e.Source)
		case last.Hit.Text != e.Hit.Text || last.End != e.Start:
			out.WriteString("\n…\n")
		default:
			out.WriteString("\n")
		}
		out.WriteString(e.Text)
	}
	return strings.TrimPrefix(out.String(), "\n")
}

func (d *decider) foldAt(k int) string {
	folds := d.next.Folds
	i, _ := slices.BinarySearchFunc(folds, k, func(f *Fold, k int) int { return f.To - 1 - k })
	return folds[min(i, len(folds)-1)].ID
}
