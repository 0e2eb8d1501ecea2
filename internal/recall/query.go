package recall

import (
	"cmp"
	"math"
	"math/bits"
	"regexp"
	"slices"
)

const (
	// maxTerms is how many of a query's terms count; a longer query keeps its rarest.
	maxTerms = 64
	// maxQuery is how much is read at each end of a long prompt.
	maxQuery     = 4 << 10
	maxSentences = 12
	// relatedWeight is what a related word counts beside one of the prompt's own.
	relatedWeight = 0.8
	// askedWeight is what a word counts in the clause with the question word, if the rest of the prompt is as long.
	askedWeight = 2.0
	// mostPerDocument keeps one document that is all about a word from making the word look common.
	mostPerDocument = 4
)

var sentenceEnd = regexp.MustCompile(`[.!?:;]\s|[。！？；：\n]`)

// set holds terms of a query, by their position in it. The words of one concept share a position,
// so that they count once and are only as rare as all of them together.
type set uint64

// query is the terms to look for.
type query struct {
	size int
	// weights says what each term counts, its rarity aside.
	weights [maxTerms]float64
	// sentences divides the terms by where they stand in the prompt.
	sentences []set
	// low, middle and high hold the terms that have each third of a hash, so that find needs no branch.
	low, middle [1 << 11]set
	high        [1 << 10]set
	// sums[i][b] is the weight of the terms in byte i of a set, if that byte is b.
	sums [maxTerms / 8][256]float32
}

// find returns the positions that t has.
func (q *query) find(t term) set { return q.low[t&2047] & q.middle[t>>11&2047] & q.high[t>>22] }

// add gives the next position to terms, unless the first has one or none is left. Any mix of their
// thirds matches too, which for a few terms is about as rare as two words with one hash.
func (q *query) add(sentence int, weight float64, terms ...term) {
	if q.size < maxTerms && q.find(terms[0]) == 0 {
		bit := set(1) << q.size
		for _, t := range terms {
			q.low[t&2047] |= bit
			q.middle[t>>11&2047] |= bit
			q.high[t>>22] |= bit
		}
		q.size++
	}
	if has := q.find(terms[0]); has != 0 {
		i := bits.TrailingZeros64(uint64(has))
		q.weights[i] = max(q.weights[i], weight)
		q.sentences[sentence] |= has
	}
}

// parse returns the query for a prompt.
func (x corpora) parse(text string) *query {
	if len(text) > 2*maxQuery {
		text = text[:maxQuery] + " " + text[len(text)-maxQuery:]
	}
	mentions := readPrompt(text)
	if len(mentions) == 0 {
		return &query{}
	}
	q := &query{sentences: make([]set, mentions[len(mentions)-1].sentence+1)}
	kept, crowded := x.rarest(mentions)
	for _, m := range mentions {
		if m.origin != translated && kept[m.clue] {
			q.add(m.sentence, m.weight, m.term)
		}
	}
	for _, m := range mentions {
		if m.origin == translated && kept[m.clue] {
			q.add(m.sentence, m.weight, *m.concept...)
		}
	}
	for _, m := range mentions {
		for _, other := range related[m.term] {
			if !crowded || x.count(other) > 0 {
				q.add(m.sentence, relatedWeight*m.weight, other)
			}
		}
	}
	return q
}

// rarest returns all the clues if they are few, and otherwise the rarest that the index has. Their
// origins take turns, because counts are rough: of a long prompt's many pairs that the index lacks,
// enough would look rare to crowd out all else.
func (x corpora) rarest(mentions []mention) (kept map[clue]bool, crowded bool) {
	kept = make(map[clue]bool, len(mentions))
	type counted struct {
		clue
		count int
	}
	var present [origins][]counted
	for _, m := range mentions {
		if kept[m.clue] {
			continue
		}
		kept[m.clue] = true
		if n := x.frequency(m.clue); n > 0 {
			present[m.origin] = append(present[m.origin], counted{m.clue, n})
		}
	}
	if len(kept) <= maxTerms {
		return kept, false
	}
	clear(kept)
	for _, clues := range present {
		slices.SortFunc(clues, func(a, b counted) int { return cmp.Or(a.count-b.count, cmp.Compare(a.term, b.term)) })
	}
	for i := range maxTerms {
		for _, clues := range present {
			if i < len(clues) && len(kept) < maxTerms {
				kept[clues[i].clue] = true
			}
		}
	}
	return kept, true
}

// frequency says roughly how often a clue occurs.
func (x corpora) frequency(c clue) (n int) {
	if c.origin != translated {
		return x.count(c.term)
	}
	for _, t := range *c.concept {
		n += x.count(t)
	}
	return n
}

// weigh gives each term its inverse frequency, as BM25 does.
func (q *query) weigh(matches []match) {
	var counts [maxTerms]int
	var seen [mostPerDocument]set // the terms that the document has had more than i times
	for i := range matches {
		m := &matches[i]
		if m.text == about {
			clear(seen[:])
		}
		for has := uint64(m.has &^ seen[len(seen)-1]); has != 0; has &= has - 1 {
			counts[bits.TrailingZeros64(has)]++
		}
		for j := len(seen) - 1; j > 0; j-- {
			seen[j] |= seen[j-1] & m.has
		}
		seen[0] |= m.has
	}
	// A small index is weighed as if it were larger, or its few passages would make every word look common.
	n := float64(max(len(matches), 200))
	for i, count := range counts[:q.size] {
		weight := q.weights[i] * math.Log(1+(n-float64(count)+0.5)/(float64(count)+0.5))
		for b := range q.sums[i/8] {
			q.sums[i/8][b] += float32(weight) * float32(b>>(i%8)&1)
		}
	}
}

func (q *query) sum(s set) float64 {
	weight := q.sums[0][byte(s)] + q.sums[1][byte(s>>8)] + q.sums[2][byte(s>>16)]
	for i := 3; s>>(8*i) != 0; i++ {
		weight += q.sums[i][byte(s>>(8*i))]
	}
	return float64(weight)
}
