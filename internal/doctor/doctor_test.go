package doctor

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// The tests of cmd/gateway run the checks against whole gateways.

func TestPlainHTTPBeyondLoopbackIsAWarning(t *testing.T) {
	t.Parallel()
	for scheme, want := range map[string]Status{"http": Warn, "https": OK} {
		d := Doctor{URL: &url.URL{Scheme: scheme, Host: "pleat.example"}}
		assert.Equal(t, want, d.transport().Status)
	}
}

func TestSurprisingSettings(t *testing.T) {
	t.Parallel()
	defaults, err := json.Marshal(rewrite.DefaultSettings())
	require.NoError(t, err)
	for change, want := range map[string]string{
		`{}`:                                   "",
		`{"mode":"off","keep_turns":3}`:        "mode",
		`{"mid_turn":false,"compact_at":0.05}`: "mid_turn compact_at",
		`{"compact_at":1}`:                     "compact_at",
		`{"client_compact_at":367}`:            "client_compact_at",
		`{"client_compact_at":967000}`:         "client_compact_at",
	} {
		var s api.Settings
		require.NoError(t, json.Unmarshal(defaults, &s))
		require.NoError(t, json.Unmarshal([]byte(change), &s))
		var names []string
		for _, c := range surprises(s, "member-a") {
			names = append(names, strings.Fields(c.Detail)[0])
		}
		assert.Equal(t, want, strings.Join(names, " "), change)
	}
}

func TestAdviceNamesTheLayerThatHoldsTheSetting(t *testing.T) {
	t.Parallel()
	for reply, want := range map[string]string{
		`{"mode":"off","origins":{"mode":"tenant"}}`:               "an admin run `gateway settings set mode=default`",
		`{"mode":"off","origins":{"mode":"user"}}`:                 "`gateway settings set mode=default --user member-a`",
		`{"mode":"off","origins":{"mode":"paused"},"paused":true}`: "`gateway settings set paused=false`",
	} {
		var s api.Settings
		require.NoError(t, json.Unmarshal([]byte(reply), &s))
		found := surprises(s, "member-a")
		require.Len(t, found, 1)
		assert.Contains(t, found[0].Fix, want)
	}
}

func TestAHitOnTheSystemPromptAloneIsAMiss(t *testing.T) {
	t.Parallel()
	cut := exchange{tokens: prices.Tokens{CacheRead: 5000, CacheWrite5m: 1500}}
	assert.Equal(t, Fail, cached(cut, exchange{tokens: prices.Tokens{CacheRead: 5000}}).Status)
	assert.Equal(t, OK, cached(cut, exchange{tokens: prices.Tokens{CacheRead: 6500}}).Status)
}

func TestNoRequestLeavesThatCouldPassTheLimit(t *testing.T) {
	t.Parallel()
	c := newConversation(&Doctor{Model: DefaultModel})
	c.spend.Dollars = c.spend.Limit - dearest(c.price, 0)
	_, err := c.advance(t.Context())
	require.ErrorContains(t, err, "within the limits")
}

func TestAModelWithoutAdaptiveThinkingGetsABudget(t *testing.T) {
	t.Parallel()
	d := &Doctor{Model: "claude-haiku-4-5"}
	require.NoError(t, json.Unmarshal([]byte(
		`{"capabilities":{"thinking":{"types":{"adaptive":{"supported":false},"enabled":{"supported":true}}}}}`), &d.model))
	thinking := newConversation(d).request.Thinking
	assert.Equal(t, "enabled", thinking.Type)
	assert.Equal(t, minThinking, thinking.Budget)
}
