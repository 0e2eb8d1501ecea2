package messages

import (
	"cmp"
	"slices"
)

// Own is the Out.Message of a user message that Pleat adds.
const Own = -1

// Draft is a request to be written: which of the client's blocks go, and what Pleat adds.
type Draft struct {
	Messages []Out
	// Remark removes all of the client's cache markers, in favour of HeadMark and each Part's Mark.
	Remark bool
	// HeadMark goes at the end of the system prompt, or of the tools if there is none.
	HeadMark TTL
}

// Out is one message of a Draft. All of the client's message but its content is kept.
type Out struct {
	Message int
	Parts   []Part
}

// Part is one block of a Draft: one of the client's, or with Text one of Pleat's.
type Part struct {
	Text  Text
	Block int
	// Content is added to the content of a tool result, or with Replace takes its place.
	Content []Text
	Replace bool
	// Uncite removes the citations of a text block.
	Uncite bool
	Mark   TTL
}

// Tokens estimates a part of a message, before calibration.
func (r *Request) Tokens(message int, p *Part) int {
	if p.Text != nil {
		return p.Text.Tokens()
	}
	n := callOverhead
	if !p.Replace {
		n = r.Messages[message].Blocks[p.Block].Tokens
	}
	for _, t := range p.Content {
		n += t.Tokens()
	}
	return n
}

// patch replaces a span of the source by what write appends; a nil write deletes it.
type patch struct {
	Span
	write func([]byte) []byte
}

// splice appends the part of source within whole, with patches applied. A patch that lies
// inside an earlier one is void.
func splice(dst, source []byte, whole Span, patches []patch) []byte {
	slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Compare(a.Start, b.Start) })
	at := whole.Start
	for _, p := range patches {
		if p.Start < at {
			continue
		}
		if dst = append(dst, source[at:p.Start]...); p.write != nil {
			dst = p.write(dst)
		}
		at = p.End
	}
	return append(dst, source[at:whole.End]...)
}

// Append writes the request that d describes. Nothing of the client's is encoded again.
func (r *Request) Append(dst []byte, d *Draft) []byte {
	patches := []patch{{r.messages, func(dst []byte) []byte { return r.appendMessages(dst, d) }}}
	if d.Remark {
		mark := d.HeadMark
		for _, head := range []struct {
			Span
			*Message
		}{{r.system, r.System}, {r.tools, r.Tools}} {
			parts := make([]Part, len(head.Blocks))
			for i := len(parts) - 1; i >= 0; i-- {
				if parts[i].Block = i; head.Blocks[i].Markable() {
					parts[i].Mark, mark = mark, NoMarker
				}
			}
			if len(parts) > 0 {
				patches = append(patches, patch{head.Span, func(dst []byte) []byte {
					return appendMessage(dst, head.Of(r.Body), head.Message, parts, true)
				}})
			}
		}
		if r.autoMark.Len() > 0 {
			patches = append(patches, patch{Span: r.autoMark})
		}
	}
	return splice(dst, r.Body, Span{0, len(r.Body)}, patches)
}

func (r *Request) appendMessages(dst []byte, d *Draft) []byte {
	dst = append(dst, '[')
	for i, out := range d.Messages {
		if i > 0 {
			dst = append(dst, ',')
		}
		if out.Message == Own {
			dst = append(appendParts(append(dst, `{"role":"user","content":`...), nil, nil, out.Parts, false), '}')
		} else {
			dst = appendMessage(dst, r.Raw(out.Message), r.Messages[out.Message], out.Parts, d.Remark)
		}
	}
	return append(dst, ']')
}

func (p *Part) untouched() bool {
	return p.Text == nil && p.Content == nil && !p.Uncite && p.Mark == NoMarker
}

func appendMessage(dst, raw []byte, m *Message, parts []Part, remark bool) []byte {
	intact := len(parts) == len(m.Blocks) && (!remark || !m.marked)
	for i := 0; intact && i < len(parts); i++ {
		intact = parts[i].Block == i && parts[i].untouched()
	}
	if intact {
		return append(dst, raw...)
	}
	dst = appendParts(append(dst, raw[:m.content.Start]...), raw, m, parts, remark)
	return append(dst, raw[m.content.End:]...)
}

func appendParts(dst, raw []byte, m *Message, parts []Part, remark bool) []byte {
	dst = append(dst, '[')
	for i := range parts {
		if i > 0 {
			dst = append(dst, ',')
		}
		p := &parts[i]
		switch {
		case p.Text != nil:
			dst = appendText(dst, p.Text)
		case raw[m.Blocks[p.Block].Start] == '"':
			dst = appendText(dst, m.Blocks[p.Block].Of(raw))
		default:
			dst = appendBlock(dst, raw, &m.Blocks[p.Block], p, remark)
		}
		switch p.Mark { // goes before the block's closing brace
		case FiveMinutes:
			dst = append(dst[:len(dst)-1], `,"cache_control":{"type":"ephemeral"}}`...)
		case OneHour:
			dst = append(dst[:len(dst)-1], `,"cache_control":{"type":"ephemeral","ttl":"1h"}}`...)
		case NoMarker:
		}
	}
	return append(dst, ']')
}

func appendText(dst []byte, text Text) []byte {
	return append(append(append(dst, `{"type":"text","text":`...), text...), '}')
}

func appendBlock(dst, raw []byte, b *Block, p *Part, remark bool) []byte {
	patches := make([]patch, 0, 4)
	if remark {
		for _, span := range b.markers {
			patches = append(patches, patch{Span: span})
		}
	}
	if p.Uncite && b.Cites() {
		patches = append(patches, patch{b.citations, func(dst []byte) []byte { return append(dst, "null"...) }})
	}
	if p.Content != nil && b.Value.Len() > 0 {
		patches = append(patches, contentPatch(raw, b, p))
	}
	return splice(dst, raw, b.Span, patches)
}

// contentPatch puts a part's texts into a result, after whatever the result keeps.
func contentPatch(raw []byte, b *Block, p *Part) patch {
	old := b.Value.Of(raw)
	span, lead, texts := b.Value, "[", p.Content
	switch {
	case p.Replace:
	case old[0] == '[' && b.Tokens > callOverhead:
		span, lead = Span{b.Value.End - 1, b.Value.End}, ","
	case old[0] == '"' && len(trimEscaped(old[1:len(old)-1])) > 0:
		texts = append([]Text{old}, texts...)
	}
	return patch{span, func(dst []byte) []byte {
		dst = append(dst, lead...)
		for _, t := range texts {
			dst = append(appendText(dst, t), ',')
		}
		return append(dst[:len(dst)-1], ']')
	}}
}
