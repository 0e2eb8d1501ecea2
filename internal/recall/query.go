package recall

import (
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
	// mostPerDocument keeps one document that is all about a word from making the word look common.
	mostPerDocument = 4
)

var sentenceEnd = regexp.MustCompile(`[.!?:;]\s|[。！？；：\n]`)

// set holds terms of a query, by their position in it.
type set uint64

// query is the terms to look for.
type query struct {
	terms []term
	// own is how many of the terms are the prompt's; the rest are related ones.
	own int
	// sentences divides the terms by where they stand in the prompt.
	sentences []set
	// low, middle and high hold the terms that have each third of a hash, so that find needs no branch.
	low, middle [1 << 11]set
	high        [1 << 10]set
	// sums[i][b] is the weight of the terms in byte i of a set, if that byte is b.
	sums [maxTerms / 8][256]float32
}

// find returns the set that holds only t, or the empty one.
func (q *query) find(t term) set { return q.low[t&2047] & q.middle[t>>11&2047] & q.high[t>>22] }

func (q *query) add(t term) {
	if len(q.terms) < maxTerms && q.find(t) == 0 {
		bit := set(1) << len(q.terms)
		q.low[t&2047] |= bit
		q.middle[t>>11&2047] |= bit
		q.high[t>>22] |= bit
		q.terms = append(q.terms, t)
	}
}

// parse returns the query for a prompt.
func (x corpora) parse(text string) *query {
	if len(text) > 2*maxQuery {
		text = text[:maxQuery] + " " + text[len(text)-maxQuery:]
	}
	q := &query{}
	for _, t := range x.rarest(queryTerms(text)) {
		q.add(t)
	}
	q.own = len(q.terms)
	for _, t := range q.terms[:q.own] {
		for _, other := range related[t] {
			q.add(other)
		}
	}
	for _, sentence := range sentenceEnd.Split(text, maxSentences) {
		var has set
		for _, t := range queryTerms(sentence) {
			has |= q.find(t)
			for _, other := range related[t] {
				has |= q.find(other)
			}
		}
		q.sentences = append(q.sentences, has)
	}
	return q
}

// rarest returns terms if they are few, and otherwise the rarest that the index has, in their order.
func (x corpora) rarest(terms []term) []term {
	distinct := slices.Compact(slices.Sorted(slices.Values(terms)))
	if len(distinct) <= maxTerms {
		return terms
	}
	distinct = slices.DeleteFunc(distinct, func(t term) bool { return x.count(t) == 0 })
	slices.SortStableFunc(distinct, func(a, b term) int { return x.count(a) - x.count(b) })
	distinct = distinct[:min(len(distinct), maxTerms)]
	return slices.DeleteFunc(terms, func(t term) bool { return !slices.Contains(distinct, t) })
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
	for i, count := range counts[:len(q.terms)] {
		weight := math.Log(1 + (n-float64(count)+0.5)/(float64(count)+0.5))
		if i >= q.own {
			weight *= relatedWeight
		}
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
