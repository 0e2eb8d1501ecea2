package recall

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Hit is a passage that matches a query: the bytes [Start,End) of one text of a document.
type Hit struct {
	Step, Item, Text int
	Start, End       int
	// Score is the weight of the query's words in and around the passage. A word that is unique in
	// a thread of ordinary size weighs about 7.
	Score float64
}

const (
	// maxTerms is how many of a query's terms count; a longer query keeps its rarest.
	maxTerms = 64
	// maxQuery is how much is read at each end of a long query.
	maxQuery = 4 << 10
)

// What a query's word counts for a passage that lacks it, by where it stands instead.
var (
	inAbout     = 0.8
	inNeighbour = 0.45
	inDocument  = 0.3
	inNearby    = 0.25
	inBackdrop  = 0.15
	// adjacency is what two words add by following each other as in the query.
	adjacency = 0.3
	// crowding lowers each further passage of one document.
	crowding     = 0.93
	lengthWeight = 0.15
	kindWeight   = [...]float64{Output: 1, Source: 0.9, Input: 0.9, Words: 0.8}
	openingBonus = 0.1
)

// set holds terms of a query, by their position in it.
type set uint64

// query is the terms to look for.
type query struct {
	terms []term
	// slots finds a term's position, plus one, from its hash, by open addressing.
	slots   [1 << 14]uint16
	weights []float64
}

func newQuery(terms []term) *query {
	q := &query{}
	for _, t := range terms {
		if slot := q.slot(t); q.slots[slot] == 0 && !stopTerms[t] {
			q.terms = append(q.terms, t)
			q.slots[slot] = uint16(len(q.terms))
		}
	}
	return q
}

func (q *query) slot(t term) int {
	slot := int(t>>8) % len(q.slots)
	for q.slots[slot] != 0 && q.terms[q.slots[slot]-1] != t {
		slot = (slot + 1) % len(q.slots)
	}
	return slot
}

// each calls visit with every passage and its terms, in order.
func (x Index) each(visit func(s *segment, p *passage, terms []term)) {
	for _, s := range x.segments {
		from := int32(0)
		for i := range s.passages {
			p := &s.passages[i]
			visit(s, p, s.terms[from:p.termsEnd])
			from = p.termsEnd
		}
	}
}

// narrow keeps the rarest terms that occur at all.
func (x Index) narrow(q *query) *query {
	counts := make([]int, len(q.terms)+1)
	for _, s := range x.segments {
		for _, t := range s.terms {
			counts[q.slots[q.slot(t)]]++
		}
	}
	count := func(t term) int { return counts[q.slots[q.slot(t)]] }
	found := slices.DeleteFunc(slices.Clone(q.terms), func(t term) bool { return count(t) == 0 })
	slices.SortStableFunc(found, func(a, b term) int { return count(a) - count(b) })
	rare := found[:min(len(found), maxTerms)]
	return newQuery(slices.DeleteFunc(slices.Clone(q.terms), func(t term) bool { return !slices.Contains(rare, t) }))
}

// match is what one passage has of a query.
type match struct {
	*passage
	owner    int // its document, counted over all segments
	has      set
	adjacent set // the terms that directly follow the query's previous one
	length   int
}

// surroundings is what a document has of a query.
type surroundings struct {
	*document
	about, anywhere set
}

