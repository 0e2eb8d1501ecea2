// Package messages reads a Messages request as spans of raw bytes and writes an edited one from
// slices of it, so that whatever Pleat does not touch or understand stays as it came. Every
// quirk of a client is in claudecode.go.
package messages

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Role is the author of a message.
type Role uint8

// The roles.
const (
	User Role = iota
	Assistant
	System
)

// Message describes one message, or the system prompt, or the tools. It holds no position and
// is never changed, so the requests of a thread share it.
type Message struct {
	Role   Role
	Blocks []Block
	// Tokens is the sum over Blocks.
	Tokens int
	// Fleeting is a system message that the API hides once a user message follows it.
	Fleeting bool
	// Configures is a system message that sets the effort.
	Configures bool

	length  int
	size    int    // in memory
	hash    uint64 // of the raw bytes
	content Span
	marked  bool
}

// Shape is the parsed form of a request, without its body. Parse uses the Shape of a thread's
// last request to skip what has not changed.
type Shape struct {
	Messages []*Message
	// System and Tools are never nil; they have no blocks if the request has none.
	System, Tools *Message
}

// Request is a parsed request. It is valid for as long as Body is unchanged.
type Request struct {
	Shape
	Body  []byte
	Model string
	// Manual says that thinking is in "enabled" mode, in which a turn must open with thinking.
	Manual bool
	// Continues says that the API holds the history, and the body only what is new.
	Continues bool
	// Repeats says that the request carries a token for which it must match an earlier one.
	Repeats bool
	// Clears says that the API may clear old tool results from the prompt.
	Clears bool
	// summarizes says that it asks for the API's compaction on demand.
	summarizes bool
	// AutoMarker is the top-level cache_control.
	AutoMarker TTL

	offsets                                                []int
	messages, system, tools, metadata, fallbacks, autoMark Span
}

// Raw returns the bytes of a message.
func (r *Request) Raw(message int) []byte {
	return r.Body[r.offsets[message]:][:r.Messages[message].length]
}

// Models returns every model that the request may run: its own, its fallbacks and its advisors.
// It returns nil if the request leaves a choice to the API.
func (r *Request) Models() []string {
	models := []string{r.Model}
	for _, raw := range [][]byte{r.fallbacks.Of(r.Body), r.tools.Of(r.Body)} {
		s := scanner{data: raw}
		if c := s.peek(); c == 0 || c == 'n' {
			continue
		}
		for range s.elements() {
			for key := range s.members() {
				if value := s.word(); string(key) == "model" {
					models = append(models, string(value))
				}
			}
		}
		if s.err != nil {
			return nil
		}
	}
	return models
}

// HeadHash covers the bytes of the system prompt and the tools.
func (r *Request) HeadHash() uint64 { return Mix(r.System.hash, r.Tools.hash) }

// Envelope returns the body without its messages, as a JSON object that Assemble takes.
func (r *Request) Envelope() []byte {
	return slices.Concat(r.Body[:r.messages.Start], []byte(`[{"role":"user","content":""}]`), r.Body[r.messages.End:])
}

// Assemble returns the body that has these messages, with commas between them, in an envelope.
func Assemble(envelope, messages []byte) ([]byte, error) {
	e, err := Parse(envelope, Shape{})
	if err != nil {
		return nil, err
	}
	return slices.Concat(envelope[:e.messages.Start+1], messages, envelope[e.messages.End-1:]), nil
}

// Parse reads a request. It scans only the messages that differ from those of last, which
// may be the zero Shape. The error is ErrSyntax, ErrShape or ErrTooDeep.
func Parse(body []byte, last Shape) (*Request, error) {
	r := &Request{Body: body}
	s := &scanner{data: body}
	seen := make([]string, 0, 8)
	for key, start := range s.members() {
		s.peek()
		from := s.at
		name := r.member(s, view(key), start, last)
		if name == "" {
			continue
		}
		if slices.Contains(seen, name) { // the API may read the other one
			s.fail(ErrShape)
		}
		seen = append(seen, name)
		switch span := (Span{from, s.at}); name {
		case "messages":
			r.messages = span
		case "system":
			r.system = span
		case "tools":
			r.tools = span
		case "metadata":
			r.metadata = span
		case "fallbacks":
			r.fallbacks = span
		}
	}
	if s.end(); s.err != nil {
		return nil, s.err
	}
	if len(r.Messages) == 0 {
		return nil, ErrShape
	}
	if r.System == nil {
		r.System = &Message{}
	}
	if r.Tools == nil {
		r.Tools = &Message{}
	}
	return r, nil
}

