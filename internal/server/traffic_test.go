package server_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestTokenIsFoundInEitherHeader(t *testing.T) {
	t.Parallel()
	g := start(t)
	token := g.AdminToken
	for _, header := range [][]string{
		{"Authorization", "Bearer " + token},
		{"Authorization", "bearer   " + token},
		{"Authorization", token},
		{"X-Api-Key", "\ufeff" + token},
		{"Authorization", "Bearer " + token, "X-Api-Key", token},
		{"Authorization", "Bearer " + token, "X-Api-Key", "sk-ant-personal"},
		{"Authorization", "Bearer sk-ant-personal", "X-Api-Key", token},
		{"Authorization", "Bearer " + start(t).AdminToken, "X-Api-Key", token},
	} {
		reply := say(g, "", header...)
		require.Equal(t, 200, reply.Status, reply.Body)
		call := g.Simulator.Last()
		assert.Equal(t, gatewaytest.TeamKey, call.Key)
		assert.NotContains(t, fmt.Sprint(call.Header), token)
		assert.NotContains(t, fmt.Sprint(call.Header), "sk-ant-personal")
	}
}

func TestOurRefusalSaysWhyAndWhetherToRetry(t *testing.T) {
	t.Parallel()
	g := start(t)
	old := g.AddUser("member-a", api.RoleMember)
	require.Equal(t, 204, g.Do(old.Token, "DELETE", "/admin/v1/tokens/"+old.ID.String(), "").Status)
	for _, c := range []struct{ bearer, apiKey, why, retry string }{
		{"", "", "no token", "false"},
		{"nonsense", "nonsense", "not a Pleat token", "false"},
		{"", "sk-ant-api03-abc", "an Anthropic credential", "false"},
		{start(t).AdminToken, "sk-ant-api03-abc", "not issued by this gateway", "false"},
		{old.Token, "", "revoked", "false"},
		{old.Token, g.AdminToken, "revoked", "false"},
		{old.Token, old.Token, "revoked", "true"},
	} {
		reply := say(g, c.bearer, "X-Api-Key", c.apiKey)
		refused(t, reply, 401, c.why)
		assert.Equal(t, c.retry, reply.Header.Get("X-Should-Retry"), c.why)
	}
	assert.Empty(t, g.Simulator.Calls())
}

func TestRequestsGoUnderTheOwnKeyElseTheTeams(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	keyUsed := func(token string) string {
		require.Equal(t, 200, say(g, token).Status)
		return g.Simulator.Last().Key
	}
	assert.Equal(t, gatewaytest.TeamKey, keyUsed(member))
	assert.Equal(t, 403, g.Do(member, "GET", "/v1/files", "").Status, "the team's files would be shared")

	set, err := g.Client(member).SetUserKeyWithResponse(t.Context(), "member-a", api.NewKey{APIKey: "\ufeff \"sk-own-key\"\r\n"})
	require.NoError(t, err)
	require.Equal(t, 204, set.StatusCode())
	assert.Equal(t, "sk-own-key", keyUsed(member))
	assert.Equal(t, gatewaytest.TeamKey, keyUsed(g.AdminToken))
	g.Do(member, "GET", "/v1/files", "")
	calls := g.Simulator.Calls()
	assert.True(t, slices.ContainsFunc(calls, func(c simulator.Call) bool { return c.Path == "/v1/files" && c.Key == "sk-own-key" }))

	users := g.Do(g.AdminToken, "GET", "/admin/v1/users", "")
	assert.Equal(t, api.KeySourceOwn, decode[api.UserPage](t, users, 200).Users[1].Key)
	var stored string
	require.NoError(t, connect(t, g, "").QueryRow(t.Context(),
		`SELECT (SELECT string_agg(k::text, '') FROM upstream_keys k) || (SELECT i::text FROM installation i)`).Scan(&stored))
	for _, secret := range []string{"sk-own-key", gatewaytest.TeamKey, member} {
		assert.NotContains(t, users.Body+stored+g.Log(), secret)
		assert.NotContains(t, stored, hex.EncodeToString([]byte(secret)))
	}

	require.Equal(t, 204, g.Do(member, "DELETE", "/admin/v1/users/member-a/key", "").Status)
	require.Equal(t, 204, g.Do(g.AdminToken, "PUT", "/admin/v1/key", `{"api_key":"sk-next"}`).Status)
	assert.Equal(t, "sk-next", keyUsed(member))
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/key", "").Status)
	refused(t, say(g, member), 403, "PUT /admin/v1/users/member-a/key")
}

