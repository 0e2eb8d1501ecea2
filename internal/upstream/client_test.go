package upstream_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

func TestBaseURLAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	for base, path := range map[string]string{
		"":                          "/v1/models",
		" HTTP://api.test/ \r\n":    "/v1/models", //nolint:gocritic // as pasted
		"http://api.test/v1/":       "/v1/models",
		"http://api.test/prefix/v1": "/prefix/v1/models",
	} {
		sim := simulator.New(simulator.Config{})
		client, err := upstream.New(base, sim)
		require.NoError(t, err)
		reply, err := client.Do(t.Context(), upstream.Request{Method: http.MethodGet, Path: "/v1/models", Key: "key"})
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		assert.Equal(t, path, sim.Calls()[0].Path, base)
	}
	for _, base := range []string{"api.test", "ftp://api.test", "http://", "http://a:hidden@api.test", "http://api.test?key=hidden"} {
		_, err := upstream.New(base, nil)
		require.ErrorContains(t, err, "http or https URL", base)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	t.Cleanup(server.Close)
	client, err := upstream.New(server.URL, nil)
	require.NoError(t, err)
	reply, err := client.Do(t.Context(), upstream.Request{Method: http.MethodGet, Path: "/v1/models", Key: "key"})
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, http.StatusTemporaryRedirect, reply.StatusCode)
}

func TestWriteError(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]struct {
		kind  string
		retry bool
	}{
		400: {"invalid_request_error", false}, 401: {"authentication_error", false}, 402: {"billing_error", false},
		403: {"permission_error", false}, 404: {"not_found_error", false}, 408: {"invalid_request_error", true},
		409: {"conflict_error", false}, 413: {"request_too_large", false}, 429: {"rate_limit_error", false},
		500: {"api_error", false}, 502: {"api_error", true}, 503: {"api_error", true},
		504: {"timeout_error", true}, 529: {"overloaded_error", true},
	} {
		w := httptest.NewRecorder()
		upstream.WriteError(w, status, `say "why"`)
		var e upstream.Envelope
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &e))
		assert.Equal(t, status, w.Code)
		assert.Equal(t, []string{"error", want.kind, `say "why"`}, []string{e.Type, e.Error.Type, e.Error.Message})
		assert.Equal(t, strconv.FormatBool(want.retry), w.Header().Get("X-Should-Retry"), status)
	}
	w := httptest.NewRecorder()
	w.Header().Set("X-Should-Retry", "true")
	upstream.WriteError(w, http.StatusTooManyRequests, "wait")
	assert.Equal(t, "true", w.Header().Get("X-Should-Retry"))
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[upstream.Refusal][2]int{
		"prompt is too long: 210000 tokens > 200000 maximum":                          {210000, 200000},
		"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000": {190000, 168000},
		"max_tokens: Field required":                                                  {},
	} {
		tokens, limit, ok := refusal.TooLong()
		assert.Equal(t, want, [2]int{tokens, limit})
		assert.Equal(t, want[0] > 0, ok)
		assert.False(t, refusal.BadSignature())
	}
	assert.True(t, upstream.ReadRefusal([]byte(`{"error":{"message":"messages.1: Invalid \u0060signature\u0060 in \u0060thinking\u0060 block"}}`)).BadSignature())
	assert.Empty(t, upstream.ReadRefusal([]byte("<html>")))
}
