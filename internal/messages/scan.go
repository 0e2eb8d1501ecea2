package messages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// MaxDepth is how deeply a request's JSON may nest.
const MaxDepth = 1000

var (
	// ErrSyntax reports a body that is not JSON.
	ErrSyntax = errors.New("the body is not valid JSON")
	// ErrShape reports JSON that is not a Messages request, or that can be read in two ways.
	ErrShape = errors.New("the body is not a Messages request")
	// ErrTooDeep reports JSON that nests past MaxDepth.
	ErrTooDeep = fmt.Errorf("the body nests more than %d levels deep", MaxDepth)
)

// Span is a range of bytes. The zero Span stands for something absent.
type Span struct{ Start, End int }

// Len returns the number of bytes in s.
func (s Span) Len() int { return s.End - s.Start }

// Of returns the bytes of s within raw.
func (s Span) Of(raw []byte) []byte { return raw[s.Start:s.End] }

// scanner validates JSON and finds the spans of its values without decoding them. Like
// encoding/json it accepts invalid UTF-8 and lone surrogates, which are the API's to judge.
// After the first error every method is a no-op.
type scanner struct {
	data  []byte
	at    int
	depth int
	err   error
	// respelled says that the last string holds an escape that encoders disagree on.
	respelled bool
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.data)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// end checks that only white space is left.
func (s *scanner) end() {
	if s.peek(); s.at < len(s.data) {
		s.fail(ErrSyntax)
	}
}

// str reads a string and returns its span, quotes included.
func (s *scanner) str() Span {
	if !s.accept('"') {
		s.fail(ErrSyntax)
		return Span{}
	}
	data, start := s.data, s.at-1
	s.respelled = false
	for i := nextSpecial(data, s.at); i < len(data); i = nextSpecial(data, i) {
		if data[i] == '"' {
			s.at = i + 1
			return Span{start, s.at}
		}
		if data[i] != '\\' || i+1 == len(data) {
			break
		}
		switch data[i+1] {
		case 'n', '"', '\\', 't', 'r', 'b', 'f':
		case '/':
			s.respelled = true
		case 'u':
			if i+6 > len(data) || !isHex(data[i+2:i+6]) {
				i = len(data)
			}
			s.respelled = true
		default:
			i = len(data)
		}
		i += 2
	}
	s.fail(ErrSyntax)
	return Span{}
}

// nextSpecial returns the index of the first quote, backslash or control byte from i on.
// It tests eight bytes at a time; a false match can only lie above a true one.
func nextSpecial(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		if m := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) &^ w & highs; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}

func isHex(digits []byte) bool {
	for _, c := range digits {
		if (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'f') {
			return false
		}
	}
	return true
}

// value reads any value and returns its span.
func (s *scanner) value() Span {
	c := s.peek()
	start := s.at
	switch c {
	case '"':
		return s.str()
	case '{':
		for range s.members() {
			s.value()
		}
	case '[':
		for range s.elements() {
			s.value()
		}
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	case 'n':
		s.literal("null")
	default:
		s.number()
	}
	return Span{start, s.at}
}

func (s *scanner) literal(word string) {
	if end := s.at + len(word); end <= len(s.data) && string(s.data[s.at:end]) == word {
		s.at = end
		return
	}
	s.fail(ErrSyntax)
}

func (s *scanner) number() {
	one := func(set string) bool {
		ok := s.at < len(s.data) && strings.IndexByte(set, s.data[s.at]) >= 0
		if ok {
			s.at++
		}
		return ok
	}
	digits := func() {
		start := s.at
		for s.at < len(s.data) && s.data[s.at]-'0' <= 9 {
			s.at++
		}
		if s.at == start {
			s.fail(ErrSyntax)
		}
	}
	if one("-"); !one("0") {
		digits()
	}
	if one(".") {
		digits()
	}
	if one("eE") {
		one("+-")
		digits()
	}
}

// items walks an array or an object, stopping before each item for the loop's body to read it.
func (s *scanner) items(open, shut byte, yield func() bool) {
	if !s.accept(open) {
		s.fail(ErrShape)
		return
	}
	if s.depth++; s.depth > MaxDepth {
		s.fail(ErrTooDeep)
	}
	if !s.accept(shut) {
		for more := s.err == nil; more; more = s.accept(',') {
			if s.peek(); !yield() {
				return
			}
		}
		if !s.accept(shut) {
			s.fail(ErrSyntax)
		}
	}
	s.depth--
}

// elements yields the index of each element of an array. The loop's body must read the element.
func (s *scanner) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		i := -1
		s.items('[', ']', func() bool { i++; return yield(i) })
	}
}

// members yields each decoded key of an object, and where it starts. The loop's body must read the value.
func (s *scanner) members() iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		s.items('{', '}', func() bool {
			start := s.at
			key := s.canonical(s.str())
			if !s.accept(':') {
				s.fail(ErrSyntax)
				return false
			}
			return yield(key, start)
		})
	}
}

// canonical returns the inside of the string just read, in one spelling whatever encoder wrote it.
func (s *scanner) canonical(span Span) []byte {
	if span.Len() < 2 {
		return nil
	}
	quoted := span.Of(s.data)
	if s.respelled {
		quoted = Quote(Text(quoted).String())
	}
	return quoted[1 : len(quoted)-1]
}

// word reads any value and returns its canonical inside if it is a string.
func (s *scanner) word() []byte {
	if s.peek() == '"' {
		return s.canonical(s.str())
	}
	s.value()
	return nil
}

// member returns the span to delete in order to remove the member that began at start and
// has just been read, with one of the commas beside it.
func (s *scanner) member(start int) Span {
	end := s.at
	if s.peek() == ',' {
		return Span{start, s.at + 1}
	}
	before := start - 1
	for before > 0 && s.data[before] <= ' ' {
		before--
	}
	if before >= 0 && s.data[before] == ',' {
		start = before
	}
	return Span{start, end}
}
