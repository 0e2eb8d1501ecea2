package simulator

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Endpoint is a part of the API.
type Endpoint string

// The endpoints that are served. Models covers the list and single models.
const (
	Messages    Endpoint = "/v1/messages"
	CountTokens Endpoint = "/v1/messages/count_tokens"
	Models      Endpoint = "/v1/models"
)

// Call is the record of one HTTP request. Its slices and maps must not be modified.
type Call struct {
	// Seq numbers the calls from 1, as they arrive.
	Seq int
	// Endpoint is empty for a path that is not served.
	Endpoint            Endpoint
	Method, Path, Query string
	Key                 string
	Header              http.Header
	// Body is as it arrived, compressed or not.
	Body []byte
	// Time is the simulated time.
	Time time.Time
	// Request is nil unless the body was parsed.
	Request *Request

	// Status is zero until it is decided, and stays zero after a reset.
	Status int
	// Rejection is the message with which a rule refused the call. Injected
	// faults leave it empty.
	Rejection string
	// Usage is what was billed. For count_tokens, which is free, Input is the count.
	Usage Usage
	// Reply is the content of the reply, a JSON array.
	Reply jsontext.Value
	// Dropped lists the thinking blocks that were silently left out of the prompt.
	Dropped []Transformation
	// Conversation is what Config.Conversation called the request.
	Conversation string
	// Extends is true for an accepted message whose prompt starts with the whole
	// of the last one of its key and conversation, cache markers aside, or that
	// is the first.
	Extends bool

	// Stalled is true once a stall has begun.
	Stalled bool
	// ClientLeft is true if the client went away before the reply's end.
	ClientLeft bool
	// Done is true once the handler has finished, which may be after the client
	// has the reply. All but ClientLeft is recorded before the reply is sent.
	Done bool
}

// Sees reports whether the model could read text in this call's request.
func (c Call) Sees(text string) bool { return c.Request != nil && c.Request.Sees(text) }

// Account is who is billed for what.
type Account struct{ Key, Model string }

// Calls returns the calls of the given endpoints, or all calls, in order of arrival.
func (s *Simulator) Calls(endpoints ...Endpoint) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool {
		return len(endpoints) > 0 && !slices.Contains(endpoints, c.Endpoint)
	})
}

// Last returns the latest call of Messages, or the zero Call.
func (s *Simulator) Last() Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := len(s.calls) - 1; i >= 0; i-- {
		if s.calls[i].Endpoint == Messages {
			return s.calls[i]
		}
	}
	return Call{}
}

// Rejections returns the message of each recorded call that a rule refused.
func (s *Simulator) Rejections() []string {
	var messages []string
	for _, call := range s.Calls() {
		if call.Rejection != "" {
			messages = append(messages, call.Rejection)
		}
	}
	return messages
}

// Wait returns the first recorded call that matches, as soon as there is one.
func (s *Simulator) Wait(ctx context.Context, match func(Call) bool) (Call, error) {
	for {
		s.mu.Lock()
		calls, changed := slices.Clone(s.calls), s.changed
		s.mu.Unlock()
		if i := slices.IndexFunc(calls, match); i >= 0 {
			return calls[i], nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Call{}, ctx.Err()
		}
	}
}

// Ledger returns all that has been billed.
func (s *Simulator) Ledger() map[Account]Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.ledger)
}

// record stores the call's current state, and numbers it the first time.
func (s *Simulator) record(call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if call.Seq == 0 {
		s.seq++
		call.Seq = s.seq
	}
	if s.config.NoRecord {
		return
	}
	if call.Seq > len(s.calls) {
		s.calls = append(s.calls, Call{})
	}
	s.calls[call.Seq-1] = *call
	close(s.changed)
	s.changed = make(chan struct{})
}
