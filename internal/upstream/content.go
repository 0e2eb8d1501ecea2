package upstream

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxText bounds the text that a Meter keeps.
const maxText = 1 << 20

type wireBlock struct {
	Type       string `json:"type"`
	Text       string `json:"text"`
	ID         string `json:"id"`
	Name       string `json:"name"`
	StopReason string `json:"stop_reason"`
}

// readContent takes the text, the calls and the stop reason out of one event, or of a whole message.
func (m *Meter) readContent(data []byte) {
	has := func(word string) bool { return bytes.Contains(data, []byte(word)) }
	if (!m.KeepText || !has(`"text_delta"`) && !has(`"end_turn"`)) && (m.OnCall == nil || !has(`"tool_use"`)) {
		return
	}
	var event struct {
		Block      wireBlock   `json:"content_block"`
		Delta      wireBlock   `json:"delta"`
		Content    []wireBlock `json:"content"`
		StopReason string      `json:"stop_reason"`
	}
	if json.Unmarshal(data, &event, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return
	}
	m.ended = m.ended || event.StopReason == "end_turn" || event.Delta.StopReason == "end_turn"
	for _, b := range append(event.Content, event.Block, event.Delta) {
		if b.Type == "tool_use" && m.OnCall != nil {
			m.OnCall(b.Name, b.ID)
		}
		if m.KeepText && len(m.text)+len(b.Text) <= maxText {
			m.text = append(m.text, b.Text...)
		}
	}
}

// Text returns the text of a reply that has ended its turn, with KeepText; otherwise "".
func (m *Meter) Text() string {
	if !m.ended {
		return ""
	}
	return string(m.text)
}
