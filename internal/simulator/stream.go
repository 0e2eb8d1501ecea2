package simulator

import (
	"fmt"
	"unicode/utf8"
)

// deltaBytes is the most text that one delta carries.
const deltaBytes = 256

type wireUsage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	ByTTL      struct {
		Short int `json:"ephemeral_5m_input_tokens"`
		Long  int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Output int `json:"output_tokens"`
}

func (u Usage) wire() wireUsage {
	w := wireUsage{Input: u.Input, CacheWrite: u.CacheWrite5m + u.CacheWrite1h, CacheRead: u.CacheRead, Output: u.Output}
	w.ByTTL.Short, w.ByTTL.Long = u.CacheWrite5m, u.CacheWrite1h
	return w
}

type wireMessage struct {
	ID              string           `json:"id"`
	Type            string           `json:"type"`
	Role            string           `json:"role"`
	Model           string           `json:"model"`
	Content         []object         `json:"content"`
	StopReason      *string          `json:"stop_reason"`
	StopSequence    *string          `json:"stop_sequence"`
	Usage           wireUsage        `json:"usage"`
	Transformations []Transformation `json:"input_transformations,omitzero"`
}

func event(name string, members object) []byte {
	data := encode(struct {
		Type string `json:"type"`
		Rest object `json:",embed"`
	}{name, members})
	return sse(name, data)
}

func sse(name string, data []byte) []byte {
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data)
}

// events renders the message as server-sent events.
func (m wireMessage) events() [][]byte {
	start := m
	start.Content, start.StopReason, start.Usage.Output = nil, nil, min(1, m.Usage.Output)
	events := [][]byte{event("message_start", object{"message": encode(start)}), event("ping", nil)}
	for i, block := range m.Content {
		at := object{"index": encode(i)}
		opening, deltas := splitBlock(block)
		events = append(events, event("content_block_start", at.with("content_block", opening)))
		for _, delta := range deltas {
			events = append(events, event("content_block_delta", at.with("delta", delta)))
		}
		events = append(events, event("content_block_stop", at))
	}
	return append(events,
		event("message_delta", object{
			"delta": encode(object{"stop_reason": encode(m.StopReason), "stop_sequence": encode(nil)}),
			"usage": encode(decode[object](encode(m.Usage)).without("cache_creation")),
		}),
		event("message_stop", nil))
}

// splitBlock returns a block as it starts, and the deltas that complete it.
// Blocks that have no deltas start whole.
func splitBlock(block object) (object, []object) {
	switch block.text("type") {
	case typeText:
		var deltas []object
		for _, cite := range decode[[]object](block["citations"]) {
			deltas = append(deltas, newPart("citations_delta").with("citation", cite))
		}
		if deltas != nil {
			block = block.with("citations", []object{})
		}
		return block.with(typeText, ""), append(deltas, textDeltas("text_delta", typeText, block.text(typeText))...)
	case typeThinking:
		deltas := textDeltas("thinking_delta", typeThinking, block.text(typeThinking))
		return block.with(typeThinking, "").with("signature", ""),
			append(deltas, newPart("signature_delta").with("signature", block["signature"]))
	case typeToolUse, "server_tool_use", "mcp_tool_use":
		return block.with("input", object{}), textDeltas("input_json_delta", "partial_json", string(block["input"]))
	case typeCompaction:
		return block.with("content", ""), []object{newPart("compaction_delta").with("content", block["content"])}
	}
	return block, nil
}

func textDeltas(deltaType, member, text string) []object {
	var deltas []object
	for text != "" {
		n := min(deltaBytes, len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		deltas, text = append(deltas, newPart(deltaType).with(member, text[:n])), text[n:]
	}
	return deltas
}
