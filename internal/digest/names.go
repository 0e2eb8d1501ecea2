package digest

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
)

// identifiers yields, with their offsets, the words of text that only code or a machine would write: those with digits,
// joiners or inner capitals.
func identifiers(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(text); i++ {
			first := wordBytes[text[i]]
			if first&(letterByte|digitByte) == 0 {
				continue
			}
			start, inner, last := i, uint8(0), first
			for i++; i < len(text); i++ {
				class := wordBytes[text[i]]
				if class == 0 {
					break
				}
				inner, last = inner|class&^capitalByte|class&(last<<1)&capitalByte, class // a capital counts after a small letter
			}
			n, has := i-start, inner|first&^capitalByte
			if n >= 6 && n <= 64 && has&(digitByte|joinerByte|capitalByte) != 0 && (has&letterByte != 0 || n > 6) && !yield(start, text[start:i]) {
				return
			}
		}
	}
}

// What a byte is to an identifier.
const (
	smallByte = 1 << iota
	capitalByte
	letterByte
	digitByte
	joinerByte
)

var wordBytes = func() (classes [256]uint8) {
	for c := byte('a'); c <= 'z'; c++ {
		classes[c], classes[c-'a'+'A'] = letterByte|smallByte, letterByte|capitalByte
	}
	for c := '0'; c <= '9'; c++ {
		classes[c] = digitByte
	}
	classes['_'], classes['-'] = joinerByte, joinerByte
	return classes
}()

// minNameOdds is the log odds of being used soon from which a name is worth listing: about 1 in 1,000.
const minNameOdds = -7

// name is an identifier and where it came up.
type name struct {
	text string
	// about counts the calls that were about it, last is the last call that held it, and smallest
	// the size of the smallest text that did.
	about, last, smallest int
	inPath                bool
	odds                  float64
}

// rate sets the log odds that a command, path or pattern of the next 25 steps will use the name.
// The weights are a logistic regression on recorded Claude Code sessions.
func (n *name) rate(now int) {
	n.odds = -3.25 + 1.25*ln(n.about) - 0.47*ln(now-n.last) - 0.49*ln(n.smallest/100) + when(n.inPath, 0.35) +
		when(strings.ContainsAny(n.text, "0123456789"), -0.47) + when(n.text[0] < 'a', -0.55)
}

// Names holds the identifiers of folded calls, rated by how likely the agent is to need each.
type Names struct {
	names []name
	index map[string]int
}

// Names finds the identifiers. It may run beside WorkingSet.
func (r *Recent) Names() *Names {
	var names []name
	index := map[string]int{}
	add := func(text string, at, about int) {
		for start, word := range identifiers(text) {
			i, ok := index[word]
			if !ok {
				i, index[word], names = len(names), len(names), append(names, name{text: word, smallest: len(text)})
			}
			n, after := &names[i], text[start+len(word):]
			n.about, n.last, n.smallest = n.about+about, at, min(n.smallest, len(text))
			n.inPath = n.inPath || start > 0 && text[start-1] == '/' || len(after) > 1 && after[0] == '.' && after[1] >= 'a'
		}
	}
	for at := range r.Folded {
		c := &r.Calls[at]
		for _, f := range c.Input {
			if c.Names(f) {
				add(Clip(f.Value, 400), at, 1)
			} else {
				add(f.Value, at, 0)
			}
		}
		// No name would make the list for standing in a large, old output.
		best := name{text: "name", last: at, smallest: len(c.Output)}
		if best.rate(len(r.Calls) - 1); best.odds >= minNameOdds {
			add(Plain(c.Output), at, 0)
		}
	}
	for i := range names {
		names[i].rate(len(r.Calls) - 1)
	}
	return &Names{names, index}
}

// Omit leaves out the names that occur in a text that is in view.
func (n *Names) Omit(text string) {
	for _, word := range identifiers(text) {
		if i, ok := n.index[word]; ok {
			n.names[i].odds = math.Inf(-1)
		}
	}
}

// List returns the likeliest names, within budget bytes.
func (n *Names) List(budget int) string {
	names := slices.DeleteFunc(slices.Clone(n.names), func(n name) bool { return n.odds < minNameOdds })
	slices.SortStableFunc(names, func(a, b name) int { return cmp.Compare(b.odds, a.odds) })
	var chosen []string
	for _, n := range names {
		if budget -= len(n.text) + 1; budget < 0 {
			break
		}
		chosen = append(chosen, n.text)
	}
	slices.Sort(chosen)
	return strings.Join(chosen, " ")
}
