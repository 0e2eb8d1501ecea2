package limits_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	model = "claude-opus-5-6"
	own   = "users/member-a/limits"
	// patience bounds a wait for something that must happen; it measures nothing.
	patience, tick = 30 * time.Second, 20 * time.Millisecond
)

func start(t *testing.T) (g *gatewaytest.Gateway, token string) {
	t.Helper()
	// A reply costs just over a dollar.
	g = gatewaytest.Start(t, gatewaytest.Options{Simulator: simulator.Config{Script: func(*simulator.Request) simulator.Reply {
		return simulator.Reply{Content: []simulator.Part{simulator.Text("hello")}, OutputTokens: 50_000}
	}}})
	return g, g.AddUser("member-a", api.RoleMember).Token
}

func post(g *gatewaytest.Gateway, token, path, body string) gatewaytest.Reply {
	return g.Do(token, http.MethodPost, path, body, "Anthropic-Version", "2023-06-01", "Content-Type", "application/json")
}

func say(g *gatewaytest.Gateway, token, model string) gatewaytest.Reply {
	return post(g, token, "/v1/messages", fmt.Sprintf(`{"model":%q,"max_tokens":60000,"messages":[{"role":"user","content":"hello"}]}`, model))
}

func limits(t *testing.T, g *gatewaytest.Gateway, method, path, body string) (l api.Limits) {
	t.Helper()
	reply := g.Do(g.AdminToken, method, "/admin/v1/"+path, body)
	require.Equal(t, 200, reply.Status, reply.Body)
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &l))
	return l
}

// crowd sends 100 requests at once to two replicas that have never seen the caller, and returns the refusals.
func crowd(g *gatewaytest.Gateway, token string) (refusals []gatewaytest.Reply) {
	replicas := []*gatewaytest.Gateway{g.Replica(), g.Replica()}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			if reply := say(replicas[i%2], token, model); reply.Status != http.StatusOK {
				mu.Lock()
				defer mu.Unlock()
				refusals = append(refusals, reply)
			}
		})
	}
	wg.Wait()
	return refusals
}

func TestRateHoldsAgainstACrowdOnTwoReplicas(t *testing.T) {
	t.Parallel()
	g, token := start(t)
	limits(t, g, "PUT", own, `{"requests_per_minute":10}`)
	first := time.Now().Unix() / 60
	refusals := crowd(g, token)
	minutes := int(time.Now().Unix()/60-first) + 1

	served := len(g.Simulator.Calls(simulator.Messages))
	assert.LessOrEqual(t, served, 10*minutes)
	assert.GreaterOrEqual(t, served, 8, "each replica may hold one ready")
	assert.Len(t, refusals, 100-served)
	for _, reply := range refusals {
		require.Equal(t, 429, reply.Status, reply.Body)
		assert.Equal(t, "true", reply.Header.Get("X-Should-Retry"))
		assert.Regexp(t, `^([1-9]|[1-5]\d|60)$`, reply.Header.Get("Retry-After"))
	}
}

func TestSpendCapWarnsAndThenHoldsAgainstACrowdOnTwoReplicas(t *testing.T) {
	t.Parallel()
	g, token := start(t)
	warm := g.Replica()
	require.Equal(t, 200, g.Do(token, "GET", "/v1/models", "", "Anthropic-Version", "2023-06-01").Status)
	require.Equal(t, 200, say(warm, token, model).Status)
	state := func(want api.LimitState) {
		require.Eventually(t, func() bool { return limits(t, g, "GET", own, "").State == want }, patience, tick)
		assert.Contains(t, g.Do(g.AdminToken, "GET", "/metrics", "").Body, `pleat_limits_near{limit="monthly_dollars",scope="user",state="`+string(want)+`"} 1`)
	}
	// The cap comes once the first call is stored; earlier, g could read the cap without that spend.
	limits(t, g, "PUT", own, `{"monthly_dollars":1000}`)
	require.Eventually(t, func() bool { return limits(t, g, "GET", own, "").Use[0].Used > 0 }, patience, tick)
	limits(t, g, "PUT", own, `{"monthly_dollars":1.2}`)
	state(api.LimitStateWarning)
	require.Equal(t, 200, say(g, token, model).Status)
	assert.Equal(t, 429, say(g, token, model).Status, "the replica that served the call knows at once")
	state(api.LimitStateReached)

	refusals := crowd(g, token)
	require.Len(t, refusals, 100)
	for _, reply := range refusals {
		require.Equal(t, 429, reply.Status, reply.Body)
		assert.Equal(t, "false", reply.Header.Get("X-Should-Retry"))
		assert.Contains(t, reply.Body, "monthly spend cap of $1.2")
	}
	assert.Len(t, g.Simulator.Calls(simulator.Messages), 2)
	assert.Eventually(t, func() bool { return say(warm, token, "unknown-so-free").Status == 429 }, patience, tick)

	assert.Equal(t, 200, post(g, token, "/v1/messages/count_tokens", `{"model":"`+model+`","messages":[{"role":"user","content":"hello"}]}`).Status)
	limits(t, g, "PUT", own, `{"monthly_dollars":null}`)
	assert.Equal(t, 200, say(g, token, model).Status)
	limits(t, g, "PUT", "limits", `{"monthly_dollars":2}`)
	assert.Contains(t, say(g, token, model).Body, "your team's monthly spend cap")
	assert.Equal(t, api.LimitStateReached, *limits(t, g, "GET", own, "").TenantState)
}

