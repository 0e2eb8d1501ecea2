package forward_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestPathsByKey(t *testing.T) {
	t.Parallel()
	const sent = 0
	for request, want := range map[string]struct{ shared, own int }{
		"POST /v1/messages":              {sent, sent},
		"POST /v1/messages/count_tokens": {sent, sent},
		"GET /v1/models":                 {sent, sent},
		"GET /v1/models/claude-opus-5-6": {sent, sent},
		"GET /v1/messages":               {403, sent},
		"DELETE /v1/models/a":            {403, sent},
		"GET /v1/models/a/b":             {403, sent},
		"POST /v1/files":                 {403, sent},
		"POST /v1/messages/batches":      {403, sent},
		"GET /v1/models/../files":        {404, 404},
		"GET /v1/models/%2e%2e":          {404, 404},
		"GET /v1/models/..%5Cfiles":      {404, 404},
		"GET /v1//files":                 {404, 404},
		"GET /v2/models":                 {404, 404},
	} {
		for shared, status := range map[bool]int{true: want.shared, false: want.own} {
			t.Run(fmt.Sprint(request, " shared=", shared), func(t *testing.T) {
				t.Parallel()
				r := setUp(t, options{mode: rewrite.ModeRolling, sharedKey: shared})
				method, path, _ := strings.Cut(request, " ")
				reply := r.do(method, path+"?limit=2", strings.NewReader(plain), nil)
				calls := r.sim.Calls()
				if status != sent {
					assertRefused(t, reply, status, "false", map[int]string{403: "Add a key of your own", 404: "not a path"}[status])
					assert.Empty(t, calls)
					return
				}
				require.NotEmpty(t, calls)
				call := calls[len(calls)-1]
				assert.Equal(t, []string{method, path, "limit=2", plain, apiKey}, []string{call.Method, call.Path, call.Query, string(call.Body), call.Key})
				assert.Equal(t, call.Status, reply.Status)
				assert.Equal(t, engine.ActionPass, noteOf(t, reply.Header).Action)
			})
		}
	}
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	kept := http.Header{
		"Anthropic-Version": {"2023-06-01"}, "Anthropic-Beta": {"a,b", "c"}, "Anthropic-New-Token-Option": {"1"},
		"X-Claude-Code-Session-Id": {"s"}, "X-Stainless-Lang": {"js"}, "X-App": {"cli"}, "User-Agent": {"client/1"},
		"Content-Type": {"application/json"}, "Idempotency-Key": {"i"},
	}
	sent := kept.Clone()
	for _, name := range []string{
		"Authorization", "X-Api-Key", "Proxy-Authorization", "Cookie", "Cf-Access-Jwt-Assertion", "X-Auth-Request-Email",
		"X-Forwarded-For", "Forwarded", "X-Real-Ip", "X-Thread-Id", "Accept-Encoding", "Origin", "Keep-Alive", "X-Hop",
	} {
		sent.Set(name, clientToken)
	}
	sent.Set("Connection", "keep-alive, x-hop")
	r := setUp(t, options{mode: rewrite.ModeRolling})
	r.sim.Inject(simulator.Messages, simulator.Fault{}.WithHeader("Anthropic-Ratelimit-Tokens-Remaining", "5").
		WithHeader("Set-Cookie", "a=b").WithHeader("Alt-Svc", "h3").WithHeader("Pleat-Note", "another gateway's"))
	reply := r.post(messagesURL, plain, sent)
	r.post("/v1/files", plain, sent)

	kept.Set("X-Api-Key", apiKey)
	kept.Set("Content-Length", fmt.Sprint(len(plain)))
	calls := r.sim.Calls()
	require.Len(t, calls, 3)
	assert.NotContains(t, fmt.Sprint(calls[0].Header), clientToken, "the window lookup")
	assert.Equal(t, kept, calls[1].Header)
	assert.Equal(t, kept, calls[2].Header)

	assert.Equal(t, "5", reply.Header.Get("Anthropic-Ratelimit-Tokens-Remaining"))
	assert.NotEmpty(t, reply.Header.Get("Request-Id"))
	assert.NotContains(t, reply.Header, "Set-Cookie")
	assert.NotContains(t, reply.Header, "Alt-Svc")
	assert.NotEmpty(t, noteOf(t, reply.Header).Thread)
}

func TestAnUpstream401NamesTheKeyAndNotTheToken(t *testing.T) {
	t.Parallel()
	for shared, whose := range map[bool]string{true: "the team's API key", false: "your own API key"} {
		r := setUp(t, options{mode: rewrite.ModeRolling, key: "revoked", sharedKey: shared})
		for path, method := range map[string]string{messagesURL: http.MethodPost, countURL: http.MethodPost, "/v1/models": http.MethodGet} {
			reply := r.do(method, path, strings.NewReader(plain), nil)
			assertRefused(t, reply, http.StatusForbidden, "false", whose)
			assert.Equal(t, "401", reply.Header.Get("Pleat-Upstream-Status"))
			assert.NotEmpty(t, reply.Header.Get("Request-Id"))
		}
	}
}
