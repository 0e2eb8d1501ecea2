package forward_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func key(id string) forward.Key { return forward.Key{ID: id, Secret: "secret-" + id} }

func pooled(t *testing.T, ids ...string) *rig {
	t.Helper()
	r := setUp(t, options{mode: rewrite.ModeOff, sim: simulator.Config{Keys: []string{"secret-a", "secret-b", "secret-c", "secret-own"}}})
	r.caller.Key = forward.Key{}
	for _, id := range ids {
		r.caller.Pool = append(r.caller.Pool, key(id))
	}
	return r
}

func TestAThreadKeepsItsKeyAsThePoolChanges(t *testing.T) {
	t.Parallel()
	r := pooled(t, "a")
	early := r.agent(1)
	r.caller.Pool = append(r.caller.Pool, key("b"))
	later := r.agent(1)
	laterKey := r.sim.Last().Key
	r.caller.Pool = append(r.caller.Pool, key("c"))
	r.restart()
	early.BaseURL, later.BaseURL = r.gateway.URL, r.gateway.URL
	r.ask(early, "Go on.")
	assert.Equal(t, "secret-a", r.sim.Last().Key)
	r.ask(later, "Go on.")
	assert.Equal(t, laterKey, r.sim.Last().Key)
}

func TestAThreadMovesOnlyWhenItsKeyFailsForGood(t *testing.T) {
	t.Parallel()
	limited := simulator.Status(http.StatusTooManyRequests, "slow down")
	for name, c := range map[string]struct {
		fault simulator.Fault
		why   string
	}{
		"revoked":     {simulator.Status(http.StatusUnauthorized, "invalid x-api-key"), "refused"},
		"no credit":   {simulator.Status(http.StatusBadRequest, "Your credit balance is too low."), "refused"},
		"long wait":   {limited.WithHeader("Retry-After", "900"), "rate_limited"},
		"passing 429": {limited.WithHeader("Retry-After", "2"), ""},
		"overloaded":  {simulator.Status(529, "overloaded"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := pooled(t, "a", "b")
			a := r.agent(1)
			before := r.sim.Last().Key
			r.sim.Inject(simulator.Messages, c.fault)
			reply, note := r.ask(a, "Go on.")
			assert.Equal(t, c.why, note.Failover)
			assert.Equal(t, c.why != "", reply.Status == http.StatusOK)

			r.restart()
			a.BaseURL = r.gateway.URL
			_, note = r.ask(a.Fork(), "And again.")
			assert.Empty(t, note.Failover)
			_, note = r.ask(a, "And again.")
			assert.Empty(t, note.Failover)
			assert.Equal(t, c.why != "", r.sim.Last().Key != before)
		})
	}
}

func TestAnOwnKeyGivesWayOnlyToAPoolBesideIt(t *testing.T) {
	t.Parallel()
	r := pooled(t)
	r.caller.Key = key("revoked")
	a := r.agent(0)
	reply, _ := r.ask(a, "Hello.")
	assertRefused(t, reply, http.StatusForbidden, "false", "your own API key")

	r.caller.Pool = []forward.Key{key("a")}
	_, note := r.ask(a, "Hello again.")
	assert.Equal(t, "a", note.Key)
	_, note = r.ask(a, "Go on.")
	assert.Empty(t, note.Failover)
	assert.Equal(t, "secret-a", r.sim.Last().Key)

	r.caller.Key = key("own")
	r.ask(a, "With a new key.")
	assert.Equal(t, "secret-own", r.sim.Last().Key)
}

func TestRestrictedModelsMustBeReadable(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeOff})
	r.caller.AllowModel = func(model string) error {
		if model != "claude-opus-5-6" {
			return errors.New("not that model")
		}
		return nil
	}
	const rest = `"max_tokens":1,"messages":[{"role":"user","content":"Hi"}]}`
	assertRefused(t, r.post(messagesURL, `{"model":"other",`+rest, nil), http.StatusForbidden, "false", "not that model")
	assertRefused(t, r.post(messagesURL, `{"model":"other","model":"claude-opus-5-6",`+rest, nil), http.StatusForbidden, "false", "cannot tell")
	for _, more := range []string{`"fallbacks":[{"model":"other"}],`, `"tools":[{"type":"advisor_20260301","model":"other"}],`} {
		assertRefused(t, r.post(messagesURL, `{"model":"claude-opus-5-6",`+more+rest, nil), http.StatusForbidden, "false", "not that model")
	}
	assert.Empty(t, r.sim.Calls())
	assert.Equal(t, http.StatusOK, r.post(messagesURL, plain, nil).Status)
}

func TestEveryUpstreamCallIsRecorded(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var calls []forward.Call
	r := setUp(t, options{mode: rewrite.ModeRolling, config: forward.Config{Record: func(c forward.Call) {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, c)
	}}})
	a := r.agent(4)
	r.sim.Inject(simulator.Messages, simulator.Status(http.StatusBadRequest, "prompt is too long: 90000 tokens > 80000 maximum"))
	r.ask(a, "Go on.")
	r.gateway.Close() // waits for the handlers

	require.Len(t, calls, len(r.sim.Calls()))
	assert.Equal(t, forward.PurposeWindow, calls[0].Purpose)
	var total prices.Tokens
	saved := 0.0
	for _, c := range calls {
		total, saved = total.Plus(c.Tokens), saved+c.Saved
		assert.NotEmpty(t, c.RequestID)
		assert.False(t, c.OutputEstimated)
	}
	assert.EqualValues(t, r.sim.Ledger()[simulator.Account{Key: apiKey, Model: "claude-opus-5-6"}], total)
	assert.NotZero(t, saved)
}
