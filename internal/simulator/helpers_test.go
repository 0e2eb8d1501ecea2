package simulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	opus   = "claude-opus-5-6"
	haiku  = "claude-haiku-4-5"
	mark   = `,"cache_control":{"type":"ephemeral"}`
	mark1h = `,"cache_control":{"type":"ephemeral","ttl":"1h"}`
)

// request is a request to build. Its zero members take defaults.
type request struct {
	model, key, beta, version string
	extra                     string // members, each with its leading comma
	messages                  []string
}

func of(messages ...string) request { return request{messages: messages} }

func (r request) with(extra string) request { r.extra += extra; return r }
func (r request) on(model string) request   { r.model = model; return r }
func (r request) using(beta string) request { r.beta = beta; return r }
func (r request) as(key string) request     { r.key = key; return r }

func (r request) body() string {
	if r.model == "" {
		r.model = opus
	}
	return fmt.Sprintf(`{"model":%q,"max_tokens":100,"messages":[%s]%s}`, r.model, strings.Join(r.messages, ","), r.extra)
}

func (r request) send(t *testing.T, sim *simulator.Simulator) simulator.Call {
	t.Helper()
	header := http.Header{"Anthropic-Beta": {"other, " + r.beta}}
	if r.version != "" {
		header.Set("Anthropic-Version", r.version)
	}
	return sim.Do(t.Context(), simulator.Messages, "key"+r.key, header, []byte(r.body()))
}

func (r request) ok(t *testing.T, sim *simulator.Simulator) simulator.Call {
	t.Helper()
	call := r.send(t, sim)
	require.Equal(t, http.StatusOK, call.Status, call.Rejection)
	return call
}

// reply returns the blocks of a scripted reply to r.
func (r request) reply(t *testing.T, sim *simulator.Simulator, parts ...simulator.Part) []string {
	t.Helper()
	sim.Queue(simulator.Say(parts...))
	var raw []jsontext.Value
	require.NoError(t, json.Unmarshal(r.ok(t, sim).Reply, &raw))
	blocks := make([]string, len(raw))
	for i, block := range raw {
		blocks[i] = string(block)
	}
	return blocks
}

func message(role string, blocks []string) string {
	return fmt.Sprintf(`{"role":%q,"content":[%s]}`, role, strings.Join(blocks, ","))
}

func user(blocks ...string) string      { return message("user", blocks) }
func assistant(blocks ...string) string { return message("assistant", blocks) }
func system(blocks ...string) string    { return message("system", blocks) }

func text(s string, extra ...string) string {
	return fmt.Sprintf(`{"type":"text","text":%q%s}`, s, strings.Join(extra, ""))
}

func use(id string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Read","input":{"a":1,"b":2}}`, id)
}

func result(id string, extra ...string) string {
	return fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q%s}`, id, strings.Join(extra, ""))
}

func fresh() *simulator.Simulator { return simulator.New(simulator.Config{}) }
