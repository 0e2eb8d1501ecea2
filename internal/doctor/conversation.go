package doctor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
)

const (
	// A model that follows the script needs eight requests; the rest is for one that strays.
	maxRequests = 14
	maxOutput   = 4096
	// plannedPrompt is the mean prompt, in tokens, that the spending limit allows for.
	plannedPrompt = 20_000
	// addedTokens covers what the API adds for tools, and the gateway for folds and recall.
	addedTokens = 10_000
	// minThinking is the least budget of manual thinking.
	minThinking    = 1024
	requestTimeout = 3 * time.Minute
	// bindingBeta lets a request ask for the strict check of signatures, which some accounts lack by default.
	bindingBeta = "thinking-binding-controls-2026-08-01"

	fixModel = "Run the check again, or choose another model with --model."
)

// setback is an error that knows its fix.
type setback struct{ detail, fix string }

func (s *setback) Error() string { return s.detail }

// stopped is the check at which an error ended the conversation.
func stopped(name string, err error) Check {
	if s, ok := errors.AsType[*setback](err); ok {
		return Check{name, Fail, s.detail, s.fix}
	}
	if errors.Is(err, context.Canceled) {
		return Check{name, Fail, "interrupted; the spend leaves out the request that was under way", "Run the check again."}
	}
	return Check{name, Fail, err.Error(), upstreamFix(err)}
}

type marker struct {
	Type string `json:"type"`
}

// block is a content block, as far as the check writes or reads one.
type block struct {
	Type         string  `json:"type"`
	Text         string  `json:"text,omitempty"`
	ID           string  `json:"id,omitempty"`
	ToolUseID    string  `json:"tool_use_id,omitempty"`
	Content      string  `json:"content,omitempty"`
	CacheControl *marker `json:"cache_control,omitempty"`
}

// message holds its content as raw JSON if it is the model's, so that it goes back as it came.
type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type request struct {
	Model     string          `json:"model"`
	MaxTokens int             `json:"max_tokens"`
	System    []block         `json:"system"`
	Tools     json.RawMessage `json:"tools"`
	Messages  []message       `json:"messages"`
	Thinking  struct {
		Type    string `json:"type"`
		Budget  int    `json:"budget_tokens,omitempty"`
		Binding struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	} `json:"thinking"`
}

type reply struct {
	Content         json.RawMessage
	StopReason      string                          `json:"stop_reason"`
	Transformations []struct{ Type, Reason string } `json:"input_transformations"`
	Usage           struct {
		Input    int `json:"input_tokens"`
		Output   int `json:"output_tokens"`
		Read     int `json:"cache_read_input_tokens"`
		Written  int `json:"cache_creation_input_tokens"`
		Creation struct {
			Hour int `json:"ephemeral_1h_input_tokens"`
		} `json:"cache_creation"`
	}
}

// exchange is what one request came to.
type exchange struct {
	note   engine.Note
	tokens prices.Tokens
}

// conversation follows the model wherever it goes: it answers any calls, and prompts again after a final reply.
type conversation struct {
	doctor  *Doctor
	id      string
	price   prices.Price
	request request
	// unsent is the user's next message.
	unsent []block

	// thread is the gateway's id of the conversation, once a note has named it.
	thread string
	spend  Spend
	// clues counts all tool rounds, and rounds those of the running turn.
	clues, rounds int
	// thoughts counts the thinking blocks since the last cut.
	thoughts, cutsAfterThinking int
}

func newConversation(d *Doctor) *conversation {
	c := &conversation{doctor: d, id: "doctor-" + rand.Text(), unsent: []block{{Type: "text", Text: firstPrompt}}}
	c.price, _ = prices.Default().Of(d.Model)
	c.spend = Spend{Model: d.Model, Limit: limit(c.price)}
	c.request = request{
		Model: d.Model, MaxTokens: maxOutput, Tools: json.RawMessage(tools),
		System: []block{{Type: "text", Text: systemPrompt(c.id), CacheControl: &marker{"ephemeral"}}},
	}
	thinking := &c.request.Thinking
	thinking.Type, thinking.Binding.OnMismatch = "adaptive", "error"
	if types := d.model.Capabilities.Thinking.Types; types.Enabled.Supported && !types.Adaptive.Supported {
		thinking.Type, thinking.Budget = "enabled", minThinking
	}
	return c
}

