// Package recall finds the passages of folded work that a prompt is about. An index keeps only
// hashes of words and where they stand; whoever owns the text quotes it.
package recall

import (
	"math"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/pleat-gateway/pleat/internal/digest"
)

// Kind is what a text is to its document.
type Kind uint8

// The kinds of text.
const (
	// Output is what a tool returned.
	Output Kind = iota
	// Source is a file's text, as read.
	Source
	// Input is what the agent passed to a tool, such as a file that it wrote.
	Input
	// Words is what the agent or the user said.
	Words
)

// Text is one searchable text of a document.
type Text struct {
	Kind Kind
	Text string
}

// Document is a tool call, or something that was said.
type Document struct {
	// Step and Item say where it stands: Item counts the documents of a step. Turn groups documents.
	Step, Item, Turn int
	// About describes the document. Its words count for each passage, and are not quoted.
	About string
	Texts []Text
	// Backdrop marks a turn's prompt or reply: its words count a little for the whole turn.
	Backdrop bool
}

// passageBytes is about the size of a passage.
const passageBytes = 260

// passage is a few lines of one text.
type passage struct {
	document   int32
	text       int32
	start, end int32
	termsEnd   int32 // its terms follow those of the passage before
	kind       Kind
}

// about is the text index of the passage that holds a document's About.
const about = -1

type document struct {
	step, item, turn int32
	backdrop         bool
}

// segment is the index of one batch of documents. It is never modified.
type segment struct {
	documents []document
	passages  []passage
	terms     []term
}

// Index is a searchable series of documents. It is a forward index: adding costs one pass over the
// new text, and a query one pass over the hashes, with no table to maintain. An Index is immutable
// and safe for concurrent use; the zero Index is empty.
type Index struct {
	segments []*segment
	counts   *counts
}

// counts says roughly how often each term occurs, up to 255.
type counts [1 << 16]uint8

func (c *counts) of(t term) *uint8 { return &c[uint16(t>>8)] }

// Batch is documents that are ready to join an Index.
type Batch struct{ *segment }

// spareTerms holds slices to collect terms in, so that an index keeps no more room than it fills.
var spareTerms = sync.Pool{New: func() any { return new([]term) }}

// NewBatch indexes documents, which is nearly all of the work of adding them.
func NewBatch(documents []Document) Batch {
	size := 0
	for _, d := range documents {
		for _, t := range d.Texts {
			size += len(t.Text)
		}
	}
	spare, _ := spareTerms.Get().(*[]term)
	defer spareTerms.Put(spare)
	s := &segment{
		documents: make([]document, len(documents)),
		passages:  make([]passage, 0, size/passageBytes+3*len(documents)),
		terms:     (*spare)[:0],
	}
	for i, d := range documents {
		s.documents[i] = document{int32(d.Step), int32(d.Item), int32(d.Turn), d.Backdrop}
		s.add(passage{document: int32(i), text: about}, d.About)
		for j, t := range d.Texts {
			for start := 0; start < len(t.Text); {
				end := passageEnd(t.Text, start)
				s.add(passage{document: int32(i), text: int32(j), start: int32(start), end: int32(end), kind: t.Kind}, t.Text[start:end])
				start = end
			}
		}
	}
	*spare, s.terms = s.terms, slices.Clone(s.terms)
	return Batch{s}
}

// Join returns the index that also holds the batches.
func (x Index) Join(batches ...Batch) Index {
	next := Index{slices.Clip(x.segments), &counts{}}
	if x.counts != nil {
		*next.counts = *x.counts
	}
	for _, b := range batches {
		next.segments = append(next.segments, b.segment)
		for _, t := range b.terms {
			count := next.counts.of(t)
			*count = uint8(min(uint16(*count)+1, math.MaxUint8))
		}
	}
	return next
}

// With returns the index that also holds documents.
func (x Index) With(documents []Document) Index { return x.Join(NewBatch(documents)) }

func (s *segment) add(p passage, text string) {
	s.terms = appendTerms(s.terms, text)
	p.termsEnd = int32(len(s.terms))
	s.passages = append(s.passages, p)
}

// passageEnd ends a passage at a line's end, or inside a line only if that is very long.
func passageEnd(text string, start int) int {
	rest := text[start:]
	if len(rest) <= passageBytes*3/2 {
		return len(text)
	}
	if i := strings.LastIndexByte(rest[:passageBytes], '\n'); i >= passageBytes/2 {
		return start + i + 1
	}
	if i := strings.IndexByte(rest[passageBytes:min(len(rest), 2*passageBytes)], '\n'); i >= 0 {
		return start + passageBytes + i + 1
	}
	return start + digest.BreakAt(rest, passageBytes*3/2)
}

// Size estimates the bytes of memory that the index holds.
func (x Index) Size() (n int) {
	n = len(counts{})
	for _, s := range x.segments {
		n += cap(s.terms)*int(unsafe.Sizeof(term(0))) + cap(s.passages)*int(unsafe.Sizeof(passage{})) + cap(s.documents)*int(unsafe.Sizeof(document{}))
	}
	return n
}
