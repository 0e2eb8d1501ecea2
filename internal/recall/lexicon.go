package recall

import (
	_ "embed"
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// People prompt in their own language, and tools print English. Each line of the glossary is a
// concept: the words that tools have for it and, after the colon, its Chinese, Japanese, Korean and
// Russian words. Traditional Chinese is listed only where it has another word, and then too in
// simplified characters. A word on several lines stands for all of them.
var (
	//go:embed words/glossary-code.txt
	codeGlossary string
	//go:embed words/glossary-services.txt
	servicesGlossary string
	//go:embed words/glossary-tools.txt
	toolsGlossary string
)

// grammar gives words their roles.
//
//go:embed words/grammar.txt
var grammar string

// concept is the English terms for one thing.
type concept []term

// role is what a word does for a prompt.
type role uint8

const (
	plain  role = iota
	vague       // counts only in a question or beside a plain word, as "plan" does not in "go on with the plan"
	light       // a character that is grammar by itself, but may be part of a word
	asking      // makes the prompt a question, and is not looked for
	filler      // is not looked for
)

// entry is what is known of a word. The zero entry is a plain word without a translation.
type entry struct {
	role     role
	concepts []*concept
}

// vocabulary is the glossary and the grammar, for look-up.
type vocabulary struct {
	// words has every word as it is spelled, and stems the Russian ones without their endings.
	words, stems map[string]entry
	// prefixes has every start of a Chinese, Japanese or Korean word.
	prefixes map[string]bool
}

// lexicon is built by the first search, so that other commands do not wait for it.
var lexicon = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{map[string]entry{}, map[string]entry{}, map[string]bool{}}
	roles := map[string]role{"vague": vague, "light": light, "asking": asking, "filler": filler}
	for name, words := range definitions(grammar) {
		v.define(words, func(e *entry) { e.role = roles[name] })
	}
	for english, words := range definitions(codeGlossary, servicesGlossary, toolsGlossary) {
		var c concept
		for word := range strings.FieldsSeq(english) {
			terms := appendTerms(nil, word)
			c = append(c, terms[len(terms)-1]) // the whole of "i18n", not its parts
		}
		v.define(words, func(e *entry) {
			if e.role > vague {
				e.role = plain // "имя" has the stem of "им"
			}
			if !slices.Contains(e.concepts, &c) {
				e.concepts = append(e.concepts, &c)
			}
		})
	}
	return v
})

func (v *vocabulary) define(words []string, change func(*entry)) {
	update := func(table map[string]entry, key string) {
		e := table[key]
		change(&e)
		table[key] = e
	}
	for _, word := range words {
		word = strings.Map(simplified, lowerForeign(word))
		update(v.words, word)
		if first, _ := utf8.DecodeRuneInString(word); scriptOf(first) == spaced {
			// The stemmer takes the end of "коммит" for an ending, and leaves it in "коммита".
			update(v.stems, word)
			update(v.stems, foreignStem(word))
			continue
		}
		for i := range word {
			v.prefixes[word[:i]] = true
		}
	}
}

// definitions yields what stands before the colon of each line, and the words after it.
func definitions(files ...string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for line := range contentLines(strings.Join(files, "\n")) {
			if head, words, _ := strings.Cut(line, ":"); !yield(head, strings.Fields(words)) {
				return
			}
		}
	}
}

// contentLines yields the lines that are neither empty nor comments.
func contentLines(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(file) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(line) {
				return
			}
		}
	}
}
