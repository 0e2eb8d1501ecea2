// Package transcripttest writes transcripts in Claude Code's format, for tests.
package transcripttest

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Session is a transcript being written. Its fields may be changed between lines.
type Session struct {
	// Name makes the session's ids unique.
	Name  string
	Model string
	// Parent is the uuid of the last line, which the next one follows. Empty starts a new chain.
	Parent string
	// Extra is members for each line, each followed by a comma.
	Extra string
	// Usage is the usage of each reply.
	Usage string
	// At is the time of the next line; each line moves it on by two seconds.
	At    time.Time
	Lines []string
}

// New returns an empty session.
func New(name string) *Session {
	return &Session{
		Name: name, Model: "claude-opus-5-6", Usage: `{"input_tokens":12000,"output_tokens":1}`,
		At: time.Date(2027, 1, 1, 9, 0, 0, 0, time.UTC),
	}
}

// Line adds a line with the given members, and returns its uuid.
func (s *Session) Line(members string) string {
	parent := "null"
	if s.Parent != "" {
		parent = Quote(s.Parent)
	}
	s.Parent = fmt.Sprintf("%s-%d", s.Name, len(s.Lines))
	s.Lines = append(s.Lines, fmt.Sprintf(`{"parentUuid":%s,"uuid":%q,"timestamp":%q,%s%s}`,
		parent, s.Parent, s.At.Format(time.RFC3339), s.Extra, members))
	s.At = s.At.Add(2 * time.Second)
	return s.Parent
}

// Prompt adds what the user typed.
func (s *Session) Prompt(text string) string {
	return s.Line(`"type":"user","message":{"role":"user","content":` + Quote(text) + `}`)
}

// Reply adds a line for each block of the reply with the given id, and returns the last uuid.
func (s *Session) Reply(id string, blocks ...string) string {
	for _, block := range blocks {
		s.Line(fmt.Sprintf(`"type":"assistant","message":{"id":"%s-%s","model":%q,"role":"assistant","content":[%s],"usage":%s}`,
			s.Name, id, s.Model, block, s.Usage))
	}
	return s.Parent
}

// Result adds the result of a call.
func (s *Session) Result(id, output string) string {
	return s.Line(fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]}`,
		id, Quote(output)))
}

// Compact adds the client's own compaction.
func (s *Session) Compact(summary string) {
	s.Parent = ""
	s.Line(`"type":"system","subtype":"compact_boundary"`)
	s.Line(`"type":"user","isCompactSummary":true,"message":{"role":"user","content":` + Quote(summary) + `}`)
}

// String returns the file's content.
func (s *Session) String() string { return strings.Join(s.Lines, "\n") + "\n" }

// Text returns a text block.
func Text(text string) string { return `{"type":"text","text":` + Quote(text) + `}` }

// Thinking returns a thinking block whose signature no API would take.
func Thinking() string {
	return `{"type":"thinking","thinking":"","signature":"` + strings.Repeat("c2ln", 100) + `"}`
}

// Call returns a tool call whose input has one member.
func Call(id, tool, member, value string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{%q:%s}}`, id, tool, member, Quote(value))
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return string(quoted)
}
