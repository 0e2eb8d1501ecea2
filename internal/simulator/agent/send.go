package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// Side is a side call that resends the history; its value is the text that it adds.
type Side string

// The side calls that the client makes with the whole history.
const (
	Suggestion Side = "[SUGGESTION MODE: guess the user's next prompt.]"
	Question   Side = "<system-reminder>This is a side question from the user.</system-reminder>\nWhat are you doing?"
	Recap      Side = "The user stepped away and is back. Say in a line where things stand."

	compaction Side = "CRITICAL: Respond with TEXT ONLY. Summarise the conversation so far."
)

// Send sends the history and appends the reply, if there is one. A status other
// than 200 is not an error. A reply that breaks off is, and what arrived is
// returned with it.
func (a *Agent) Send(ctx context.Context) (*Response, error) {
	resp, err := a.Post(ctx, simulator.Messages, a.Body())
	if err == nil && resp.Status == http.StatusOK {
		a.compacted = false
		if len(resp.blocks) > 0 {
			a.history = append(a.history, message{role: roleAssistant, blocks: resp.blocks, model: a.Model})
		}
	}
	return resp, err
}

// Run sends the history and answers tool calls with tools until a reply has none.
// It returns each response. Any status but 200 is an error.
func (a *Agent) Run(ctx context.Context, tools func(ToolCall) Result) ([]*Response, error) {
	var responses []*Response
	for {
		resp, err := a.Step(ctx, tools)
		if resp != nil {
			responses = append(responses, resp)
		}
		if err != nil || len(resp.Calls) == 0 {
			return responses, err
		}
	}
}

// Step is one request of Run: it leaves the results of the reply's calls unsent.
func (a *Agent) Step(ctx context.Context, tools func(ToolCall) Result) (*Response, error) {
	resp, err := succeed(a.Send(ctx))
	if err != nil {
		return resp, err
	}
	// The real client lists results as they finish, not in the order of the calls.
	for _, call := range slices.Backward(resp.Calls) {
		result := tools(call)
		result.ID = call.ID
		a.Results(result)
	}
	return resp, nil
}

// Turn adds a prompt and then does what Run does.
func (a *Agent) Turn(ctx context.Context, prompt string, tools func(ToolCall) Result) ([]*Response, error) {
	a.Prompt(prompt)
	return a.Run(ctx, tools)
}

func succeed(resp *Response, err error) (*Response, error) {
	if err == nil && resp.Status != http.StatusOK {
		err = fmt.Errorf("status %d: %s", resp.Status, resp.Body)
	}
	return resp, err
}

// SideCall sends the history and one more text, and keeps neither it nor the reply.
func (a *Agent) SideCall(ctx context.Context, side Side) (*Response, error) {
	class := classAuxiliary
	if side == compaction {
		class = classCompaction
	}
	branch := a.Clone()
	branch.addUser(newText(textBlock, string(side)))
	return a.post(ctx, simulator.Messages, class, branch.body(roleAssistant))
}

// Title makes the standalone side call that names a session after some text.
func (a *Agent) Title(ctx context.Context, text string) (*Response, error) {
	body := fmt.Appendf(nil, `{"model":%s,"messages":[{"role":"user","content":[%s]}],"system":[%s],"tools":[],%s"max_tokens":512,`+
		`"output_config":{"format":{"type":"json_schema","schema":{"type":"object","properties":{"title":{"type":"string"}}}}},"stream":%t}`,
		quote(a.Model), newText(textBlock, text).raw, newText(textBlock, "Give this session a short title.").raw, a.metadata(), !a.NoStream)
	return a.post(ctx, simulator.Messages, classAuxiliary, body)
}

// Compact is the client's own compaction: it asks for a summary, then replaces the
// history with it and the last keep assistant messages and all between them. These
// keep their thinking, which no longer fits; see StripThinking. Any status but 200
// is an error, and leaves the history as it was.
func (a *Agent) Compact(ctx context.Context, keep int) (*Response, error) {
	resp, err := succeed(a.SideCall(ctx, compaction))
	if err != nil {
		return resp, err
	}
	from := len(a.history)
	for i := from - 1; i >= 0 && keep > 0; i-- {
		if a.history[i].role == roleAssistant {
			from, keep = i, keep-1
		}
	}
	tail := a.history[from:]
	a.open(newText(textBlock, "This session is being continued from a previous conversation. Its summary:\n"+resp.Text))
	a.history, a.epoch, a.compacted = append(a.history, tail...), a.epoch+1, true
	return resp, nil
}

// Post sends any body with the headers of a main request, and changes nothing.
// With Body, it repeats a request or counts its tokens.
func (a *Agent) Post(ctx context.Context, endpoint simulator.Endpoint, body []byte) (*Response, error) {
	return a.post(ctx, endpoint, classMain, body)
}

func (a *Agent) post(ctx context.Context, endpoint simulator.Endpoint, class string, body []byte) (*Response, error) {
	url := strings.TrimSuffix(a.BaseURL, "/") + string(endpoint) + "?beta=true"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = a.header(class)
	raw, err := cmp.Or(a.Transport, http.DefaultTransport).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = raw.Body.Close() }()
	resp := &Response{Status: raw.StatusCode, Header: raw.Header, Sent: body}
	if resp.Body, err = io.ReadAll(raw.Body); err != nil || resp.Status != http.StatusOK {
		return resp, err
	}
	return resp, resp.assemble()
}
