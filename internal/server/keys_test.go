package server_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func noteOf(t *testing.T, r gatewaytest.Reply) (note pleat.Note) {
	t.Helper()
	require.Equal(t, 200, r.Status, r.Body)
	require.NoError(t, json.Unmarshal([]byte(r.Header.Get(pleat.NoteHeader)), &note))
	return note
}

func addPoolKey(t *testing.T, g *gatewaytest.Gateway, secret string) api.PoolKey {
	t.Helper()
	return decode[api.PoolKey](t, g.Do(g.AdminToken, "POST", "/admin/v1/keys", `{"api_key":"`+secret+`"}`), 201)
}

func lastKey(g *gatewaytest.Gateway) string {
	calls := g.Simulator.Calls(simulator.Messages)
	return calls[len(calls)-1].Key
}

func TestPoolIsManagedWithoutShowingKeys(t *testing.T) {
	t.Parallel()
	g := start(t)
	do := func(method, path, body string) gatewaytest.Reply {
		return g.Do(g.AdminToken, method, "/admin/v1/"+path, body)
	}
	pool := func() []api.PoolKey {
		reply := do("GET", "keys", "")
		assert.NotContains(t, reply.Body, "sk-")
		return decode[api.Pool](t, reply, 200).Keys
	}
	second := decode[api.PoolKey](t, do("POST", "keys", `{"api_key":" sk-test-second-abcd\r\n","label":" Backup "}`), 201)
	short := addPoolKey(t, g, "sk-short")
	assert.Equal(t, []string{"backup", "abcd", "key-3", ""}, []string{second.Label, second.LastFour, short.Label, short.LastFour})
	before := pool()
	require.Equal(t, []api.PoolKey{before[0], second, short}, before)

	refused(t, do("POST", "keys", `{"api_key":"sk-test-second-abcd"}`), 422, "api_key: is in the pool already, as backup")
	refused(t, do("POST", "keys", `{"api_key":"sk-new","label":"BACKUP"}`), 422, "label: another key")
	refused(t, do("POST", "keys", `{"api_key":"sk-new","label":"=sum(a1)"}`), 422, "label: must be")
	require.Equal(t, 204, do("PUT", "key", `{"api_key":"`+gatewaytest.TeamKey+`"}`).Status)
	assert.Equal(t, before, pool(), "the same secret keeps its id")
	require.Equal(t, 204, do("PUT", "key", `{"api_key":"sk-test-rotated-wxyz"}`).Status)
	rotated := pool()[0]
	assert.Equal(t, []string{"default", "wxyz"}, []string{rotated.Label, rotated.LastFour})
	assert.NotEqual(t, before[0].ID, rotated.ID)

	refused(t, g.Do(otherTenantsAdmin(t, g), "DELETE", "/admin/v1/keys/"+second.ID.String(), ""), 404, "no such key")
	require.Equal(t, 204, do("DELETE", "key", "").Status)
	require.Equal(t, 204, do("DELETE", "keys/KEY-3", "").Status)
	assert.Equal(t, []api.PoolKey{second}, pool())
	require.Equal(t, 204, do("DELETE", "keys/"+second.ID.String(), "").Status)
	refused(t, say(g, g.AdminToken), 403, "no Anthropic API key")

	for n := range tenants.MaxPoolKeys {
		addPoolKey(t, g, fmt.Sprint("sk-", n))
	}
	refused(t, do("POST", "keys", `{"api_key":"sk-one-more"}`), 422, "at most")
}

func TestAThreadStaysOnItsKeyUntilThatFails(t *testing.T) {
	t.Parallel()
	for why, fault := range map[string]simulator.Fault{
		"refused":      simulator.Status(401, "invalid x-api-key"),
		"rate_limited": simulator.Status(429, "over the limit").WithHeader("Retry-After", "3600"),
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			g := start(t)
			a := g.Agent(g.AdminToken)
			converse(t, a, 0, 1)
			ids := map[string]string{}
			for _, secret := range []string{"sk-second", "sk-third", "sk-fourth"} {
				ids[secret] = addPoolKey(t, g, secret).ID.String()
			}
			converse(t, a, 1, 3)
			for _, call := range g.Simulator.Calls(simulator.Messages) {
				assert.Equal(t, gatewaytest.TeamKey, call.Key, "a growing pool moves no thread")
			}

			send := func(through *gatewaytest.Gateway) gatewaytest.Reply {
				return say(through, g.AdminToken, "X-Thread-Id", "sticky")
			}
			noteOf(t, send(g))
			first := lastKey(g)
			g.Simulator.Inject(simulator.Messages, simulator.Status(429, "slow down").WithHeader("Retry-After", "1"))
			assert.Equal(t, 429, send(g).Status, "a passing limit goes to the client")
			assert.Empty(t, noteOf(t, send(g)).Failover)
			assert.Equal(t, first, lastKey(g))

			g.Simulator.Inject(simulator.Messages, fault)
			note := noteOf(t, send(g))
			moved := lastKey(g)
			assert.NotEqual(t, first, moved)
			ids[gatewaytest.TeamKey] = decode[api.Pool](t, g.Do(g.AdminToken, "GET", "/admin/v1/keys", ""), 200).Keys[0].ID.String()
			assert.Equal(t, []string{why, ids[moved]}, []string{note.Failover, note.Key})
			assert.Empty(t, noteOf(t, send(g.Replica())).Failover)
			assert.Equal(t, moved, lastKey(g), "another replica keeps the thread on its new key")

			require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/keys/"+ids[moved], "").Status)
			noteOf(t, send(g))
			assert.NotEqual(t, moved, lastKey(g))
		})
	}
}

func TestARefusedPersonalKeyMovesSpendOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{Simulator: simulator.Config{Keys: []string{gatewaytest.TeamKey, "sk-good"}}})
	member := g.AddUser("member-a", api.RoleMember).Token
	send := func() gatewaytest.Reply { return say(g, member, "X-Thread-Id", "personal") }
	setKey := func(secret string) {
		require.Equal(t, 204, g.Do(member, "PUT", "/admin/v1/users/member-a/key", `{"api_key":"`+secret+`"}`).Status)
	}
	allow := func(allowed bool) {
		decode[api.KeyFallback](t, g.Do(g.AdminToken, "PUT", "/admin/v1/key-fallback", fmt.Sprintf(`{"allowed":%t}`, allowed)), 200)
		assert.Equal(t, allowed, decode[api.KeyFallback](t, g.Do(member, "GET", "/admin/v1/key-fallback", ""), 200).Allowed)
	}
	setKey("sk-revoked")
	assert.Equal(t, 403, send().Status)
	assert.Empty(t, g.Simulator.Ledger())

	allow(true)
	assert.Equal(t, "refused", noteOf(t, send()).Failover)
	setKey("sk-revoked")
	assert.Empty(t, noteOf(t, send()).Failover, "the same key is not tried again")
	assert.Equal(t, gatewaytest.TeamKey, lastKey(g))

	allow(false)
	assert.Equal(t, 403, send().Status)
	allow(true)
	setKey("sk-good")
	noteOf(t, send())
	assert.Equal(t, "sk-good", lastKey(g), "a new personal key takes the thread back")
}
