package server_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	hello = `{"model":"claude-opus-5-6","max_tokens":100,"messages":[{"role":"user","content":"hello"}]}`
	// patience bounds a wait for something that must happen; it measures nothing.
	patience = 30 * time.Second
	tick     = 20 * time.Millisecond
)

func start(t *testing.T) *gatewaytest.Gateway {
	t.Helper()
	return gatewaytest.Start(t, gatewaytest.Options{
		Simulator: simulator.Config{Script: agent.Work{}.Script},
		Configure: func(c *gateway.Config) { c.Egress.Allowed = append(c.Egress.Allowed, oidctest.Start(t).Host()) },
	})
}

// say sends one message.
func say(g *gatewaytest.Gateway, token string, header ...string) gatewaytest.Reply {
	return g.Do(token, http.MethodPost, "/v1/messages", hello,
		append(header, "Anthropic-Version", "2023-06-01", "Content-Type", "application/json")...)
}

// decode requires a reply with the status and returns its body.
func decode[T any](t *testing.T, r gatewaytest.Reply, status int) T {
	t.Helper()
	require.Equal(t, status, r.Status, r.Body)
	var v T
	require.NoError(t, json.Unmarshal([]byte(r.Body), &v), r.Body)
	return v
}

// refused requires an error in the API's envelope whose message holds the text.
func refused(t *testing.T, r gatewaytest.Reply, status int, text string) {
	t.Helper()
	e := decode[api.Error](t, r, status)
	assert.Equal(t, "error", e.Type)
	assert.NotEmpty(t, e.Error.Type)
	assert.Contains(t, e.Error.Message, text)
}

// converse runs turns of two steps each, and returns the note of the last request.
func converse(t *testing.T, a *agent.Agent, from, to int) pleat.Note {
	t.Helper()
	var note pleat.Note
	for turn := from; turn < to; turn++ {
		responses, err := a.Turn(t.Context(), agent.Work{}.Prompt(turn, 2), agent.Work{}.Run)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(responses[len(responses)-1].Header.Get(pleat.NoteHeader)), &note))
	}
	return note
}

// connect opens the gateway's database or, if one is named, another on the same server.
func connect(t *testing.T, g *gatewaytest.Gateway, database string) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(g.Config.DatabaseURL)
	require.NoError(t, err)
	if database != "" {
		config.Database = database
	}
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

// otherTenantsAdmin returns the token of "outsider", the admin of a second tenant.
func otherTenantsAdmin(t *testing.T, g *gatewaytest.Gateway) string {
	t.Helper()
	return decode[api.CreatedTenant](t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":"other","admin":"outsider"}`), 201).Token
}
