//go:build unix

package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (r *replica) addUser(name string) api.MintedToken {
	r.t.Helper()
	r.manage("POST", "users", `{"name":"`+name+`","role":"member"}`)
	return decode[api.MintedToken](r.t, r.manage("POST", "users/"+name+"/tokens", "{}"))
}

// talk is a conversation without end, which goes on one request at a time, through any replica.
type talk struct {
	*agent.Agent
	t     *testing.T
	turns int
	// open is true from a prompt until its final reply.
	open bool
	// note and call are those of the last request that was answered.
	note pleat.Note
	call simulator.Call
}

func (s *site) talk(token, session string) *talk {
	return &talk{t: s.t, Agent: agent.New(agent.Config{Transport: s.client.Transport, Token: token, SessionID: session, Hints: true})}
}

// try sends the next request. After an error, the next try repeats it, as a client does.
func (c *talk) try(r *replica) (*agent.Response, error) {
	if c.BaseURL = r.url; !c.open {
		c.Prompt(c.SessionID + ": " + work().Prompt(c.turns, 4))
		c.turns, c.open = c.turns+1, true
	}
	response, err := c.Step(c.t.Context(), work().Run)
	if err != nil {
		return response, err
	}
	c.open, c.note = len(response.Calls) > 0, pleat.Note{}
	calls := r.sim.Calls(simulator.Messages)
	i := slices.IndexFunc(calls, func(call simulator.Call) bool { return requestID(call) == response.Header.Get("Request-Id") })
	if i < 0 {
		return response, fmt.Errorf("the upstream never saw request %q", response.Header.Get("Request-Id"))
	}
	c.call = calls[i]
	return response, json.Unmarshal([]byte(response.Header.Get("Pleat-Note")), &c.note)
}

func requestID(call simulator.Call) string { return fmt.Sprintf("req_sim_%08d", call.Seq) }

// step sends the next request, which must succeed at once and extend the last one unless it was edited.
func (c *talk) step(r *replica) {
	c.t.Helper()
	_, err := c.try(r)
	require.NoError(c.t, err)
	require.Empty(c.t, c.note.Retried)
	require.Empty(c.t, c.call.Dropped)
	require.True(c.t, c.call.Extends || c.note.Edit != "", "the prefix changed without an edit: %+v", c.note)
}

// play finishes that many turns, giving the replicas a request each in turn.
func (c *talk) play(turns int, replicas ...*replica) {
	c.t.Helper()
	for i := 0; turns > 0; i++ {
		if c.step(replicas[i%len(replicas)]); !c.open {
			turns--
		}
	}
}

func (c *talk) pinPath(turn int) string {
	return fmt.Sprintf("threads/%s/pins/%d", c.note.Thread, turn)
}

// pin waits for the turn to be in the thread's outline, which is written in the background.
func (c *talk) pin(r *replica, turn int) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		status, _ := r.do(c.Token, "PUT", "/admin/v1/"+c.pinPath(turn), "")
		return status/100 == 2
	}, patience, tick)
}
