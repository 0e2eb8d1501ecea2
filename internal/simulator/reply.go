package simulator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Reply is a scripted answer.
type Reply struct {
	Content []Part
	// StopReason defaults to what Content implies.
	StopReason string
	// OutputTokens is billed in place of the size of Content, unless zero.
	OutputTokens int
}

// Say returns a reply with the given content.
func Say(content ...Part) Reply { return Reply{Content: content} }

// Part is one block of a scripted reply.
type Part struct {
	members         object
	signatureLength int
}

func newPart(blockType string) object { return object{"type": encode(blockType)} }

// Text is a text block.
func Text(text string) Part { return Part{members: newPart(typeText).with(typeText, text)} }

// Thinking is a thinking block, which the simulator signs. The text may be empty,
// as it is by default on current models. A signature is at least MinSignature long.
func Thinking(text string, signatureLength int) Part {
	return Part{newPart(typeThinking).with(typeThinking, text), signatureLength}
}

// RedactedThinking is a redacted thinking block whose data is its signature.
func RedactedThinking(length int) Part { return Part{newPart(typeRedacted), length} }

// ToolUse is a tool call. An empty id gets a unique one. The input is a JSON
// object as a string, or a value that marshals to one; anything else panics.
func ToolUse(id, name string, input any) Part {
	if text, ok := input.(string); ok {
		input = jsontext.Value(text)
	}
	return Part{members: newPart(typeToolUse).with("id", id).with("name", name).with("input", input)}
}

// Compaction is a compaction block. It is signed if the request asked for
// compaction on demand.
func Compaction(summary string) Part {
	return Part{members: newPart(typeCompaction).with("content", summary)}
}

// Raw is any block, as a JSON object; anything else panics. Thinking is signed
// afresh, at the length of the signature that it has.
func Raw(block string) Part {
	members := decode[object]([]byte(block))
	if members == nil {
		panic("simulator: a raw block must be a JSON object")
	}
	return Part{members, len(members.text("signature")) + len(members.text("data"))}
}

func (p Part) isThinking() bool { return (&Block{Type: p.members.text("type")}).IsThinking() }

// answer is a reply as it is sent.
type answer struct {
	content    []object
	stopReason string
	tokens     int
}

// compose signs and measures a reply to p.
func (s *Simulator) compose(p *prompt, reply Reply) (answer, error) {
	parts := reply.Content
	if limit := p.params.MaxTokens; *limit == 0 {
		return answer{stopReason: "max_tokens"}, nil
	}
	// With manual thinking a model opens each turn by thinking.
	if p.thinkingMode() == manualThinking && p.turnOpening() == len(p.Messages) && (len(parts) == 0 || !parts[0].isThinking()) {
		parts = slices.Insert(slices.Clone(parts), 0, Thinking("Let me think.", 0))
	}
	a := answer{stopReason: "end_turn"}
	bound := p.binding
	for j := range parts {
		members := p.complete(parts, j, bound)
		b, err := s.parser.block(members)
		if err != nil {
			return a, fmt.Errorf("scripted block %d: %w", j, err)
		}
		bound.advance(roleAssistant, &b, 0)
		switch {
		case b.IsThinking():
			bound.previous = b.seal
		case b.Type == typeToolUse:
			a.stopReason = typeToolUse
		case b.Type == typeCompaction && b.sealed:
			a.stopReason = typeCompaction
		}
		a.content, a.tokens = append(a.content, members), a.tokens+b.size(p.model)
	}
	a.stopReason, a.tokens = cmp.Or(reply.StopReason, a.stopReason), cmp.Or(reply.OutputTokens, a.tokens)
	return a, nil
}

// complete gives parts[j] its id or signature.
func (p *prompt) complete(parts []Part, j int, bound binding) object {
	members := parts[j].members
	s := seal{Previous: bound.previous.ID, Head: bound.head, History: bound.history,
		Model: shortHash(p.model.ID), Account: shortHash(p.Key)}
	s.ID = chainText(bound.history, fmt.Sprint(p.Seq, j))
	for k, part := range parts {
		if part.isThinking() {
			s.Count++
			if k < j {
				s.Index++
			}
			s.TouchesPrevious, s.TouchesNext = s.TouchesPrevious || k == j-1, s.TouchesNext || k == j+1
		}
	}
	sign := func(member, text string) object {
		s.Text = chainText(0, text)
		return members.with(member, s.sign(parts[j].signatureLength))
	}
	switch blockType := members.text("type"); {
	case blockType == typeThinking:
		return sign("signature", members.text(typeThinking))
	case blockType == typeRedacted:
		return sign("data", "")
	case blockType == typeCompaction && present(p.params.Compaction):
		return sign("signature", members.text("content"))
	case blockType == typeToolUse && members.text("id") == "":
		return members.with("id", fmt.Sprintf("toolu_%016x", s.ID))
	}
	return members
}
