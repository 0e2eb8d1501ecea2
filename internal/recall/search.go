package recall

import (
	"cmp"
	"math"
	"slices"
)

// Hit is a passage that matches a query: the bytes [Start,End) of one text of a document.
type Hit struct {
	// Corpus is the position of the index among those searched.
	Corpus           int
	Step, Item, Text int
	Start, End       int
	// Score is the weight of the query's words in and around the passage. A word that is unique in
	// a thread of ordinary size weighs about 7.
	Score float64
}

// A question names a passage by its surroundings as much as by its words: the command that printed
// it, what the agent said, the task in hand. These say what a word counts for a passage that lacks
// it, by where it stands instead.
const (
	inAbout    = 1.1  // the call's command, path or description, or the words before it
	inPrevious = 0.85 // the passage before, as a heading does
	inNext     = 0.5
	inNearby   = 0.4 // the two calls on either side
	inBackdrop = 0.25
	inDocument = 0.1
)

const (
	// adjacency is what two words add by following each other as in the prompt.
	adjacency = 0.15
	// otherSentences is what the rest of a prompt counts beside its best sentence.
	otherSentences = 0.2
	// lengthWeight is BM25's b, for passages of about typicalTerms.
	lengthWeight = 0.3
	typicalTerms = passageBytes / 7.0
	// atEnds favours both ends of a command's output, where its outcome is.
	atEnds = 1.2
	// saidWeight discounts what was said against what was done.
	saidWeight = 0.6
	// crowding lowers each further passage of one document.
	crowding = 0.95
)

// byLength is what a passage's own words count, by how many terms it has.
var byLength = func() (table [passageBytes]float64) {
	for n := range table {
		table[n] = 1 / (1 - lengthWeight + lengthWeight*max(float64(n)/typicalTerms, 0.5))
	}
	return table
}()

// match is what one passage has of a query.
type match struct {
	*passage
	has    set
	owner  int32 // its document, counted over all segments
	length int32
}

// surroundings is what a document has of a query.
type surroundings struct {
	*document
	corpus                          int
	terms                           []term // of its segment
	about, anywhere, nearby, inTurn set
}

// scored is a match with its score.
type scored struct {
	*match
	score float64
}

// byScore puts the newer of two equal passages first.
func byScore(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Or(int(b.owner-a.owner), int(a.text-b.text), int(a.start-b.start))
}

// Search returns the best passages for a prompt, at most limit and best first, among the documents
// of the steps that wanted accepts.
func Search(prompt string, limit int, wanted func(corpus, step int) bool, indexes ...Index) []Hit {
	x := corpora(indexes)
	q := x.parse(prompt)
	if q.size == 0 {
		return nil
	}
	matches, documents := x.scan(q)
	q.weigh(matches)
	surround(documents)
	var best []scored
	least, most := 0.0, 2*limit // crowding may yet bring up some of those past the limit
	trim := func() {
		slices.SortFunc(best, byScore)
		best = slices.DeleteFunc(best[:min(len(best), most)], func(b scored) bool { return b.score < least })
	}
	for i := len(matches) - 1; i >= 0; i-- {
		m := &matches[i]
		d := &documents[m.owner]
		if m.text == about || m.has|d.about == 0 {
			continue
		}
		if score := q.score(matches, i, d, least); score > least && wanted(d.corpus, int(d.step)) {
			best, least = append(best, scored{m, score}), max(least, score/3)
		}
		if len(best) == 2*most {
			if trim(); len(best) == most {
				least = best[most-1].score
			}
		}
	}
	trim()
	taken := map[int32]float64{}
	for i, b := range best {
		best[i].score *= math.Pow(crowding, taken[b.owner])
		taken[b.owner]++
	}
	slices.SortFunc(best, byScore)
	hits := make([]Hit, min(len(best), limit))
	for i := range hits {
		b, d := best[i], documents[best[i].owner]
		hits[i] = Hit{d.corpus, int(d.step), int(d.item), int(b.text), int(b.start), int(b.end), b.score}
	}
	return hits
}

// surround fills in what stands around each document.
func surround(documents []surroundings) {
	backdrops := map[[2]int]set{}
	for _, d := range documents {
		if d.backdrop {
			backdrops[[2]int{d.corpus, int(d.turn)}] |= d.anywhere
		}
	}
	for i := range documents {
		d := &documents[i]
		d.inTurn = backdrops[[2]int{d.corpus, int(d.turn)}]
		for _, other := range documents[max(0, i-2):min(len(documents), i+3)] {
			d.nearby |= other.about
		}
	}
}