// Search returns the best passages for a text, at most limit and best first, among the documents
// of the steps that wanted accepts.
func (x Index) Search(text string, limit int, wanted func(step int) bool) []Hit {
	if len(text) > 2*maxQuery {
		text = text[:maxQuery] + " " + text[len(text)-maxQuery:]
	}
	q := newQuery(appendTerms(nil, text))
	if len(q.terms) > maxTerms {
		q = x.narrow(q)
	}
	if len(q.terms) == 0 {
		return nil
	}
	matches, documents := x.scan(q)
	q.weigh(matches)
	backdrops := map[int32]set{}
	for _, d := range documents {
		if d.backdrop {
			backdrops[d.turn] |= d.anywhere
		}
	}
	type scored struct {
		*match
		score float64
	}
	var best []scored
	for i := range matches {
		m := &matches[i]
		d := &documents[m.owner]
		if m.text == about || m.has|d.about == 0 || !wanted(int(d.step)) {
			continue
		}
		var neighbours, nearby set
		for _, j := range [2]int{i - 1, i + 1} {
			if j < len(matches) && matches[j].owner == m.owner && matches[j].text == m.text {
				neighbours |= matches[j].has
			}
		}
		for j := max(0, m.owner-2); j < min(len(documents), m.owner+3); j++ {
			nearby |= documents[j].about
		}
		own := q.sum(m.has) / (1 - lengthWeight + lengthWeight*max(float64(m.length)/typicalTerms, 0.5))
		score, seen := own+adjacency*q.sum(m.adjacent), m.has
		for _, ring := range [...]struct {
			has    set
			weight float64
		}{{d.about, inAbout}, {neighbours, inNeighbour}, {d.anywhere, inDocument}, {nearby, inNearby}, {backdrops[d.turn], inBackdrop}} {
			score, seen = score+ring.weight*q.sum(ring.has&^seen), seen|ring.has
		}
		if m.kind == Output && (m.start == 0 || i+1 == len(matches) || matches[i+1].text != m.text) {
			score *= 1 + openingBonus // a command's outcome is at one of its ends
		}
		best = append(best, scored{m, score * kindWeight[m.kind]})
	}
	byScore := func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.score, a.score), b.owner-a.owner, int(a.text-b.text), int(a.start-b.start))
	}
	top := 0.0
	for _, b := range best {
		top = max(top, b.score)
	}
	best = slices.DeleteFunc(best, func(b scored) bool { return b.score < top/4 })
	slices.SortFunc(best, byScore)
	best = best[:min(len(best), 4*limit)]
	taken := map[int]float64{}
	for i, b := range best {
		best[i].score *= math.Pow(crowding, taken[b.owner])
		taken[b.owner]++
	}
	slices.SortFunc(best, byScore)
	hits := make([]Hit, min(len(best), limit))
	for i := range hits {
		b, d := best[i], documents[best[i].owner]
		hits[i] = Hit{int(d.step), int(d.item), int(b.text), int(b.start), int(b.end), b.score}
	}
	return hits
}

var typicalTerms = float64(passageBytes) / 7

// scan finds the query's terms in every passage.
func (x Index) scan(q *query) (matches []match, documents []surroundings) {
	n := 0
	for _, s := range x.segments {
		n += len(s.passages)
	}
	matches = make([]match, 0, n)
	x.each(func(s *segment, p *passage, terms []term) {
		if p.text == about {
			documents = append(documents, surroundings{document: &s.documents[p.document]})
		}
		m := match{passage: p, owner: len(documents) - 1, length: len(terms)}
		last, lastAt := uint16(0), 0
		for i, t := range terms {
			if q.slots[int(t>>8)%len(q.slots)] == 0 {
				continue
			}
			if position := q.slots[q.slot(t)]; position > 0 {
				if m.has |= 1 << (position - 1); position == last+1 && last > 0 && i-lastAt <= 2 {
					m.adjacent |= 1 << (position - 1)
				}
				last, lastAt = position, i
			}
		}
		d := &documents[m.owner]
		if d.anywhere |= m.has; p.text == about {
			d.about = m.has
		}
		matches = append(matches, m)
	})
	return matches, documents
}

// weigh gives each term its inverse frequency, as BM25 does.
func (q *query) weigh(matches []match) {
	var counts [maxTerms]int
	for i := range matches {
		for has := uint64(matches[i].has); has != 0; has &= has - 1 {
			counts[bits.TrailingZeros64(has)]++
		}
	}
	// A small index is weighed as if it were larger, or its few passages would make every word look common.
	n := float64(max(len(matches), 200))
	for _, count := range counts[:len(q.terms)] {
		q.weights = append(q.weights, math.Log(1+(n-float64(count)+0.5)/(float64(count)+0.5)))
	}
}

func (q *query) sum(s set) (weight float64) {
	for has := uint64(s); has != 0; has &= has - 1 {
		weight += q.weights[bits.TrailingZeros64(has)]
	}
	return weight
}
