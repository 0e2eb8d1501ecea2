package agent_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

type rig struct {
	*agent.Agent
	t    *testing.T
	sim  *simulator.Simulator
	work agent.Work
}

func setup(t *testing.T, config agent.Config) rig {
	t.Helper()
	t.Parallel()
	work := agent.Work{Seed: 7}
	sim := simulator.New(simulator.Config{Script: work.Script})
	config.Transport, config.Token = sim, "key"
	return rig{agent.New(config), t, sim, work}
}

func (r rig) turn(n, steps int) []*agent.Response {
	r.t.Helper()
	responses, err := r.Turn(r.t.Context(), r.work.Prompt(n, steps), r.work.Run)
	require.NoError(r.t, err)
	require.Len(r.t, responses, steps+1)
	return responses
}

func (r rig) step() {
	r.t.Helper()
	_, err := r.Step(r.t.Context(), r.work.Run)
	require.NoError(r.t, err)
}

func TestEachRequestExtendsTheLastAndReadsItFromTheCache(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]agent.Config{
		"streamed": {}, "whole": {NoStream: true}, "one hour": {Markers: agent.LongMarkers},
		"manual thinking": {Model: "claude-haiku-4-5-20251001", System: strings.Repeat("Be brief. ", 1200)},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, config)
			responses := append(r.turn(0, 12), r.turn(1, 12)...)
			previous := 0
			for i, call := range r.sim.Calls() {
				assert.True(t, call.Extends)
				assert.Equal(t, previous, call.Usage.CacheRead)
				assert.Equal(t, call.Usage, responses[i].Usage)
				assert.Equal(t, config.Markers == agent.LongMarkers, call.Usage.CacheWrite1h > 0)
				previous = call.Usage.Prompt()
			}
			assert.NotEmpty(t, r.sim.Last().Request.Blocks("thinking"))
		})
	}
}

func TestBodyHasTheClientsShape(t *testing.T) {
	r := setup(t, agent.Config{SessionID: "s1"})
	r.turn(0, 0)
	r.Prompt("a < b & é")
	body := string(r.Body())
	assert.Regexp(t, `^\{"model":.*"messages":.*"system":\[\{"type":"text","text":"x-anthropic-billing-header:.*"tools":.*`+
		`"metadata":.*session_id\\":\\"s1.*"max_tokens":.*"thinking":.*"context_management":.*"output_config":.*"stream":true\}$`, body)
	assert.Contains(t, body, `{"role":"system","content":"# Environment`)
	assert.Contains(t, body, `[{"type":"text","text":"a < b & é","cache_control":{"type":"ephemeral"}}]`)
	assert.Equal(t, 3, strings.Count(body, "cache_control"))
	r.step()
	r.Prompt("four")
	r.Prompt("five")
	r.Markers, r.NoMetadata = agent.NoMarkers, true
	r.Raw(`{"role": "user", "content": "\ud83d"}`)
	body = string(r.Body())
	assert.Contains(t, body, `{"role":"user","content":"a < b & é"}`)
	assert.Contains(t, body, `"four\n"},{"type":"text","text":"five"}]},{"role": "user", "content": "\ud83d"}]`)
	assert.NotRegexp(t, "cache_control|metadata", body)
}

func TestHeaders(t *testing.T) {
	r := setup(t, agent.Config{SessionID: "s1", Hints: true, Header: http.Header{"x-thread-id": {"t"}},
		Clock: func() time.Time { return time.Unix(0, 0) }})
	get := func(call int, name string) string { return r.sim.Calls()[call].Header.Get("X-Claude-Code-" + name) }
	r.turn(0, 1)
	r.turn(1, 0)
	assert.Equal(t, "main", get(0, "Request-Class"))
	assert.Equal(t, get(0, "Prompt-Id"), get(1, "Prompt-Id"))
	assert.NotEqual(t, get(1, "Prompt-Id"), get(2, "Prompt-Id"))
	assert.Equal(t, "Thu, 01 Jan 1970 00:00:00 GMT", r.sim.Last().Header.Get("Date"))
	assert.Equal(t, "t", r.sim.Last().Conversation)

	r.Agent = r.Subagent("a1")
	r.turn(2, 0)
	assert.Equal(t, []string{"s1", "a1", "subagent"}, []string{get(3, "Session-Id"), get(3, "Agent-Id"), get(3, "Request-Class")})
	assert.False(t, r.sim.Last().Sees("Task 0"))
	r.Hints, r.NoIDHeaders = false, true
	r.turn(3, 0)
	assert.Empty(t, get(4, "Session-Id")+get(4, "Agent-Id")+get(4, "Request-Class"))
}

