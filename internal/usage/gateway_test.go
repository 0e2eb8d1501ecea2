package usage_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func start(t *testing.T) *gatewaytest.Gateway {
	t.Helper()
	return gatewaytest.Start(t, gatewaytest.Options{Simulator: simulator.Config{Script: agent.Work{}.Script}})
}

// get asks about the last two days, so that midnight does not matter.
func get[T any](t *testing.T, g *gatewaytest.Gateway, token, query string) (v T) {
	t.Helper()
	reply := g.Do(token, http.MethodGet, "/admin/v1/"+query+"&period=2d", "")
	require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &v))
	return v
}

// work runs one turn, and returns its last reply and its thread.
func work(t *testing.T, a *agent.Agent, turn int) (*agent.Response, string) {
	t.Helper()
	responses, err := a.Turn(t.Context(), agent.Work{}.Prompt(turn, 2), agent.Work{}.Run)
	require.NoError(t, err)
	last := responses[len(responses)-1]
	var note pleat.Note
	require.NoError(t, json.Unmarshal([]byte(last.Header.Get(pleat.NoteHeader)), &note))
	return last, note.Thread
}

func TestTotalsEqualTheSimulatorsLedger(t *testing.T) {
	t.Parallel()
	g := start(t)
	a := g.Agent(g.AddUser("member-a", api.RoleMember).Token)
	work(t, a, 0)
	// The gateway retries the first fault under another key, and the client retries the others.
	require.Equal(t, 201, g.Do(g.AdminToken, "POST", "/admin/v1/keys", `{"label":"spare","api_key":"sk-spare"}`).Status)
	g.Simulator.Inject(simulator.Messages, simulator.Status(401, "invalid x-api-key"))
	work(t, a, 1)
	a.Prompt(agent.Work{}.Prompt(2, 2))
	for _, fault := range []simulator.Fault{
		simulator.Status(529, "Overloaded"), simulator.Reset(), simulator.CutAfter(3), simulator.ErrorAfter(2, 529, "Overloaded"),
	} {
		g.Simulator.Inject(simulator.Messages, fault)
		_, _ = a.Post(t.Context(), simulator.Messages, a.Body()) // Each fails in a way of its own.
	}
	// The client leaves once the stream has begun.
	g.Simulator.Inject(simulator.Messages, simulator.StallAfter(2, nil))
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+"/v1/messages", strings.NewReader(
		`{"model":"claude-haiku-4-5","max_tokens":99,"stream":true,"messages":[{"role":"user","content":"hello"}]}`))
	require.NoError(t, err)
	request.Header = http.Header{"X-Api-Key": {a.Token}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	_, err = response.Body.Read(make([]byte, 1))
	require.NoError(t, err)
	leave()
	_, err = a.Run(t.Context(), agent.Work{}.Run)
	require.NoError(t, err)
	_, err = a.Post(t.Context(), simulator.CountTokens, a.Body())
	require.NoError(t, err)

	g.Stop()
	g = g.Replica()
	var ledger simulator.Usage
	for _, used := range g.Simulator.Ledger() {
		ledger = ledger.Plus(used)
	}
	for _, by := range []string{"day", "user", "key", "model", "mode", "thread"} {
		total := get[api.UsageReport](t, g, g.AdminToken, "usage?by="+by).Total
		assert.Len(t, g.Simulator.Calls(), total.Calls, by)
		assert.Equal(t, 3, total.EstimatedCalls, by)
		assert.Equal(t, api.TokenCounts{
			Input: ledger.Input, CacheRead: ledger.CacheRead, CacheWrite5M: ledger.CacheWrite5m, CacheWrite1H: ledger.CacheWrite1h, Output: total.Tokens.Output,
		}, total.Tokens, by)
	}

	// Output is exact for every call that is not flagged as an estimate.
	listed, output, dollars := 0, 0, 0.0
	upstream := g.Simulator.Calls(simulator.Messages)
	for _, call := range get[api.CallPage](t, g, g.AdminToken, "usage/calls?user=member-a").Calls {
		if call.Purpose != "messages" {
			continue
		}
		listed++
		used := upstream[len(upstream)-listed].Usage
		assert.False(t, call.InputEstimated)
		if call.OutputEstimated {
			used.Output = call.Tokens.Output
		}
		price, _ := pleat.DefaultPrices().Of(call.Model)
		output, dollars = output+used.Output, dollars+price.Dollars(pleat.Tokens(used))
	}
	total := get[api.UsageReport](t, g, g.AdminToken, "usage?by=day").Total
	assert.Len(t, upstream, listed)
	assert.Equal(t, output, total.Tokens.Output)
	assert.InDelta(t, dollars, total.Dollars, 1e-9)
}

