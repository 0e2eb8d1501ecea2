package messages

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// Kind is what a block is to a fold.
type Kind uint8

// The kinds of block. Those from Words to Side are text.
const (
	// Unknown is a block that Pleat does not understand, and therefore keeps.
	Unknown Kind = iota
	// Words is text that someone wrote: a prompt, a reply, a skill, a system message.
	Words
	// Reminder is text that the client injected, and renders differently for other models.
	Reminder
	// MidWork is a message that the user typed while the agent worked.
	MidWork
	// Interrupt is the client's mark that the user stopped the agent.
	Interrupt
	// Notice is the report of a background task.
	Notice
	// Side is the instruction that ends a side call.
	Side
	// Blank is text that is only white space.
	Blank
	// Thinking is a thinking or redacted_thinking block.
	Thinking
	// ToolUse is a call that the client answers.
	ToolUse
	// ToolResult is the client's answer to a call.
	ToolResult
	// ServerUse is a call that the API answers within an assistant message.
	ServerUse
	// ServerResult is the API's answer to a call.
	ServerResult
	// Media is an image, a document or a search result.
	Media
	// Compaction is the API's own summary; the model sees nothing before it.
	Compaction
	// Reference loads a deferred tool. It occurs inside results.
	Reference
	// Tool is a definition in the request's tools.
	Tool
)

// IsText reports whether k is a text block that holds something.
func (k Kind) IsText() bool { return k >= Words && k <= Side }

// Trait is a set of facts about a block.
type Trait uint16

// The traits of a block. A result has those of the blocks inside it too.
const (
	// Failed is a result that reports an error.
	Failed Trait = 1 << iota
	// Running is the result of an asynchronous call that has not ended.
	Running
	// References is a result that loads deferred tools.
	References
	// Citable is a source that citations count.
	Citable
	// Sealed is a result whose content may not be mixed with text.
	Sealed
	// Spoken is a call or a result that carries the user's answer or approval.
	Spoken
	// Programmatic is a call made by code that the API runs.
	Programmatic
	// Unmarkable is a block that may not carry a cache marker.
	Unmarkable
	// Summary is text in which the client summarises a history that it has dropped, or asks for that summary.
	Summary
	// Echo is text in which the client reports a local command or its output.
	Echo
	// Passing is a reminder or a system message that holds for one step only.
	Passing
	// Toolset is a call or a result of a toolset, such as the browser's, whose results have a form of their own.
	Toolset
	// Cited is a source that has citations turned on. New replies count it, so it may not leave the prompt.
	Cited
	// Braced is text that may hold a handoff marker.
	Braced
	// Custom is a tool that the client runs.
	Custom
)

// TTL is the lifetime of a cache marker.
type TTL uint8

// The lifetimes, in rising order.
const (
	NoMarker TTL = iota
	FiveMinutes
	OneHour
)

// Aside is what the client appended inside a result for a model that has no system role.
type Aside struct {
	Text Text
	Hash uint64
	// Spoken says that it holds a message typed by the user.
	Spoken bool
}

// Block describes one content block. Its spans count from the start of its message.
type Block struct {
	Span
	Kind   Kind
	Traits Trait
	// Marker is the lifetime of the last cache marker on or inside the block.
	Marker TTL
	// Tokens is the block's estimated size, before calibration.
	Tokens int
	// Hash covers what the client keeps stable about the block.
	Hash uint64
	// Call is the hash of the id that pairs a call with its results.
	Call uint64
	// Name is the tool that a call uses.
	Name string
	// Value is the text of a text block, the input of a call, or the content of a result.
	Value Span
	// Asides are the reminders appended inside a result.
	Asides []Aside

	citations Span   // a non-null value
	markers   []Span // what to delete to remove every cache marker, in order
}

// Has reports whether b has any of the traits.
func (b *Block) Has(t Trait) bool { return b.Traits&t != 0 }

// Cites reports whether b is text with citations.
func (b *Block) Cites() bool { return b.Kind.IsText() && b.citations.Len() > 2 }

// Markable reports whether b may carry a cache marker.
func (b *Block) Markable() bool {
	return !b.Has(Unmarkable|Programmatic) && (b.Kind.IsText() || b.Kind == ToolUse || b.Kind == ToolResult || b.Kind == Media || b.Kind == Tool && b.Name != "")
}