func TestModelSwitchRendersTheHistoryAgain(t *testing.T) {
	r := setup(t, agent.Config{})
	r.Prompt(r.work.Prompt(0, 12))
	r.step()
	r.MidWork("keep the old name")
	r.SystemMessage("a hook ran")
	_, err := r.Run(t.Context(), r.work.Run)
	require.NoError(t, err)
	thinking := len(r.sim.Last().Request.Blocks("thinking"))
	require.Positive(t, thinking)

	r.SwitchModel("claude-haiku-4-5")
	r.turn(1, 0)
	req := r.sim.Last().Request
	assert.Empty(t, req.Blocks("thinking"))
	assert.Contains(t, req.Messages[0].Content[1].Text, "<system-reminder>\n# Environment")
	assert.False(t, req.Messages[2].Has("text"))
	assert.Regexp(t, "(?s)keep the old name.*a hook ran", req.Messages[2].Text())

	r.SwitchModel("claude-opus-5-6")
	r.turn(2, 0)
	assert.GreaterOrEqual(t, len(r.sim.Last().Request.Blocks("thinking")), thinking)
	assert.Empty(t, r.sim.Last().Dropped)
}

func TestInterruptRewindAndFork(t *testing.T) {
	r := setup(t, agent.Config{})
	r.Prompt(r.work.Prompt(0, 5))
	_, err := r.Send(t.Context())
	require.NoError(t, err)
	r.Interrupt()
	r.turn(1, 2)
	interrupted := r.sim.Calls()[1].Request.LastUser()
	assert.True(t, interrupted.Content[0].IsError)
	assert.Contains(t, interrupted.Text(), "for tool use]\n\nTask 1")
	r.Notify("the build finished")
	r.step()

	fork := r.Fork()
	r.Rewind(1)
	r.turn(2, 1)
	assert.True(t, r.sim.Last().Sees("Task 0"))
	assert.False(t, r.sim.Last().Sees("Task 1"))
	r.Rewind(0)
	r.turn(3, 0)
	assert.Len(t, r.sim.Last().Request.Messages, 2)

	assert.NotEqual(t, r.SessionID, fork.SessionID)
	r.Agent = fork
	r.turn(4, 0)
	assert.True(t, r.sim.Last().Sees("the build finished"))
}

func TestSideCallsLeaveTheHistoryAlone(t *testing.T) {
	r := setup(t, agent.Config{Hints: true})
	r.turn(0, 2)
	before := r.Body()
	for _, side := range []agent.Side{agent.Suggestion, agent.Question, agent.Recap} {
		_, err := r.SideCall(t.Context(), side)
		require.NoError(t, err)
		messages := r.sim.Last().Request.Messages
		reply := messages[len(messages)-2].Content
		assert.Equal(t, string(side), messages[len(messages)-1].Text())
		assert.Positive(t, reply[len(reply)-1].TTL())
	}
	_, err := r.Title(t.Context(), "fix the basket")
	require.NoError(t, err)
	assert.Equal(t, "auxiliary", r.sim.Last().Header.Get("X-Claude-Code-Request-Class"))
	count, err := r.Post(t.Context(), simulator.CountTokens, before)
	require.NoError(t, err)
	assert.Contains(t, string(count.Body), "input_tokens")
	assert.Equal(t, before, r.Body())
	assert.Empty(t, r.sim.Rejections())
}

func TestCompactionCarriesThinkingThatNoLongerFits(t *testing.T) {
	r := setup(t, agent.Config{Hints: true})
	r.turn(0, 3)
	r.sim.Queue(simulator.Say(simulator.Thinking("", 0), simulator.Text("kept reply")), simulator.Say(simulator.Text("the summary")))
	r.turn(1, 0)
	_, err := r.Compact(t.Context(), 1)
	require.NoError(t, err)
	_, err = r.Turn(t.Context(), "go on", r.work.Run)
	require.ErrorContains(t, err, "bound to a different conversation")
	r.StripThinking()
	r.step()
	last := r.sim.Last()
	assert.Regexp(t, "(?s)being continued.*the summary.*kept reply.*go on", last.Request.Text())
	assert.False(t, last.Sees("Task 0"))
	assert.NotEmpty(t, last.Header.Get("X-Claude-Code-Context-Compacted"))
}