func TestModelsAndOtherPaths(t *testing.T) {
	t.Parallel()
	g, token := start(t)
	require.Equal(t, 204, g.Do(token, "PUT", "/admin/v1/users/member-a/key", `{"api_key":"sk-own"}`).Status)
	assert.Equal(t, 404, post(g, token, "/v1/messages/batches", "{}").Status, "the simulator's answer")

	for _, body := range []string{`{"daily_dollars":100}`, `{"daily_dollars":null,"models":[" Claude-Haiku-4-5 ","claude-sonnet-*"]}`} {
		limits(t, g, "PUT", own, body)
		for _, path := range []string{"/v1/messages/batches", "/v1/messages/", "/v1/complete", "/v1/chat/completions", "/v1/files/../messages"} {
			reply := post(g, token, path, "{}")
			assert.Equal(t, 403, reply.Status, path)
			assert.Contains(t, reply.Body, "closed to you")
		}
		assert.Equal(t, 404, post(g, token, "/v1/messages/batches/b/cancel", "").Status)
	}
	assert.Equal(t, 200, say(g, token, "claude-haiku-4-5-20251001").Status)
	assert.Equal(t, 200, say(g, token, "claude-sonnet-5-6").Status)
	reply := say(g, token, model)
	assert.Equal(t, 403, reply.Status)
	assert.Contains(t, reply.Body, "allows only claude-haiku-4-5, claude-sonnet-*")
	assert.Equal(t, 403, post(g, token, "/v1/messages",
		`{"model":"claude-haiku-4-5","model":"`+model+`","max_tokens":9,"messages":[{"role":"user","content":"hello"}]}`).Status)
	assert.Len(t, g.Simulator.Calls(simulator.Messages), 2)
}

func TestDefaultsListsAndBadValues(t *testing.T) {
	t.Parallel()
	g, token := start(t)
	limits(t, g, "PUT", "limits/default", `{"daily_dollars":0}`)
	assert.Equal(t, 429, say(g, g.AddUser("member-b", api.RoleMember).Token, model).Status)
	assert.Equal(t, 200, say(g, token, model).Status, "existing users keep theirs")

	limits(t, g, "PUT", own, `{"daily_dollars":50}`)
	want := limits(t, g, "PUT", own, `{"requests_per_minute":7}`)
	assert.Equal(t, new(50.0), want.DailyDollars)
	for body, field := range map[string]string{
		`{"daily_dollars":-1}`: "daily_dollars:", `{"requests_per_minute":0}`: "requests_per_minute:", `{"models":[]}`: "models:", `{"models":["a","b, c"]}`: "models.1:",
	} {
		reply := g.Do(g.AdminToken, "PUT", "/admin/v1/"+own, body)
		assert.Equal(t, 422, reply.Status, body)
		assert.Contains(t, reply.Body, field)
	}
	again := limits(t, g, "PUT", own, g.Do(token, "GET", "/admin/v1/"+own, "").Body)
	assert.Equal(t, []any{want.DailyDollars, want.RequestsPerMinute}, []any{again.DailyDollars, again.RequestsPerMinute})

	var names []string
	for params := (api.ListUserLimitsParams{Limit: new(1)}); params.Cursor == nil || *params.Cursor != ""; {
		page, err := g.Admin.ListUserLimitsWithResponse(t.Context(), &params)
		require.NoError(t, err)
		names, params.Cursor = append(names, page.JSON200.Limits[0].User), &page.JSON200.NextCursor
	}
	assert.Equal(t, []string{"member-a", "member-b"}, names)
}
