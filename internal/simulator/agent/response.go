package agent

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// Response is the answer to one request.
type Response struct {
	Status int
	Header http.Header
	// Body is as it arrived: JSON or server-sent events.
	Body []byte
	// Sent is the body of the request.
	Sent []byte

	// Text joins the reply's text blocks.
	Text       string
	Calls      []ToolCall
	StopReason string
	Usage      simulator.Usage

	blocks []block
}

// ToolCall is a call that the agent is asked to run.
type ToolCall struct {
	ID    string
	Name  string
	Input jsontext.Value
}

// wireBlock lists its members in the order in which the client sends them back.
type wireBlock struct {
	Type      string           `json:"type"`
	Text      *string          `json:"text,omitzero"`
	Thinking  *string          `json:"thinking,omitzero"`
	Signature *string          `json:"signature,omitzero"`
	ID        string           `json:"id,omitzero"`
	Name      string           `json:"name,omitzero"`
	Input     jsontext.Value   `json:"input,omitzero"`
	Content   jsontext.Value   `json:"content,omitzero"`
	Citations []jsontext.Value `json:"citations,omitzero"`
	Rest      jsontext.Value   `json:",embed"`

	partialInput []byte
}

type wireUsage struct {
	Input     int `json:"input_tokens"`
	CacheRead int `json:"cache_read_input_tokens"`
	ByTTL     struct {
		Short int `json:"ephemeral_5m_input_tokens"`
		Long  int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Output int `json:"output_tokens"`
}

type wireMessage struct {
	Content    []wireBlock `json:"content"`
	StopReason string      `json:"stop_reason"`
	Usage      wireUsage   `json:"usage"`
}

type wireDelta struct {
	Text        string         `json:"text"`
	Thinking    string         `json:"thinking"`
	Signature   string         `json:"signature"`
	PartialJSON string         `json:"partial_json"`
	Citation    jsontext.Value `json:"citation"`
	Content     jsontext.Value `json:"content"`
	StopReason  string         `json:"stop_reason"`
}

// assemble reads the reply out of the body.
func (r *Response) assemble() error {
	var m wireMessage
	var err error
	if strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		err = m.readEvents(r.Body)
	} else {
		err = json.Unmarshal(r.Body, &m)
	}
	if err != nil {
		return fmt.Errorf("reading the reply: %w", err)
	}
	r.StopReason = m.StopReason
	r.Usage = simulator.Usage{Input: m.Usage.Input, CacheRead: m.Usage.CacheRead,
		CacheWrite5m: m.Usage.ByTTL.Short, CacheWrite1h: m.Usage.ByTTL.Long, Output: m.Usage.Output}
	for _, b := range m.Content {
		if err := r.addBlock(b); err != nil {
			return fmt.Errorf("reading the reply: %w", err)
		}
	}
	return nil
}

func (r *Response) addBlock(b wireBlock) error {
	if len(b.partialInput) > 0 {
		b.Input = b.partialInput
	}
	raw, err := json.Marshal(b)
	if err != nil {
		return err
	}
	kept := block{raw: string(raw)}
	switch b.Type {
	case "text":
		if b.Text == nil || strings.TrimSpace(*b.Text) == "" {
			return nil // the API would refuse it
		}
		r.Text += *b.Text
	case "thinking", "redacted_thinking":
		kept.kind = thinkingBlock
	case "tool_use":
		kept.call, r.Calls = b.ID, append(r.Calls, ToolCall{b.ID, b.Name, b.Input})
	}
	r.blocks = append(r.blocks, kept)
	return nil
}

func (m *wireMessage) readEvents(stream []byte) error {
	for line := range bytes.Lines(stream) {
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok {
			continue
		}
		// The message and its usage are decoded in place, so later counts overwrite.
		event := struct {
			Type    string       `json:"type"`
			Message *wireMessage `json:"message"`
			Usage   *wireUsage   `json:"usage"`
			Index   int          `json:"index"`
			Block   wireBlock    `json:"content_block"`
			Delta   wireDelta    `json:"delta"`
		}{Message: m, Usage: &m.Usage}
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		switch event.Type {
		case "content_block_start":
			m.Content = append(m.Content, event.Block)
		case "content_block_delta":
			if event.Index < 0 || event.Index >= len(m.Content) {
				return fmt.Errorf("a delta for block %d, which has not started", event.Index)
			}
			m.Content[event.Index].apply(event.Delta)
		case "message_delta":
			m.StopReason = event.Delta.StopReason
		case "message_stop":
			return nil
		case "error":
			return fmt.Errorf("error event: %s", bytes.TrimSpace(data))
		}
	}
	return errors.New("the stream ended before message_stop")
}

func (b *wireBlock) apply(delta wireDelta) {
	extend := func(text **string, more string) {
		if more == "" {
			return
		}
		if *text != nil {
			more = **text + more
		}
		*text = &more
	}
	extend(&b.Text, delta.Text)
	extend(&b.Thinking, delta.Thinking)
	extend(&b.Signature, delta.Signature)
	b.partialInput = append(b.partialInput, delta.PartialJSON...)
	if delta.Citation != nil {
		b.Citations = append(b.Citations, delta.Citation)
	}
	if delta.Content != nil {
		b.Content = delta.Content
	}
}
