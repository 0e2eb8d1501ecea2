package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
)

const (
	// leastTurn is the room of a turn that is told at all, and leastPassage that of a passage in it.
	leastTurn, leastPassage = 1200, 120
	// A turn's digest would like a byte for every tokensPerByte of its tokens, and no less than leastDigest.
	tokensPerByte, leastDigest = 6, 1500
)

// passage is one thing that was said, under a label that says by whom.
type passage struct {
	label, text string
	// quoted marks text from a tool's result, which must not be able to pass for a label.
	quoted bool
}

// within writes the passage with no more than about room bytes of its text.
func (p passage) within(room int) string {
	text := p.text
	if p.quoted {
		text = "> " + strings.ReplaceAll(text, "\n", "\n> ")
	}
	if len(text) > room {
		text = digest.Ends(text, room*2/3, room/3)
	}
	return p.label + text
}

// telling is what there is to tell of the turn whose steps are [from,to).
type telling struct {
	*History
	heading  string
	from, to int
	// The digest of the work goes between words and closing. work is the room that it would like.
	words, closing []passage
	work           int
}

// retell writes turns within about budget bytes. With work it adds each turn's digest and reply to
// what the user said. Nothing is shortened if all fits. Otherwise older turns get less, and the
// oldest but the very first are left out.
func retell(epochs []Past, budget int, work bool) string {
	var turns []*telling
	older := 0
	for _, past := range epochs {
		for turn := range past.Turns() {
			t := past.telling(turn, work)
			turns, older = append(turns, t), older+t.size()
		}
	}
	if len(turns) == 0 {
		return ""
	}
	reserved := min(turns[0].size(), budget/4) // the first turn tends to state the task
	older, budget = older-turns[0].size(), budget-reserved
	var told []string
	i := len(turns) - 1
	for ; i > 0 && budget > 0; i-- {
		older -= turns[i].size()
		text := turns[i].within(max(budget-older-(turns[0].size()-reserved), budget/3, leastTurn))
		told, budget = append(told, text), budget-len(text)
	}
	if i > 0 {
		told = append(told, fmt.Sprintf("(%s left out)", count(i, "turn")))
	}
	told = append(told, turns[0].within(max(reserved+max(budget, 0), leastTurn)))
	slices.Reverse(told)
	return strings.Join(told, "\n")
}

func (p Past) telling(turn int, work bool) *telling {
	from, to := p.Turn(turn)
	t := &telling{History: p.History, heading: "# Turn " + TurnID(p.Thread, p.FirstTurn+turn), from: from, to: min(to, p.last())}
	tokens := 0
	for k := from; k < to; k++ {
		if said := p.said(k); said != "" {
			t.words = append(t.words, passage{label: "User: ", text: said})
		}
		t.words, tokens = append(t.words, p.answers(k)...), tokens+p.steps[k].foldable
	}
	if !work || t.from == t.to {
		return t
	}
	t.work = max(min(tokens, leastDigest), tokens/tokensPerByte)
	if reply := p.reply(t.to - 1); reply != "" {
		t.closing = append(t.closing, passage{label: "Reply: ", text: reply})
	}
	if turn == p.Turns()-1 {
		if tasks := p.openTasks(t.to); tasks != "" {
			t.closing = append(t.closing, passage{label: "Open tasks:\n", text: tasks})
		}
	}
	return t
}

// answers returns the user's words in the results of step k: answers, approved plans, reasons for a
// refusal, and mid-work messages. They keep the client's wording, and are told as the results that
// they are, since a tool could print the same.
func (h *History) answers(k int) (all []passage) {
	if k == h.last() {
		return nil
	}
	spoken := h.steps[k].spoken
	h.blocks(h.steps[k+1].gap, h.steps[k+1].start, func(_ int, b *messages.Block) {
		spoken = spoken || b.Has(messages.Spoken) || midWork(b) != ""
	})
	if !spoken {
		return nil
	}
	for _, x := range h.exchanges(k, k+1, selection{}) {
		if x.use == nil || x.result == nil {
			continue
		}
		var texts []string
		if x.use.Has(messages.Spoken) || x.result.Has(messages.Spoken) {
			for _, asked := range x.Fields("question", "plan") {
				if !x.Failed && !strings.Contains(x.Output, strings.TrimSpace(asked)) {
					texts = append(texts, asked)
				}
			}
			texts = append(texts, x.Output)
		}
		if text := strings.TrimSpace(strings.Join(append(texts, midWork(x.result)), "\n")); text != "" {
			all = append(all, passage{"With the result of " + digest.OneLine(x.Name, 60) + ":\n", text, true})
		}
	}
	return all
}

// lengths returns those of the passages, shortest first, and the bytes that go to labels.
func (t *telling) lengths() (lengths []int, labels int) {
	labels = len(t.heading) + 1
	for _, p := range slices.Concat(t.words, t.closing) {
		length := len(p.text)
		if p.quoted {
			length += 2 * (1 + strings.Count(p.text, "\n"))
		}
		lengths, labels = append(lengths, length), labels+len(p.label)+1
	}
	slices.Sort(lengths)
	return lengths, labels
}

// size is the room in which nothing of the turn is shortened.
func (t *telling) size() int {
	lengths, size := t.lengths()
	for _, length := range lengths {
		size += length
	}
	return size + t.work
}

// within writes the turn in about room bytes. The digest gives way first, then the longest passages.
func (t *telling) within(room int) string {
	var work []string
	if t.work > 0 {
		var calls []digest.Call
		for _, x := range t.exchanges(t.from, t.to, selection{}) {
			calls = append(calls, x.Call)
		}
		if len(calls) > 0 {
			budget := min(t.work, max(room-(t.size()-t.work), room/4))
			work = []string{digest.Summarize(calls, digest.Options{Budget: budget, Unfinished: t.reply(t.to-1) == ""})}
		}
	}
	lengths, labels := t.lengths()
	left, each := room-labels-len(strings.Join(work, "")), 0
	for i, length := range lengths {
		each = max(left/(len(lengths)-i), leastPassage)
		left -= min(length, each)
	}
	lines := []string{t.heading}
	for _, p := range t.words {
		lines = append(lines, p.within(each))
	}
	lines = append(lines, work...)
	for _, p := range t.closing {
		lines = append(lines, p.within(each))
	}
	return strings.Join(outermost(lines, room+leastTurn), "\n")
}

// outermost drops lines from the middle until the rest fit room, since a turn may have any number
// of passages. The first two and the last stay.
func outermost(lines []string, room int) []string {
	for _, line := range lines {
		room -= len(line) + 1
	}
	gap := -1
	for room < 0 && len(lines) > 3 {
		gap = len(lines) / 2
		room += len(lines[gap]) + 1
		lines = slices.Delete(lines, gap, gap+1)
	}
	if gap < 0 {
		return lines
	}
	return slices.Insert(lines, gap, digest.Gap)
}
