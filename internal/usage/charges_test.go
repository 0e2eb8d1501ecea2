package usage_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestRowsAndCapsGoByEveryItemOfABill(t *testing.T) {
	t.Parallel()
	g := start(t)
	token := g.AddUser("member-a", api.RoleMember).Token
	say := func() gatewaytest.Reply {
		return g.Do(token, http.MethodPost, "/v1/messages", `{"model":"claude-haiku-4-5","max_tokens":9,"messages":[{"role":"user","content":"hello"}]}`,
			"Anthropic-Version", "2023-06-01")
	}
	// All at the request's price, the tokens would come to 20 cents.
	require.Equal(t, http.StatusOK, g.Do(g.AdminToken, http.MethodPut, "/admin/v1/users/member-a/limits", `{"monthly_dollars":1}`).Status)
	require.Equal(t, http.StatusOK, say().Status)
	g.Simulator.Inject(simulator.Messages, simulator.Respond(http.StatusOK, `{"usage":{"input_tokens":100000,"inference_geo":"us",
		"server_tool_use":{"web_search_requests":5,"ma\u0000ps_requests":1},"iterations":[{"type":"message","input_tokens":100000},
		{"type":"advisor_message","model":"claude-fable-5-2","input_tokens":100000}]}}`))
	require.Equal(t, http.StatusOK, say().Status)

	var calls []api.Call
	require.Eventually(t, func() bool {
		calls = slices.DeleteFunc(get[api.CallPage](t, g, token, "usage/calls?limit=9").Calls, func(c api.Call) bool { return c.Purpose != "messages" })
		return len(calls) == 2
	}, time.Minute, 20*time.Millisecond)
	advised, plain := calls[0], calls[1]
	assert.Empty(t, plain.Charges)
	assert.True(t, plain.PriceKnown)
	assert.InDelta(t, 1.1*(0.1+0.8)+0.05, advised.Dollars, 1e-9)
	assert.Equal(t, 200_000, advised.Tokens.Input)
	require.Len(t, advised.Charges, 4)
	assert.Equal(t, "claude-fable-5-2", advised.Charges[0].Model)
	assert.InDelta(t, 0.88, advised.Charges[0].Dollars, 1e-9)
	assert.True(t, advised.Charges[2].Unpriced)
	assert.Equal(t, 5, advised.Charges[3].Requests)
	assert.False(t, advised.PriceKnown)
	assert.Equal(t, 1, get[api.UsageReport](t, g, token, "usage?by=model").Total.UnpricedCalls)
	assert.Equal(t, http.StatusTooManyRequests, say().Status)
}
