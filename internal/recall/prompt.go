package recall

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// stopWords say nothing of what a prompt is about. They are compared as they are spelled, since
// the stem of "through" is also that of "throughput".
var stopWords = func() map[string]bool {
	const words = `
	a about above after again all also am an and any anything are around as at back be because been before being both but by
	can could did do does doing done don during each earlier either else even ever every exactly few for from further get go going
	good got great had has have having he her here him his how however i if in into is it its just kind know let like ll look made make many may
	maybe me mean might more most much must my need no nor not nothing now of off ok okay on once one only or other our ours out over own please
	quite rather re really right said same say see seem shall she should since so some something sounds still such sure tell than thank thanks that
	the their them then there these they thing think this those though through to too try until up upon us use used ve very via want was way we well
	were what whatever when where whether which while who whom whose why will with within without would yeah yep yes yet you your
	looks looking makes making needs needed used uses using wants wanted seems says tried trying things gets means knows
	don didn doesn isn wasn aren
	ahead continue proceed fine nice cool perfect lgtm hmm hi hello`
	spelled := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		spelled[word] = true
	}
	return spelled
}()

// clue is something that a prompt gives to look for.
type clue struct {
	origin origin
	// term is the word as the index has it. A translation has a concept instead.
	term    term
	concept *concept
}

// origin says where a clue comes from.
type origin uint8

const (
	spelled    origin = iota // a word of a script with spaces
	paired                   // one or two Chinese, Japanese or Korean characters
	translated               // the glossary
	origins
)

// mention is a clue at its place in a prompt.
type mention struct {
	clue
	sentence int
	// weight is what it counts beside an ordinary word of the prompt.
	weight float64
}

// reader collects the clues of a prompt.
type reader struct {
	mentions []mention
	sentence int
	// clause is where the mentions since the last comma start, and asks whether a question word is among them.
	clause int
	asks   bool
	// asked lists the mentions in clauses with a question word.
	asked []int
	// pointed is whether the prompt has a question mark or a word that is not vague.
	pointed bool
}

// readPrompt returns the clues of a prompt in their order, and none if it only acknowledges.
func readPrompt(text string) []mention {
	r := reader{pointed: strings.ContainsAny(text, "?？")}
	for i, sentence := range sentenceEnd.Split(text, maxSentences) {
		r.sentence = i
		r.read(sentence)
		r.endClause()
	}
	if !r.pointed && len(r.asked) == 0 {
		return nil
	}
	// A Chinese sentence runs on over many commas, and its question may be two characters of a hundred.
	for _, i := range r.asked {
		r.mentions[i].weight *= min(askedWeight, float64(len(r.mentions))/float64(len(r.asked)))
	}
	return r.mentions
}

func (r *reader) read(text string) {
	for i := 0; i < len(text); {
		c, size := utf8.DecodeRuneInString(text[i:])
		end := i + size
		switch {
		case inIdentifier(c):
			if end = runEnd(text, i, inIdentifier); !stopWords[strings.ToLower(text[i:end])] {
				r.note(spelled, plain, 1, appendTerms(nil, text[i:end])...)
			}
		case scriptOf(c) != spaced:
			end = runEnd(text, i, func(c rune) bool { return scriptOf(c) != spaced })
			r.readUnspaced([]rune(strings.Map(simplified, text[i:end])))
		case otherWidth(c):
			end = runEnd(text, i, otherWidth)
			r.read(norm.NFKC.String(text[i:end]))
		case unicode.IsLetter(c):
			end = runEnd(text, i, inForeignWord)
			r.readForeign(lowerForeign(text[i:end]))
		case c == '，' || c == ',' || c == '、':
			r.endClause()
		}
		i = end
	}
}

func (r *reader) endClause() {
	for i := r.clause; r.asks && i < len(r.mentions); i++ {
		r.asked = append(r.asked, i)
	}
	r.clause, r.asks = len(r.mentions), false
}

func inIdentifier(r rune) bool {
	return r < utf8.RuneSelf && (classOf[r] != separator || r == '_' || r == '-')
}

func (r *reader) readForeign(word string) {
	stem := foreignStem(word)
	e, known := lexicon().words[word]
	if !known {
		e = lexicon().stems[stem]
	}
	if r.translate(e); e.role < asking {
		r.note(spelled, e.role, 1, appendStem(nil, stem)...)
	}
}

func (r *reader) note(from origin, as role, weight float64, terms ...term) {
	for _, t := range terms {
		r.mentions = append(r.mentions, mention{clue{origin: from, term: t}, r.sentence, weight})
		r.pointed = r.pointed || as != vague
	}
}

// translate notes what a word of the lexicon means.
func (r *reader) translate(e entry) {
	r.asks = r.asks || e.role == asking
	for _, c := range e.concepts {
		r.mentions = append(r.mentions, mention{clue{origin: translated, concept: c}, r.sentence, 1})
	}
}
