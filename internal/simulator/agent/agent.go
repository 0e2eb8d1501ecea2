// Package agent is a scripted client in the shape of Claude Code, with made-up
// coding work to do, for tests, benchmarks and the demo. Unlike the real client
// it never retries or repairs a request, so that no rejection is hidden.
package agent

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Markers says which cache markers a request carries.
type Markers int

// The client's three markers last five minutes or an hour, or are left out.
const (
	ShortMarkers Markers = iota
	LongMarkers
	NoMarkers
)

// Config says where an agent sends its requests and what they look like.
type Config struct {
	// BaseURL is the gateway or simulator. It may be empty with a Transport that
	// ignores the host, as a simulator does.
	BaseURL string
	// Transport sends the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// Token is sent as a bearer token.
	Token string
	// Model defaults to claude-opus-5-6. Changing it re-renders the history.
	Model string
	// SessionID defaults to a random one.
	SessionID string
	// AgentID makes the agent a subagent.
	AgentID string
	// System replaces the main part of the system prompt.
	System string
	// Tools are JSON definitions that follow Read, Bash, Edit and Grep.
	Tools   []string
	Markers Markers
	// Hints sends the opt-in headers that classify each request.
	Hints bool
	// NoIDHeaders leaves out the session and agent id headers.
	NoIDHeaders bool
	// NoMetadata leaves out metadata.user_id, which also holds the session id.
	NoMetadata bool
	// NoStream asks for whole replies.
	NoStream bool
	// Header is set on every request, over the agent's own.
	Header http.Header
	// Clock, unless nil, gives each request's Date header.
	Clock func() time.Time
}

// Agent holds one conversation. Its Config may be changed between requests. It
// is not safe for concurrent use; its clones are independent of it.
type Agent struct {
	Config

	history   []message
	prompts   int  // ever added, so that a rewind does not reuse a prompt id
	epoch     int  // compactions so far
	compacted bool // the next main request is the first of an epoch
}

// New returns an agent with an empty history.
func New(config Config) *Agent {
	config.Model = cmp.Or(config.Model, "claude-opus-5-6")
	config.SessionID = cmp.Or(config.SessionID, uuid.NewString())
	return &Agent{Config: config}
}

// Clone returns a second branch of the conversation under the same ids.
func (a *Agent) Clone() *Agent {
	clone := *a
	clone.history, clone.Tools, clone.Header = slices.Clone(a.history), slices.Clone(a.Tools), a.Header.Clone()
	return &clone
}

// Fork returns a copy of the conversation under a new session id.
func (a *Agent) Fork() *Agent {
	fork := a.Clone()
	fork.SessionID = uuid.NewString()
	return fork
}

// Subagent returns an agent of the same session with an empty history.
func (a *Agent) Subagent(id string) *Agent {
	sub := a.Clone()
	sub.AgentID, sub.history, sub.compacted = id, nil, false
	return sub
}

// SwitchModel changes the model. Later requests leave out other models' thinking,
// and carry system messages as reminders if the model has no system role.
func (a *Agent) SwitchModel(model string) { a.Model = model }
