package main

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func maintain(t *testing.T, env map[string]string, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := newRoot(func(name string) string { return env[name] })
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return strings.TrimSpace(out.String()), err
}

func TestRecoverGivesAnAdminsTokenBack(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{})
	earlier := g.AddUser("member-a", api.RoleMember)
	env := map[string]string{"GATEWAY_DATABASE_URL": g.Config.DatabaseURL, "GATEWAY_SECRET": g.Config.Secret}
	for _, user := range []string{"Admin", "member-a", "newcomer"} {
		token, err := maintain(t, env, "recover", "--user", user)
		require.NoError(t, err)
		assert.Equal(t, 200, g.Do(token, "GET", "/admin/v1/tenants", "").Status)
		assert.Contains(t, g.Do(token, "GET", "/admin/v1/audit?user="+user, "").Body, `"recover"`)
	}
	assert.Equal(t, 401, g.Do(earlier.Token, "GET", "/admin/v1/me", "").Status, "a member's token gains no rights")
	assert.Equal(t, 200, g.Do(g.AdminToken, "GET", "/admin/v1/me", "").Status)

	_, err := maintain(t, env, "recover", "--tenant", "absent")
	require.ErrorContains(t, err, "there is none named")
	env["GATEWAY_SECRET"] = secrets.NewSecret()
	_, err = maintain(t, env, "recover")
	require.ErrorIs(t, err, secrets.ErrWrongSecret)
	_, err = maintain(t, env, "recover", "--database-url", storetest.New(t).Config().ConnString())
	require.ErrorContains(t, err, "no gateway has run")
	_, err = maintain(t, nil, "recover", "--data-dir", t.TempDir())
	require.ErrorContains(t, err, "found no database")
}

func TestRotatedSecretKeepsKeysAndTokens(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{})
	env := map[string]string{"GATEWAY_DATABASE_URL": g.Config.DatabaseURL, "GATEWAY_SECRET": g.Config.Secret}
	_, err := maintain(t, env, "rotate-secret")
	require.ErrorContains(t, err, "GATEWAY_NEW_SECRET")
	env["GATEWAY_NEW_SECRET"] = secrets.NewSecret()
	_, err = maintain(t, env, "rotate-secret")
	require.NoError(t, err)
	_, err = gateway.Open(t.Context(), g.Config)
	require.ErrorIs(t, err, secrets.ErrWrongSecret)

	g.Config.Secret, g.Config.UpstreamKey = env["GATEWAY_NEW_SECRET"], ""
	for _, replica := range []*gatewaytest.Gateway{g, g.Replica()} {
		reply := replica.Do(g.AdminToken, "GET", "/v1/models", "", "Anthropic-Version", "2023-06-01")
		assert.Equal(t, 200, reply.Status, reply.Body)
	}
	assert.Contains(t, g.Do(g.AdminToken, "GET", "/admin/v1/audit", "").Body, "rotateSecret")
}

func TestMaintenanceOfADataFolder(t *testing.T) {
	t.Parallel()
	config := gateway.Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	config.Engine.Upstream = "http://127.0.0.1:1"
	running, err := gateway.Open(t.Context(), config)
	require.NoError(t, err)
	_, err = maintain(t, nil, "rotate-secret", "--data-dir", config.DataDir)
	require.NoError(t, running.Close(t.Context()))
	require.NoError(t, err)

	token, err := maintain(t, nil, "recover", "--data-dir", config.DataDir)
	require.NoError(t, err, "with the gateway stopped, and the new secret")
	assert.Equal(t, 2, strings.Count(token, "."))
}
