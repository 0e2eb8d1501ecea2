package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The types of block that a rebuilt history holds, besides images and documents.
const (
	Text       = "text"
	Thinking   = "thinking"
	Redacted   = "redacted_thinking"
	ToolUse    = "tool_use"
	ToolResult = "tool_result"
	Reference  = "tool_reference"
)

// Block is one content block. It marshals to the API's form.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`

	Thinking  string `json:"thinking,omitzero"`
	Signature string `json:"signature,omitzero"`
	Data      string `json:"data,omitzero"`

	ID    string         `json:"id,omitzero"`
	Name  string         `json:"name,omitzero"`
	Input jsontext.Value `json:"input,omitzero"`

	ToolUseID string  `json:"tool_use_id,omitzero"`
	Content   []Block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitzero"`

	ToolName string         `json:"tool_name,omitzero"`
	Source   jsontext.Value `json:"source,omitzero"`
}

// IsThinking reports whether b is thinking, redacted or not.
func (b Block) IsThinking() bool { return b.Type == Thinking || b.Type == Redacted }

func text(s string) Block { return Block{Type: Text, Text: s} }

// decode reads JSON as the client writes it: it cuts long output between the halves of a
// surrogate pair, which then reads as U+FFFD.
func decode(raw []byte, into any) error {
	return json.Unmarshal(raw, into, jsontext.AllowInvalidUTF8(true))
}

// object returns raw in a form that the API reads, or nil if it is not a JSON object.
func object(raw jsontext.Value) jsontext.Value {
	if raw.Kind() != '{' || raw.Format(jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	return raw
}

// place is where a block stands, which decides what it may be.
type place int

const (
	inPrompt place = iota
	inReply
	inResult
)

// blocks reads content, a string or a list, and leaves out blank text.
func blocks(content jsontext.Value, at place) []Block {
	var list []jsontext.Value
	if decode(content, &list) != nil {
		list = []jsontext.Value{content}
	}
	var out []Block
	for _, raw := range list {
		if b := block(raw, at); b.Type != Text || strings.TrimSpace(b.Text) != "" {
			out = append(out, b)
		}
	}
	return out
}

// block reads one block. One that cannot be replayed, such as a server tool's, becomes text of
// the same size.
func block(raw jsontext.Value, at place) Block {
	var plain string
	if len(raw) == 0 || (raw.Kind() != '{' && decode(raw, &plain) == nil) {
		return text(plain)
	}
	var b struct {
		Block
		Content jsontext.Value `json:"content"`
	}
	switch err := decode(raw, &b); {
	case err != nil:
	case b.Type == Text:
		return text(b.Text)
	case at == inReply && b.IsThinking():
		return Block{Type: b.Type, Thinking: b.Thinking, Signature: b.Signature, Data: b.Data}
	case at == inReply && b.Type == ToolUse && b.ID != "":
		input := object(b.Input)
		if input == nil {
			input = jsontext.Value("{}")
		}
		return Block{Type: ToolUse, ID: b.ID, Name: cmp.Or(b.Name, "unknown"), Input: input}
	case at == inPrompt && b.Type == ToolResult:
		return result(b.ToolUseID, blocks(b.Content, inResult), b.IsError)
	case at == inResult && b.Type == Reference && b.ToolName != "":
		return Block{Type: Reference, ToolName: b.ToolName}
	case at != inReply && (b.Type == "image" || b.Type == "document") && object(b.Source.Clone()) != nil:
		return Block{Type: b.Type, Source: object(b.Source)}
	}
	return text(strings.ToValidUTF8(string(raw), "\uFFFD"))
}

// result makes a tool result that keeps the API's rules: an error holds text alone, and
// references mix with nothing else.
func result(id string, content []Block, failed bool) Block {
	mixed := slices.ContainsFunc(content, func(b Block) bool { return b.Type != Reference })
	for i, b := range content {
		if (failed && b.Type != Text) || (mixed && b.Type == Reference) {
			content[i] = text("[" + cmp.Or(b.ToolName, b.Type) + "]")
		}
	}
	if failed && len(content) == 0 {
		content = []Block{text("Error")}
	}
	return Block{Type: ToolResult, ToolUseID: id, Content: content, IsError: failed}
}