// member reads one top-level value. It returns the key if Pleat depends on that value.
func (r *Request) member(s *scanner, key string, start int, last Shape) string {
	switch key {
	case "model":
		r.Model = string(s.word())
	case "messages":
		r.readMessages(s, last.Messages)
	case "system":
		r.System = s.reuse(last.System, (*scanner).systemPrompt)
	case "tools":
		r.Tools = s.reuse(last.Tools, (*scanner).toolList)
	case "metadata", "fallbacks":
		s.value()
	case "thinking":
		r.Manual = s.typeIs("enabled")
	case "fallback_credit_token":
		r.Repeats = s.peek() != 'n' || r.Repeats
		s.value()
	case "compaction":
		r.summarizes = s.typeIs("summarize")
	case "context_management":
		r.Clears = bytes.Contains(s.value().Of(s.data), []byte(`"clear_tool_uses`))
	case "thread":
		r.Continues = s.typeIs("continue")
	case "cache_control":
		r.AutoMarker = s.marker()
		r.autoMark = s.member(start)
	default:
		s.value()
		return ""
	}
	return key
}

func (r *Request) readMessages(s *scanner, last []*Message) {
	r.Messages, r.offsets = make([]*Message, 0, len(last)+4), make([]int, 0, len(last)+4)
	for i := range s.elements() {
		var known *Message
		if i < len(last) {
			known = last[i]
		}
		r.offsets = append(r.offsets, s.at)
		r.Messages = append(r.Messages, s.reuse(known, (*scanner).message))
	}
}

// reuse skips the next value if its bytes are those of known, and otherwise reads it.
func (s *scanner) reuse(known *Message, read func(*scanner, *Message)) *Message {
	rest := s.data[s.at:]
	if known != nil && known.length > 0 && known.length <= len(rest) && xxh3.Hash(rest[:known.length]) == known.hash {
		s.at += known.length
		return known
	}
	m, inner := &Message{}, &scanner{data: rest, depth: s.depth}
	if read(inner, m); inner.err != nil {
		s.fail(inner.err)
		return m
	}
	s.at += inner.at
	m.length, m.hash = inner.at, xxh3.Hash(rest[:inner.at])
	m.size = int(unsafe.Sizeof(*m)) + cap(m.Blocks)*int(unsafe.Sizeof(Block{}))
	for i := range m.Blocks {
		b := &m.Blocks[i]
		m.Tokens += b.Tokens
		m.marked = m.marked || len(b.markers) > 0
		m.size += len(b.Name)
		for _, a := range b.Asides {
			m.size += len(a.Text)
		}
	}
	return m
}

func (s *scanner) typeIs(want string) (is bool) {
	if s.peek() != '{' {
		s.value()
		return false
	}
	for key := range s.members() {
		if value := s.word(); string(key) == "type" {
			is = string(value) == want
		}
	}
	return is
}

func (s *scanner) message(m *Message) {
	role := ""
	for key := range s.members() {
		switch string(key) {
		case "role":
			role = view(s.word())
		case "content":
			if m.content.Len() > 0 {
				s.fail(ErrShape)
			}
			s.content(m)
		case "clear_at":
			m.Fleeting = string(s.word()) == "next_user_message"
		case "output_config":
			m.Configures = true
			s.value()
		default:
			s.value()
		}
	}
	switch role {
	case "user":
		m.Role = User
	case "assistant":
		m.Role = Assistant
	case "system":
		m.Role = System
	default:
		s.fail(ErrShape)
	}
	if m.Role == User {
		return
	}
	for i := range m.Blocks { // only a user message speaks in the client's other voices
		if b := &m.Blocks[i]; b.Kind.IsText() {
			b.Kind, b.Traits = Words, b.Traits&Passing
		}
		if m.Fleeting {
			m.Blocks[i].Traits |= Unmarkable
		}
	}
}

// content reads a string or an array of blocks.
func (s *scanner) content(m *Message) {
	c := s.peek()
	start := s.at
	if c == '"' {
		m.Blocks = []Block{s.textBlock(false)}
	} else {
		for range s.elements() {
			m.Blocks = append(m.Blocks, s.block(false))
		}
	}
	m.content = Span{start, s.at}
}

func (s *scanner) systemPrompt(m *Message) {
	if s.peek() == 'n' {
		s.value()
		return
	}
	s.content(m)
}

func (s *scanner) toolList(m *Message) {
	s.systemPrompt(m)
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if b.Kind, b.Tokens = Tool, textTokens(b.Len()); b.Has(Unmarkable) {
			b.Tokens = 0 // a deferred tool costs where it is referenced
		}
	}
}

// Size estimates the bytes of memory that s holds.
func (s Shape) Size() (n int) {
	for _, m := range s.Messages {
		n += m.size
	}
	if s.Tools != nil {
		n += s.Tools.size + s.System.size
	}
	return n
}