func TestAReportByKeySaysWhoseEachIs(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	require.Equal(t, 204, g.Do(member, "PUT", "/admin/v1/users/member-a/key", `{"api_key":"sk-own"}`).Status)
	work(t, g.Agent(member), 0)
	work(t, g.Agent(g.AdminToken), 1)
	g.Stop()
	g = g.Replica()
	var labels []string
	for _, row := range get[api.UsageReport](t, g, g.AdminToken, "usage?by=key").Rows {
		labels = append(labels, row.Label)
	}
	assert.ElementsMatch(t, []string{"default", "own key of member-a"}, labels)
	assert.Regexp(t, `^key,label,calls,.*\n\S+,own key of member-a,.*\n$`, g.Do(member, "GET", "/admin/v1/usage.csv?by=key&period=2d", "").Body)
}

func TestReportsFilterPageAndKeepMembersApart(t *testing.T) {
	t.Parallel()
	g := start(t)
	a, b := g.AddUser("member-a", api.RoleMember).Token, g.AddUser("member-b", api.RoleMember).Token
	last, thread := work(t, g.Agent(a), 0)
	cheap := g.Agent(a)
	cheap.Model = "claude-haiku-4-5"
	_, cheapThread := work(t, cheap, 1)
	_, otherThread := work(t, g.Agent(b), 2)
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/users/member-b", "").Status)
	g.Stop()
	g = g.Replica()
	groups := func(token, query string) (names []string) {
		for cursor := ""; ; {
			report := get[api.UsageReport](t, g, token, "usage?limit=1&cursor="+cursor+"&"+query)
			for _, row := range report.Rows {
				names = append(names, strings.TrimSpace(row.Group+" "+row.User))
			}
			if cursor = report.NextCursor; cursor == "" {
				return names
			}
		}
	}

	assert.ElementsMatch(t, []string{"member-a", "member-b"}, groups(g.AdminToken, "by=USER"))
	assert.Equal(t, []string{otherThread + " member-b"}, groups(g.AdminToken, "by=thread&user=Member-B"))
	assert.Equal(t, []string{thread + " member-a", cheapThread + " member-a"}, groups(a, "by=thread"))
	assert.Equal(t, []string{"claude-haiku-4-5"}, groups(a, "by=model&user=member-a&mode=auto&thread="+cheapThread))
	assert.Empty(t, groups(a, "model=claude-haiku-4-5&thread="+thread))
	key := groups(a, "by=key&key=Default")
	require.Len(t, key, 1, "a label finds its key")
	assert.Equal(t, key, groups(a, "by=key&key="+strings.ToUpper(key[0])))
	assert.Empty(t, groups(a, "thread="+otherThread))
	assert.Empty(t, get[api.CallPage](t, g, a, "usage/calls?thread="+otherThread).Calls)
	assert.Equal(t, get[api.CallPage](t, g, a, "usage/calls?"), get[api.CallPage](t, g, a, "usage/calls?key=default&mode=auto"))
	assert.Empty(t, get[api.CallPage](t, g, a, "usage/calls?mode=observe").Calls)
	assert.Equal(t, 404, g.Do(a, "GET", "/admin/v1/usage?user=member-b", "").Status)
	newcomer := g.AddUser("member-b", api.RoleMember).Token
	assert.Empty(t, groups(newcomer, "user=member-b"), "a name does not inherit usage")

	found := get[api.CallPage](t, g, a, "usage/calls?request_id="+last.Header.Get("Request-Id")).Calls
	require.Len(t, found, 1)
	assert.JSONEq(t, last.Header.Get(pleat.NoteHeader), string(found[0].Note))
	assert.Equal(t, 4.0, found[0].Price["input"])
	assert.WithinDuration(t, time.Now(), found[0].StartedAt, time.Hour)

	export := g.Do(g.AdminToken, "GET", "/admin/v1/usage.csv?by=thread&period=2d", "")
	assert.Equal(t, "text/csv", export.Header.Get("Content-Type"))
	assert.Regexp(t, `^thread,user,calls,.*\n(\S+,member-[ab],.*\n){3}$`, export.Body)
	for query, field := range map[string]string{
		"?by=team": "by:", "?from=1/2/27": "from:", "?cursor=x": "cursor:", "/calls?cursor=1.2x": "cursor:", "?key=spare": "key:", "?mode=on": "mode:",
	} {
		reply := g.Do(a, "GET", "/admin/v1/usage"+query, "")
		assert.Equal(t, 422, reply.Status, query)
		assert.Contains(t, reply.Body, field)
	}
}