// score scores matches[i], or returns zero if that would be below least.
func (q *query) score(matches []match, i int, d *surroundings, least float64) float64 {
	m := &matches[i]
	beside := func(j int) (has set, exists bool) {
		if j < len(matches) && matches[j].owner == m.owner && matches[j].text == m.text {
			return matches[j].has, true
		}
		return 0, false
	}
	previous, follows := beside(i - 1) // every document starts with its About, so i is not zero
	next, precedes := beside(i + 1)
	factor := 1.0
	if m.kind == Words {
		factor = saidWeight
	} else if m.kind == Output && (!follows || !precedes) {
		factor = atEnds
	}
	// A Chinese character has three bytes and two terms, and counts once.
	own := byLength[min(m.length, (m.end-m.start)/3, int32(len(byLength)-1))]
	within := func(terms, adjacent set) float64 {
		score := adjacency * q.sum(adjacent&terms)
		ring := func(has set, weight float64) {
			if has &= terms; has != 0 {
				score, terms = score+weight*q.sum(has), terms&^has
			}
		}
		ring(m.has, own)
		ring(d.about, inAbout)
		ring(previous, inPrevious)
		ring(next, inNext)
		ring(d.nearby, inNearby)
		ring(d.inTurn, inBackdrop)
		ring(d.anywhere, inDocument)
		return score
	}
	// Most passages are ruled out even if every pair of their words that could be adjacent is.
	adjacent := m.has & (m.has << 1)
	all := within(^set(0), adjacent)
	if adjacent != 0 && factor*all > least {
		adjacent = q.adjacent(d.terms[m.termsEnd-m.length : m.termsEnd])
		all = within(^set(0), adjacent)
	}
	if factor*all <= least {
		return 0
	}
	sentence := 0.0
	for _, terms := range q.sentences {
		sentence = max(sentence, within(terms, adjacent))
	}
	return factor * (sentence + otherSentences*(all-sentence))
}

// corpora are indexes that are searched as one.
type corpora []Index

// segments yields each segment with the position of its index.
func (x corpora) segments(yield func(int, *segment) bool) {
	for corpus, index := range x {
		for _, s := range index.segments {
			if !yield(corpus, s) {
				return
			}
		}
	}
}

// count says roughly how often a term occurs.
func (x corpora) count(t term) (n int) {
	for _, index := range x {
		if index.counts != nil {
			n += int(*index.counts.of(t))
		}
	}
	return n
}

// scan finds the query's terms in every passage.
func (x corpora) scan(q *query) (matches []match, documents []surroundings) {
	passages, owners := 0, 0
	for _, s := range x.segments {
		passages, owners = passages+len(s.passages), owners+len(s.documents)
	}
	matches, documents = make([]match, 0, passages), make([]surroundings, 0, owners)
	for corpus, s := range x.segments {
		from := int32(0)
		for i := range s.passages {
			p := &s.passages[i]
			has := q.among(s.terms[from:p.termsEnd])
			if p.text == about {
				documents = append(documents, surroundings{document: &s.documents[p.document], corpus: corpus, terms: s.terms, about: has})
			}
			documents[len(documents)-1].anywhere |= has
			matches = append(matches, match{p, has, int32(len(documents) - 1), p.termsEnd - from})
			from = p.termsEnd
		}
	}
	return matches, documents
}

// among returns the query's terms among terms. Inlined into its caller, the loop would spill its registers.
//
//go:noinline
func (q *query) among(terms []term) (has set) {
	for ; len(terms) >= 4; terms = terms[4:] {
		has |= q.find(terms[0]) | q.find(terms[1]) | q.find(terms[2]) | q.find(terms[3])
	}
	for _, t := range terms {
		has |= q.find(t)
	}
	return has
}

// adjacent returns the query's terms that, among terms, closely follow the query's previous one.
func (q *query) adjacent(terms []term) (adjacent set) {
	var last, recent set
	for _, t := range terms {
		found := q.find(t)
		adjacent |= found & (recent << 1)
		last, recent = found, found|last
	}
	return adjacent
}
