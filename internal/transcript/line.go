package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/prices"
)

// line is one record of a transcript. Members whose shape depends on Type stay raw, so that a
// kind of line that a later client adds is not taken for damage.
type line struct {
	Type      string         `json:"type"`
	Subtype   string         `json:"subtype"`
	UUID      string         `json:"uuid"`
	Parent    jsontext.Value `json:"parentUuid"`
	Sidechain bool           `json:"isSidechain"`
	Agent     string         `json:"agentId"`
	Timestamp jsontext.Value `json:"timestamp"`
	RequestID string         `json:"requestId"`
	// Summary marks the user message that stands for a compacted history.
	Summary    bool           `json:"isCompactSummary"`
	APIError   bool           `json:"isApiErrorMessage"`
	RawMessage jsontext.Value `json:"message"`
	Content    jsontext.Value `json:"content"`
	Attachment jsontext.Value `json:"attachment"`
	Data       jsontext.Value `json:"data"`
	ParentCall string         `json:"parentToolUseID"`

	number  int
	message message
}

type message struct {
	ID      string         `json:"id"`
	Model   string         `json:"model"`
	Content jsontext.Value `json:"content"`
	Usage   Usage          `json:"usage"`
}

// Usage is the usage member of a reply, as the API writes it.
type Usage struct {
	Input    uint32 `json:"input_tokens"`
	Read     uint32 `json:"cache_read_input_tokens"`
	Written  uint32 `json:"cache_creation_input_tokens"`
	Output   uint32 `json:"output_tokens"`
	Creation struct {
		Hour uint32 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

// Tokens returns the counts by the class in which they are billed.
func (u Usage) Tokens() prices.Tokens {
	hour := min(u.Creation.Hour, u.Written)
	return prices.Tokens{
		Input: int(u.Input), CacheRead: int(u.Read), CacheWrite5m: int(u.Written - hour), CacheWrite1h: int(hour), Output: int(u.Output),
	}
}

// parseLine returns an error that names the cause and quotes nothing.
func parseLine(raw []byte, number int) (*line, error) {
	l := &line{number: number}
	if err := decode(raw, l); err != nil {
		return nil, describe(err, "")
	}
	switch l.Type {
	case "":
		return nil, errors.New(`not a transcript line: it has no "type"`)
	case "user", "assistant":
		if l.RawMessage.Kind() != '{' {
			return nil, fmt.Errorf(`%s line without a "message" object`, l.Type)
		}
		if err := decode(l.RawMessage, &l.message); err != nil {
			return nil, describe(err, "/message")
		}
	}
	return l, nil
}

func describe(err error, within jsontext.Pointer) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("half-written line: its JSON ends early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d", syntax.ByteOffset+1)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		return fmt.Errorf("%s has a value of the wrong kind", within+semantic.JSONPointer)
	}
	return errors.New("not a JSON object")
}

// time returns the zero time for a line that gives none.
func (l *line) time() time.Time {
	var at time.Time
	if decode(l.Timestamp, &at) != nil {
		return time.Time{}
	}
	return at
}

// synthetic reports whether the client wrote this reply itself, with no call of the API.
func (l *line) synthetic() bool { return l.APIError || l.message.Model == "<synthetic>" }

// inner returns the subagent's line that a progress line carries, or nil.
func (l *line) inner() (*line, error) {
	var data struct {
		Type    string         `json:"type"`
		Agent   string         `json:"agentId"`
		Message jsontext.Value `json:"message"`
	}
	carries := decode(l.Data, &data) == nil && data.Type == "agent_progress" && data.Message.Kind() == '{'
	if !carries {
		return nil, nil
	}
	inner, err := parseLine(data.Message, l.number)
	if err != nil {
		return nil, fmt.Errorf("in a subagent's message: %w", err)
	}
	inner.Sidechain, inner.Agent = true, cmp.Or(data.Agent, l.ParentCall)
	if inner.Timestamp == nil {
		inner.Timestamp = l.Timestamp
	}
	return inner, nil
}

// attached returns what the model is shown of an attachment line. The client's wording around it
// is not recorded.
func (l *line) attached() []Block {
	var a struct {
		Type    string         `json:"type"`
		Event   string         `json:"hookEvent"`
		Prompt  jsontext.Value `json:"prompt"`
		Content jsontext.Value `json:"content"`
		Snippet jsontext.Value `json:"snippet"`
		Added   jsontext.Value `json:"addedLines"`
	}
	if decode(l.Attachment, &a) != nil {
		return nil
	}
	shown := texts(a.Prompt, a.Content, a.Snippet, a.Added)
	opensTurn := a.Event == "SessionStart" || a.Event == "UserPromptSubmit"
	switch {
	case shown == "", a.Type == "hook_system_message", a.Type == "hook_success" && !opensTurn:
		return nil // for the terminal alone
	case a.Type == "queued_command" && !strings.HasPrefix(shown, "<task-notification>"):
		shown = "The user sent a new message while you were working:\n" + shown
	}
	return []Block{text("<system-reminder>\n" + shown + "\n</system-reminder>")}
}

func texts(contents ...jsontext.Value) string {
	var parts []string
	for _, content := range contents {
		for _, b := range blocks(content, inPrompt) {
			if b.Type == Text {
				parts = append(parts, b.Text)
			}
		}
	}
	return strings.Join(parts, "\n")
}