func TestEveryKindOfBlockIsSentBackIntact(t *testing.T) {
	r := setup(t, agent.Config{})
	r.sim.Queue(simulator.Say(
		simulator.Thinking(strings.Repeat("é…", 200), 500), simulator.RedactedThinking(200), simulator.Text(" "),
		simulator.Raw(`{"type":"server_tool_use","id":"srv_1","name":"web_search","input":{"query":"q"}}`),
		simulator.Raw(`{"type":"web_search_tool_result","tool_use_id":"srv_1","content":[]}`),
		simulator.Raw(`{"type":"text","text":"cited","citations":[{"type":"char_location","document_index":0}]}`),
		simulator.Raw(`{"type":"novel","payload":{"n":12345678901234567890}}`),
		simulator.Thinking("", 0), simulator.Text("done"))) // signed over all of the above
	r.Prompt("look", `{"type":"document","source":{"type":"text","media_type":"text/plain","data":"a leaflet"}}`)
	r.step()
	r.Append("user", `{"type":"text","text":"and?"}`)
	r.step()
	assert.Len(t, r.sim.Last().Request.Messages[2].Content, 8)
}

func TestBrokenRepliesAreErrorsAndAreNotKept(t *testing.T) {
	r := setup(t, agent.Config{})
	r.Prompt("hello")
	before := r.Body()
	for _, fault := range []simulator.Fault{
		simulator.CutAfter(3), simulator.Reset(), simulator.Garbage(), simulator.ErrorAfter(2, 529, "Overloaded"),
		simulator.Respond(200, "data: {}\n\n").WithHeader("Content-Type", "text/event-stream"),
	} {
		r.sim.Inject(simulator.Messages, fault)
		_, err := r.Send(t.Context())
		require.Error(t, err)
	}
	r.sim.Inject(simulator.Messages, simulator.Status(429, "slow down"))
	resp, err := r.Send(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 429, resp.Status)
	assert.Equal(t, before, r.Body())
}

func TestConcurrentAgentsDoTheSameWorkOverHTTP(t *testing.T) {
	r := setup(t, agent.Config{})
	server := httptest.NewServer(r.sim)
	t.Cleanup(server.Close)
	bodies := make([]string, 4)
	var group sync.WaitGroup
	for i := range bodies {
		group.Go(func() {
			a := agent.New(agent.Config{BaseURL: server.URL, Transport: server.Client().Transport, Token: "key", NoMetadata: true})
			_, err := a.Turn(t.Context(), r.work.Prompt(0, 40), r.work.Run)
			assert.NoError(t, err)
			bodies[i] = regexp.MustCompile(`toolu_\w+|"signature":"[^"]*"`).ReplaceAllString(string(a.Body()), "")
		})
	}
	group.Wait()
	for _, body := range bodies {
		assert.Equal(t, bodies[0], body)
	}
	for _, tool := range []string{"Read", "Bash", "Edit", "Grep"} {
		assert.Contains(t, bodies[0], `"name":"`+tool+`","input":`)
	}
	assert.InDelta(t, 13, strings.Count(bodies[0], `"type":"thinking"`), 7)
}

func BenchmarkRepeatedHistory(b *testing.B) {
	work := agent.Work{ResultBytes: 8000}
	sim := simulator.New(simulator.Config{Script: work.Script, NoRecord: true})
	a := agent.New(agent.Config{Transport: sim, Token: "key"})
	responses, err := a.Turn(b.Context(), work.Prompt(0, 220), work.Run)
	require.NoError(b, err)
	body := responses[len(responses)-1].Sent
	header := http.Header{"Anthropic-Beta": {"context-management-2025-06-27"}}
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		require.Equal(b, http.StatusOK, sim.Do(b.Context(), simulator.Messages, "key", header, body).Status)
	}
}
