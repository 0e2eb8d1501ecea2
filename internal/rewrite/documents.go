package rewrite

import (
	"sort"
	"strings"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/recall"
)

// aboutLength bounds each part of a call's description.
const aboutLength = 400

// document is what recall can find of one call, or of something that was said.
type document struct {
	recall.Document
	source string
}

// documents decodes step k.
func (h *History) documents(k int) (all []document) {
	s := &h.steps[k]
	add := func(source, about string, backdrop bool, texts ...recall.Text) {
		all = append(all, document{recall.Document{Step: k, Item: len(all), Turn: s.turn, About: about, Texts: texts, Backdrop: backdrop}, source})
	}
	h.blocks(s.gap, s.start, func(message int, b *messages.Block) {
		switch {
		case h.Messages[message].Role != messages.User:
		case b.Kind == messages.Notice:
			add("a background task's report", "", false, recall.Text{Kind: recall.Output, Text: h.Text(message, b)})
		case b.Kind == messages.Words || b.Kind == messages.MidWork:
			add("the user wrote", "", true, recall.Text{Kind: recall.Words, Text: h.Text(message, b)})
		}
	})
	for _, x := range h.exchanges(k, min(k+1, h.last()), selection{tools: func(name string) bool { return !IsFoldTool(name) }}) {
		kind, about := recall.Output, x.Name+" "+digest.Clip(x.Said, aboutLength)
		if x.Shape() == digest.Read && !x.Failed {
			kind = recall.Source
		}
		texts := []recall.Text{{Kind: kind, Text: digest.Plain(x.Output)}}
		var short []string
		for _, f := range x.Input {
			if len(f.Value) > aboutLength/4 || strings.Contains(f.Value, "\n") {
				texts = append(texts, recall.Text{Kind: recall.Input, Text: f.Value})
			} else if !x.Names(f) {
				short = append(short, f.Key+": "+f.Value)
			}
			if x.Names(f) {
				about += " " + digest.Clip(f.Value, aboutLength)
			}
		}
		if x.Failed {
			about += " failed error"
		}
		texts = append(texts, recall.Text{Kind: recall.Input, Text: strings.Join(short, "\n")}, recall.Text{Kind: recall.Words, Text: x.Said})
		if x.result != nil {
			if words := midWork(x.result); words != "" {
				texts = append(texts, recall.Text{Kind: recall.Words, Text: words})
			}
		}
		add(digest.Clip(x.Name, 60)+": "+x.Subject(), about, false, texts...)
	}
	if s.calls == 0 {
		h.blocks(s.start, s.end, func(message int, b *messages.Block) {
			if b.Kind == messages.Words {
				add("you replied", "", true, recall.Text{Kind: recall.Words, Text: h.Text(message, b)})
			}
		})
	}
	return all
}

// Documents returns what recall can find in the steps [from,to).
func (h *History) Documents(from, to int) (all []recall.Document) {
	for k := from; k < min(to, len(h.steps)); k++ {
		for _, d := range h.documents(k) {
			all = append(all, d.Document)
		}
	}
	return all
}

// Fingerprint returns that of the history up to step k, and false if it has fewer steps.
func (h *History) Fingerprint(k int) (uint64, bool) {
	if k > h.last() {
		return 0, false
	}
	return h.chain[h.steps[k].depth], true
}

// Shared returns how many steps, with their results, the history has in common with other from the start.
func (h *History) Shared(other *History) int {
	return sort.Search(min(h.last(), other.last()), func(k int) bool {
		return h.chain[h.steps[k+1].depth] != other.chain[other.steps[k+1].depth]
	})
}
