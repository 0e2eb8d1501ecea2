package replay

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

// apiKey opens the simulator, which takes any key.
const apiKey = "replay"

// client sends a script's requests as Claude Code would. It resends the replies that it got, not
// the recorded ones, so that their thinking is signed for the history that this run sent upstream.
type client struct {
	*script
	server  http.Handler
	replies map[*transcript.Request][]byte

	// body is the last request's. Up to kept it holds the history that ends with the reply to tip.
	body []byte
	kept int
	tip  *transcript.Request
	// tail is what follows the messages, apart from the model; it depends on the history's root.
	tail []byte
}

// answer is the part of a reply or an error that a replay reads.
type answer struct {
	Content jsontext.Value   `json:"content"`
	Usage   transcript.Usage `json:"usage"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`

	note pleat.Note
}

func (c *client) send(ctx context.Context, r *transcript.Request) (answer, error) {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, string(simulator.Messages), bytes.NewReader(c.compose(r)))
	class := "main"
	if c.Agent != "" {
		class = "subagent"
		request.Header.Set("X-Claude-Code-Agent-Id", "agent")
	}
	if r.Compaction {
		class = "compaction"
	}
	for name, value := range map[string]string{
		"Content-Type": "application/json", "X-Api-Key": apiKey, "Date": r.At.UTC().Format(http.TimeFormat),
		"Anthropic-Version": "2023-06-01", "Anthropic-Beta": "context-management-2025-06-27",
		"X-Claude-Code-Session-Id": "session", "X-Claude-Code-Request-Class": class,
	} {
		request.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	c.server.ServeHTTP(w, request)
	var a answer
	if err := ctx.Err(); err != nil {
		return a, err
	}
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil {
		return a, fmt.Errorf("read a simulated reply with status %d: %w", w.Code, err)
	}
	if note := w.Header().Get(pleat.NoteHeader); note != "" {
		if err := json.Unmarshal([]byte(note), &a.note); err != nil {
			return a, fmt.Errorf("read a note: %w", err)
		}
	}
	c.replies[r] = a.Content
	if w.Code != http.StatusOK {
		c.replies[r] = encode(slices.DeleteFunc(slices.Clone(r.Reply), transcript.Block.IsThinking))
	}
	return a, nil
}

// compose returns the body of r. It is valid until the next call.
func (c *client) compose(r *transcript.Request) []byte {
	c.body = c.body[:c.kept]
	if p := r.Parent; p != nil && p.Parent != nil && p.Parent == c.tip {
		c.extend(p)
	} else {
		chain := r.Ancestors()
		c.body, c.tip = append(c.body[:0], `{"messages":[`...), nil
		for _, earlier := range chain {
			c.extend(earlier)
		}
		c.tail = c.head(append(chain, r)[0])
	}
	c.kept = len(c.body)
	prompt := bytes.TrimSuffix(encode(r.Prompt), []byte("}]"))
	c.body = fmt.Appendf(c.body, `{"role":"user","content":%s,"cache_control":%s}]}],"model":%s`, prompt, c.marker, encode(r.Model))
	c.body = append(c.body, c.tail...)
	return c.body
}

func (c *client) extend(r *transcript.Request) {
	c.body = fmt.Appendf(c.body, `{"role":"user","content":%s},{"role":"assistant","content":%s},`, encode(r.Prompt), c.replies[r])
	c.tip = r
}

func (c *client) head(root *transcript.Request) []byte {
	const filler = "Stands in for the system prompt. "
	n := c.headBytes(root)
	return fmt.Appendf(nil, `,"system":[{"type":"text","text":"%s","cache_control":%s}],"tools":%s,"max_tokens":32000,`+
		`"thinking":{"type":"adaptive"},"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]}}`,
		strings.Repeat(filler, n/len(filler)+1)[:n], c.marker, c.tools)
}

// scripted returns the recorded reply, for the simulator to sign and send.
func scripted(r *transcript.Request) simulator.Reply {
	parts := make([]simulator.Part, len(r.Reply))
	for i, b := range r.Reply {
		switch b.Type {
		case transcript.Thinking:
			parts[i] = simulator.Thinking(b.Thinking, len(b.Signature))
		case transcript.Redacted:
			parts[i] = simulator.RedactedThinking(len(b.Data))
		case transcript.ToolUse:
			parts[i] = simulator.ToolUse(b.ID, b.Name, b.Input)
		default:
			parts[i] = simulator.Text(b.Text)
		}
	}
	return simulator.Say(parts...)
}
