package digest

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// identifiers yields the words of text that only code or a machine would write: those with digits,
// joiners or inner capitals.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); i++ {
			start, odd, letters := i, false, false
			for ; i < len(text); i++ {
				c := text[i]
				if isLetter(c) {
					letters, odd = true, odd || c < 'a' && i > start && text[i-1] >= 'a'
				} else if odd = odd || isDigit(c); !isDigit(c) {
					if i == start || c != '_' && c != '-' {
						break
					}
					odd = true
				}
			}
			if n := i - start; odd && (letters || n > 6) && n >= 6 && n <= 64 && !yield(text[start:i]) {
				return
			}
		}
	}
}

var (
	nameLife   = 20.0
	nameInput  = 4.0
	nameOut    = 20.0
	nameSource = 0.5
	nameRepeat = 0.3
)

// Names lists the identifiers of calls that the agent is most likely to need, within budget bytes,
// leaving out those that occur in any of the texts inView.
func Names(calls []Call, inView iter.Seq[string], budget int) string {
	type name struct {
		text  string
		worth float64
		call  int
	}
	var names []name
	index := map[string]int{}
	add := func(text string, at int, worth float64) {
		for word := range identifiers(text) {
			i, ok := index[word]
			if !ok {
				i, index[word], names = len(names), len(names), append(names, name{text: word, call: -1})
			}
			if n := &names[i]; n.call != at {
				n.worth, n.call = n.worth+worth, at
			} else {
				n.worth += worth * nameRepeat / 4
			}
		}
	}
	for at := range calls {
		c := &calls[at]
		fresh := 1 / (1 + float64(len(calls)-1-at)/nameLife)
		for _, f := range c.Input {
			if c.Names(f) {
				add(Clip(f.Value, 400), at, nameInput*fresh)
			} else {
				add(f.Value, at, nameSource*2*fresh)
			}
		}
		worth := fresh * (0.5 + nameOut/(10+float64(len(c.Output))/100))
		if c.Shape() == Read {
			worth *= nameSource
		}
		add(Plain(c.Output), at, worth)
	}
	for text := range inView {
		for word := range identifiers(text) {
			if i, ok := index[word]; ok {
				names[i].worth = 0
			}
		}
	}
	slices.SortStableFunc(names, func(a, b name) int {
		return cmp.Compare(b.worth/float64(len(b.text)+8), a.worth/float64(len(a.text)+8))
	})
	var chosen []string
	for _, n := range names {
		if budget -= len(n.text) + 1; budget < 0 || n.worth == 0 {
			break
		}
		chosen = append(chosen, n.text)
	}
	slices.Sort(chosen)
	return strings.Join(chosen, " ")
}