func TestCutStreamIsCutForTheClient(t *testing.T) {
	t.Parallel()
	g := start(t)
	g.Simulator.Inject(simulator.Messages, simulator.CutAfter(2))
	a := g.Agent(g.AdminToken)
	a.Prompt("hello")
	_, err := a.Send(t.Context())
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.NotContains(t, g.Log(), "panic")
}

func TestRevocationReachesOtherReplicas(t *testing.T) {
	t.Parallel()
	a := start(t)
	b, member := a.Replica(), a.AddUser("member-a", api.RoleMember)
	require.Equal(t, 200, say(a, member.Token).Status)
	require.Equal(t, 200, say(b, member.Token).Status)

	require.Equal(t, 204, a.Do(a.AdminToken, "DELETE", "/admin/v1/tokens/"+member.ID.String(), "").Status)
	assert.Equal(t, 401, say(a, member.Token).Status)
	require.Eventually(t, func() bool { return say(b, member.Token).Status == 401 }, patience, tick)
}

func TestOutageOfPostgres(t *testing.T) {
	t.Parallel()
	g := start(t)
	unseen := g.AddUser("member-a", api.RoleMember).Token
	// A second replica has made no change of its own, so nothing in its cache waits to be renewed.
	g = g.Replica()
	require.Equal(t, 200, g.Do(g.AdminToken, "GET", "/admin/v1/me", "").Status)
	database, server := connect(t, g, "").Config().Database, connect(t, g, "postgres")
	exec := func(sql string, args ...any) {
		_, err := server.Exec(t.Context(), sql, args...)
		require.NoError(t, err)
	}
	exec("ALTER DATABASE " + pgx.Identifier{database}.Sanitize() + " ALLOW_CONNECTIONS false")
	exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", database)

	require.Eventually(t, func() bool { return g.Do("", "GET", "/readyz/database", "").Status == 503 }, patience, tick)
	assert.Equal(t, 200, g.Do("", "GET", "/healthz", "").Status)
	assert.Equal(t, 200, g.Do(g.AdminToken, "GET", "/v1/models", "", "Anthropic-Version", "2023-06-01").Status)
	for _, reply := range []gatewaytest.Reply{say(g, unseen), g.Do(g.AdminToken, "GET", "/admin/v1/users", "")} {
		refused(t, reply, 503, "cannot reach its database")
		assert.Equal(t, "true", reply.Header.Get("X-Should-Retry"))
	}

	exec("ALTER DATABASE " + pgx.Identifier{database}.Sanitize() + " ALLOW_CONNECTIONS true")
	require.Eventually(t, func() bool {
		return g.Do("", "GET", "/readyz/database", "").Status == 200 && say(g, unseen).Status == 200
	}, patience, tick)
}

func TestPathsThatNeedNoToken(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, probe := range []string{"GET /healthz", "HEAD /healthz", "GET /readyz", "HEAD /api/hello"} {
		method, path, _ := strings.Cut(probe, " ")
		assert.Equal(t, 200, g.Do("", method, path, "").Status, probe)
	}
	refused(t, g.Do("", "POST", "/messages", ""), 404, "/v1")
	refused(t, g.Do("", "POST", "/admin/v1/settings", ""), 405, "PUT")
}