// Mix extends a chain of hashes. Stored anchors depend on it.
func Mix(chain, next uint64) uint64 {
	x := (chain<<23 | chain>>41) ^ next ^ 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// blockFields holds the members of a block, which may come in any order.
type blockFields struct {
	kind, text, id, name    []byte
	source, signature       Span
	quoted, input, content  Span
	inner                   Block // the content, summed up
	hasContent, answersCall bool
}

// textBlock reads a string that stands for one text block.
func (s *scanner) textBlock(inResult bool) Block {
	span := s.str()
	b := Block{Span: span, Value: span}
	b.setText(s.canonical(span), inResult)
	return b
}

// block reads one content block.
func (s *scanner) block(inResult bool) Block {
	b := Block{Span: Span{Start: s.at}}
	var f blockFields
	marked := false
	for key, start := range s.members() {
		s.peek()
		from := s.at
		switch string(key) {
		case "type":
			f.kind = s.word()
		case "text":
			f.text = s.word()
			f.quoted = Span{from, s.at}
		case "id":
			f.id = s.word()
		case "tool_use_id":
			f.id, f.answersCall = s.word(), true
		case "name":
			f.name = s.word()
		case "input":
			f.input = s.value()
		case "content":
			if f.hasContent {
				s.fail(ErrShape)
			}
			f.inner, f.hasContent = s.resultContent(), true
			f.content, b.markers = Span{from, s.at}, append(b.markers, f.inner.markers...)
		case "source":
			b.markers = append(b.markers, s.sourceMarkers()...)
			f.source = Span{from, s.at}
		case "signature", "data":
			f.signature = s.value()
		case "citations":
			if c := s.value(); c.Len() > 0 && s.data[c.Start] == '[' {
				b.citations = c
			} else if bytes.Contains(c.Of(s.data), []byte("true")) {
				b.Traits |= Cited
			}
		case "cache_control":
			if marked {
				s.fail(ErrShape)
			}
			b.Marker, marked = s.marker(), true
			b.markers = append(b.markers, s.member(start))
		default:
			b.Traits |= s.trait(key)
		}
	}
	b.End = s.at
	if s.err == nil {
		b.classify(&f, s.data, inResult)
	}
	return b
}

// trait reads the value of a member that can only add a trait.
func (s *scanner) trait(key []byte) Trait {
	value := s.value().Of(s.data)
	switch k := string(key); {
	case k == "is_error" && string(value) == "true", k == "status" && string(value) == `"failed"`:
		return Failed
	case k == "status" && string(value) == `"running"`:
		return Running
	case k == "caller" && string(value) != "null" && !bytes.Contains(value, []byte(`"direct"`)):
		return Programmatic
	case k == "defer_loading" && string(value) == "true":
		return Unmarkable
	case k == "input_schema":
		return Custom
	case k == "toolset_name":
		return Toolset | Sealed
	}
	return 0
}

// sourceMarkers reads a media source. One that is made of blocks may hold cache markers.
func (s *scanner) sourceMarkers() (markers []Span) {
	if s.peek() != '{' {
		s.value()
		return nil
	}
	for key := range s.members() {
		if string(key) == "content" {
			markers = append(markers, s.resultContent().markers...)
		} else {
			s.value()
		}
	}
	return markers
}

func (s *scanner) marker() TTL {
	if s.peek() != '{' {
		s.value()
		return NoMarker
	}
	ttl := FiveMinutes
	for key := range s.members() {
		if value := s.word(); string(key) == "ttl" && string(value) == "1h" {
			ttl = OneHour
		}
	}
	return ttl
}

// resultContent reads the content of a result and sums it up as one block.
func (s *scanner) resultContent() (sum Block) {
	add := func(b Block) {
		sum.Tokens += b.Tokens
		sum.Traits |= b.Traits &^ Unmarkable
		sum.Marker = max(sum.Marker, b.Marker)
		sum.markers = append(sum.markers, b.markers...)
		sum.Asides = append(sum.Asides, b.Asides...)
		if b.Kind == Words {
			sum.Hash = Mix(sum.Hash, b.Hash)
		}
		if b.Kind == Unknown {
			sum.Traits |= Sealed
		}
	}
	switch s.peek() {
	case '"':
		add(s.textBlock(true))
	case '[':
		for range s.elements() {
			if s.peek() == '{' {
				add(s.block(true))
			} else {
				add(Block{Tokens: textTokens(s.value().Len())})
			}
		}
	default:
		add(Block{Tokens: textTokens(s.value().Len())})
	}
	return sum
}

func (b *Block) classify(f *blockFields, data []byte, inResult bool) {
	b.Tokens, b.Value, b.Name = textTokens(b.Len()), f.content, string(f.name)
	b.Marker = max(b.Marker, f.inner.Marker)
	if f.id != nil {
		b.Call = xxh3.Hash(f.id)
	}
	switch kind := string(f.kind); {
	case kind == "text" && f.text != nil:
		b.Value = f.quoted
		b.setText(f.text, inResult)
	case kind == "thinking" || kind == "redacted_thinking":
		b.Kind, b.Tokens = Thinking, thinkingTokens(f.signature.Len(), b.Len())
	case kind == "tool_use" && f.id != nil:
		b.setCall(ToolUse, f)
	case kind == "tool_result" && f.id != nil:
		b.Kind, b.Hash, b.Tokens = ToolResult, Mix(b.Call, f.inner.Hash), callOverhead+f.inner.Tokens
		b.Traits, b.Asides = b.Traits|f.inner.Traits, f.inner.Asides
		if !f.hasContent {
			b.Traits |= Sealed
		}
	case kind == "image":
		b.Kind, b.Tokens = Media, imageTokens(f.source.Of(data))
	case kind == "document":
		b.Kind, b.Tokens, b.Traits = Media, documentTokens(f.source.Of(data)), b.Traits|Citable
	case kind == "search_result":
		b.Kind, b.Traits = Media, b.Traits|Citable|Sealed
	case kind == "tool_reference":
		b.Kind, b.Tokens, b.Traits = Reference, referenceTokens, References|Sealed
	case kind == "compaction":
		b.Kind, b.Hash, b.Tokens = Compaction, f.inner.Hash, f.inner.Tokens
	case (kind == "server_tool_use" || kind == "mcp_tool_use") && f.id != nil:
		b.setCall(ServerUse, f)
	case f.answersCall && bytes.HasSuffix(f.kind, []byte("_tool_result")):
		b.Kind, b.Hash, b.Traits = ServerResult, b.Call, b.Traits|Citable
		if kind == "tool_search_tool_result" {
			b.Traits |= References
		}
	default:
		b.Hash = xxh3.Hash(f.kind)
	}
}

func (b *Block) setCall(kind Kind, f *blockFields) {
	b.Kind, b.Hash, b.Value = kind, b.Call, f.input
	b.Tokens = callOverhead + textTokens(b.Value.Len())
	if asksUser(b.Name) {
		b.Traits |= Spoken
	}
}

// setText classifies a text block from the canonical inside of its string.
func (b *Block) setText(text []byte, inResult bool) {
	b.Kind, b.Tokens = Words, textTokens(len(text))
	if inResult {
		text = b.takeAsides(text)
	}
	if text = trimEscaped(text); len(text) == 0 {
		b.Kind = Blank
		return
	}
	b.Hash = xxh3.Hash(text)
	if !inResult {
		if b.Kind, b.Traits = voice(text); braced(text) {
			b.Traits |= Braced
		}
	}
}

func braced(text []byte) bool {
	for {
		_, rest, found := bytes.Cut(text, []byte("{"))
		if text = bytes.TrimLeft(rest, " "); !found || len(text) > 2 && text[0]|0x20 == 'e' && text[1]|0x20 == 'e' {
			return found
		}
	}
}

// trimEscaped trims white space from the inside of a JSON string.
func trimEscaped(text []byte) []byte {
	space := func(c byte) bool { return c == 'n' || c == 't' || c == 'r' }
	for {
		text = bytes.Trim(text, " ")
		n := len(text)
		switch {
		case n >= 2 && text[0] == '\\' && space(text[1]):
			text = text[2:]
		case n >= 2 && space(text[n-1]) && (n-1-len(bytes.TrimRight(text[:n-1], `\`)))%2 == 1:
			text = text[:n-2]
		default:
			return text
		}
	}
}