// advance makes one request, and prepares the next. A request that only went through after a
// repair, by the gateway or by the API, is an error.
func (c *conversation) advance(ctx context.Context) (exchange, error) {
	r, x, err := c.send(ctx)
	switch {
	case err != nil:
		return x, err
	case len(x.note.Retried) > 0:
		return x, &setback{fmt.Sprintf("the API refused request %d, and the gateway had to send it again: %v", c.spend.Requests, x.note.Retried), fixReport}
	case len(r.Transformations) > 0:
		t := r.Transformations[0]
		return x, &setback{fmt.Sprintf("the API found fault with the thinking in request %d: %s, %s", c.spend.Requests, t.Type, t.Reason), fixReport}
	case x.note.Degraded:
		return x, &setback{"the gateway lost its database", fixLog}
	case r.StopReason != "end_turn" && r.StopReason != "tool_use":
		return x, &setback{fmt.Sprintf("the model stopped with %q, which says nothing about the gateway", r.StopReason), fixModel}
	}
	return x, c.answer(r.Content)
}

func (c *conversation) send(ctx context.Context) (r reply, x exchange, err error) {
	last := &c.unsent[len(c.unsent)-1]
	last.CacheControl = &marker{"ephemeral"}
	c.request.Messages = append(c.request.Messages, message{"user", c.unsent})
	body, err := json.Marshal(c.request)
	if last.CacheControl = nil; err != nil {
		return r, x, err
	}
	// No token is shorter than a byte, and only earlier thinking counts without being in the body.
	worst := dearest(c.price, len(body)+c.spend.Tokens.Output+addedTokens)
	if c.spend.Requests == maxRequests || c.spend.Dollars+worst > c.spend.Limit {
		return r, x, &setback{"the model did not use its tool as asked within the limits of the check, which says nothing about the gateway", fixModel}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	header, err := c.doctor.call(ctx, "/v1/messages",
		http.Header{"Content-Type": {"application/json"}, "Anthropic-Beta": {bindingBeta}, "X-Thread-Id": {c.id}}, body, &r)
	if err != nil {
		if refusal, ok := errors.AsType[Refusal](err); ok {
			c.readNote(refusal.Header(), &x.note)
		}
		return r, x, err
	}
	u := r.Usage
	x.tokens = prices.Tokens{Input: u.Input, CacheRead: u.Read, CacheWrite5m: u.Written - u.Creation.Hour, CacheWrite1h: u.Creation.Hour, Output: u.Output}
	c.charge(x.tokens)
	if !c.readNote(header, &x.note) {
		err = &setback{"the reply has no " + forward.NoteHeader + " header that names a thread", "Let that header through any proxy in front of the gateway."}
	}
	return r, x, err
}

// readNote reports whether the header has a note that names the thread.
func (c *conversation) readNote(header http.Header, note *engine.Note) bool {
	if json.Unmarshal([]byte(header.Get(forward.NoteHeader)), note) != nil || note.Thread == "" {
		return false
	}
	c.thread = note.Thread
	return true
}

func (c *conversation) charge(t prices.Tokens) {
	sum := &c.spend.Tokens
	sum.Input += t.Input
	sum.CacheRead += t.CacheRead
	sum.CacheWrite5m += t.CacheWrite5m
	sum.CacheWrite1h += t.CacheWrite1h
	sum.Output += t.Output
	c.spend.Requests++
	c.spend.Dollars += c.price.Dollars(t)
}

// answer keeps a reply whole, thinking included, and writes the user's next message.
func (c *conversation) answer(content json.RawMessage) error {
	var blocks []block
	if err := json.Unmarshal(content, &blocks); err != nil {
		return fmt.Errorf("the reply's content is not the API's: %w", err)
	}
	c.unsent = nil
	spoke := false
	for _, b := range blocks {
		switch b.Type {
		case "thinking", "redacted_thinking":
			c.thoughts++
		case "text":
			spoke = spoke || b.Text != ""
		case "tool_use":
			result := oneAtATime
			if c.unsent == nil {
				result = clue(c.clues)
			}
			c.unsent = append(c.unsent, block{Type: "tool_result", ToolUseID: b.ID, Content: result})
		}
	}
	switch {
	case c.unsent != nil:
		c.clues++
		c.rounds++
	case !spoke: // the API would not take it back
		return &setback{"the model gave an empty reply, which says nothing about the gateway", fixModel}
	default:
		c.unsent, c.rounds = []block{{Type: "text", Text: nextPrompt}}, 0
	}
	c.request.Messages = append(c.request.Messages, message{"assistant", content})
	return nil
}
