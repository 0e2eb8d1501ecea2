package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// purger returns the hourly purge of another replica.
func purger(t *testing.T, g *gatewaytest.Gateway) func(context.Context) error {
	t.Helper()
	pool, err := store.Open(t.Context(), g.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	people, err := tenants.Open(t.Context(), pool, secrets.Random(), egress.New(egress.Config{}), slog.Default())
	require.NoError(t, err)
	t.Cleanup(people.Close)
	return people.Purge
}

func execute(t *testing.T, conn *pgx.Conn, query string, args ...any) {
	t.Helper()
	_, err := conn.Exec(t.Context(), query, args...)
	require.NoError(t, err)
}

// tablesWith names the tables in which any row mentions any of the texts.
func tablesWith(t *testing.T, conn *pgx.Conn, texts ...string) (tables []string) {
	t.Helper()
	require.NoError(t, conn.QueryRow(t.Context(), `
		SELECT array_agg(tablename::text ORDER BY tablename) FROM pg_tables
		WHERE schemaname = current_schema() AND query_to_xml(format('SELECT * FROM %I', tablename), true, true, '')::text ~ ANY ($1)`, texts).Scan(&tables))
	return tables
}

// addCalls stores calls of a dollar each, made some days ago.
func addCalls(t *testing.T, conn *pgx.Conn, tenant uuid.UUID, calls, daysAgo int) {
	t.Helper()
	execute(t, conn, `INSERT INTO usage_calls
		SELECT $1, (SELECT user_id FROM usage_users WHERE tenant_id = $1 LIMIT 1), now() - make_interval(days => $3), n, 1, 1, 1, 1, 1, 1, 1, 0, 0, 200,
			true, false, false, true, 'messages', 'thread', 'key', 'model', 'auto', '', '{}', '{}'
		FROM generate_series(1, $2::integer) n`, tenant, calls, daysAgo)
}

func addTenant(t *testing.T, g *gatewaytest.Gateway, name string) api.CreatedTenant {
	t.Helper()
	return decode[api.CreatedTenant](t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":"`+name+`"}`), 201)
}

func TestDeletingATenantNeedsItsNameTwiceAndSparesTheOperators(t *testing.T) {
	t.Parallel()
	g := start(t)
	other := addTenant(t, g, "other")
	remove := func(path string) gatewaytest.Reply {
		return g.Do(g.AdminToken, "DELETE", "/admin/v1/tenants/"+path, "")
	}
	refused(t, remove("other"), 422, "confirm: must repeat")
	refused(t, remove("other?confirm=default"), 422, "confirm: must repeat")
	refused(t, remove("default?confirm=default"), 409, "own tenant")
	refused(t, remove("othe?confirm=othe"), 404, "no such tenant")
	require.Equal(t, 200, g.Do(other.Token, "GET", "/admin/v1/me", "").Status)

	require.Equal(t, 204, remove("%20Other?confirm=OTHER%0D%0A").Status)
	refused(t, remove("other?confirm=other"), 404, "no such tenant")
	assert.Len(t, decode[api.TenantPage](t, g.Do(g.AdminToken, "GET", "/admin/v1/tenants", ""), 200).Tenants, 1)
	log := g.Do(g.AdminToken, "GET", "/admin/v1/audit?operation=deleteTenant", "")
	assert.Len(t, decode[api.AuditPage](t, log, 200).Entries, 1)
	assert.Contains(t, log.Body, other.ID.String())

	again := addTenant(t, g, "other")
	require.NoError(t, purger(t, g)(t.Context()))
	assert.Equal(t, []int{401, 200}, []int{g.Do(other.Token, "GET", "/admin/v1/me", "").Status, g.Do(again.Token, "GET", "/admin/v1/me", "").Status})
}

func TestADeletedTenantLosesAccessAtOnceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	g := start(t)
	conn, other := connect(t, g, ""), addTenant(t, g, "other")
	for path, body := range map[string]string{
		"key": `{"api_key":"sk-of-the-other"}`, "limits": `{"requests_per_minute":1000}`, "retention": `{"idle_days":9}`,
		"reranker": `{"provider":"claude"}`,
		"sso":      fmt.Sprintf(`{"issuer":"http://%s","client_id":"a","allowed_groups":["a"]}`, g.Config.Egress.Allowed[0]),
	} {
		require.Less(t, g.Do(other.Token, "PUT", "/admin/v1/"+path, body).Status, 300, path)
	}
	invite := func() string {
		return "grant_type=urn:pleat:params:oauth:grant-type:invite&invite=" +
			decode[api.MintedInvite](t, g.Do(other.Token, "POST", "/admin/v1/invites", `{"name":"member-a"}`), 201).Invite
	}
	trade := func(form string) gatewaytest.Reply {
		return g.Do("", "POST", "/oauth/token", form, "Content-Type", "application/x-www-form-urlencoded")
	}
	unused, signedIn := invite(), decode[struct {
		Refresh string `json:"refresh_token"`
	}](t, trade(invite()), 200)
	writer := g.Replica()
	thread, kept := converse(t, writer.Agent(other.Token), 0, 2).Thread, converse(t, writer.Agent(g.AdminToken), 0, 2).Thread
	writer.Stop() // It has written all that it had queued.
	addCalls(t, conn, other.ID, 4500, 3)
	var user string
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT user_id::text FROM threads WHERE id = $1`, thread).Scan(&user))
	traces := []string{other.ID.String(), user, thread}
	require.Subset(t, tablesWith(t, conn, traces...), []string{"archive_units", "turns", "spend", "upstream_keys", "sign_ins"})
	keptIn := tablesWith(t, conn, kept)
	replica := g.Replica()
	require.Equal(t, 200, replica.Do(other.Token, "GET", "/admin/v1/me", "").Status)

	// Access must not wait for the purge, which this lock holds up at its first table.
	hold, err := connect(t, g, "").Begin(t.Context())
	require.NoError(t, err)
	_, err = hold.Exec(t.Context(), `LOCK archive_units IN SHARE MODE`)
	require.NoError(t, err)
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/tenants/other?confirm=other", "").Status)
	assert.Equal(t, 401, say(g, other.Token).Status)
	assert.Eventually(t, func() bool { return replica.Do(other.Token, "GET", "/admin/v1/me", "").Status == 401 }, patience, tick)
	assert.Equal(t, []int{400, 400}, []int{trade(unused).Status, trade("grant_type=refresh_token&refresh_token=" + signedIn.Refresh).Status})
	for _, table := range []string{"upstream_keys", "rerankers", "issuers"} {
		assert.NotContains(t, tablesWith(t, conn, traces...), table)
	}
	require.NoError(t, hold.Rollback(t.Context()))

	require.Eventually(t, func() bool {
		var left int
		return conn.QueryRow(t.Context(), `SELECT count(*) FROM audit_log WHERE tenant_id = $1`, other.ID).Scan(&left) == nil && left == 0
	}, patience, tick, "the purge begins by itself")
	// The audit row is the operator's, and rate leases run out within minutes.
	assert.Subset(t, []string{"audit_log", "rate_leases", "retention", "spend", "tenants", "usage_users"}, tablesWith(t, conn, traces...))

	addCalls(t, conn, other.ID, 1, 0) // A reply that was still streaming.
	execute(t, conn, `UPDATE tenants SET deleted_at = deleted_at - interval '25 hours'`)
	require.NoError(t, purger(t, g)(t.Context()))
	assert.Subset(t, []string{"audit_log", "rate_leases"}, tablesWith(t, conn, traces...))
	assert.Equal(t, keptIn, tablesWith(t, conn, kept))
	assert.Equal(t, 200, say(g, g.AdminToken).Status)
}

func TestOldCallsAndAuditRowsGoWhileReportsStayWhole(t *testing.T) {
	t.Parallel()
	g := start(t)
	conn, brief, usual := connect(t, g, ""), addTenant(t, g, "brief"), addTenant(t, g, "usual")
	reports := func() (all []string) {
		for _, by := range []string{"day", "user", "key", "model", "mode", "thread"} {
			reply := g.Do(brief.Token, "GET", "/admin/v1/usage.csv?from=2000&by="+by, "")
			require.Equal(t, 200, reply.Status)
			all = append(all, reply.Body)
		}
		return all
	}
	for _, tenant := range []api.CreatedTenant{brief, usual} {
		for daysAgo, calls := range map[int]int{29: 1, 31: 2, 399: 4, 401: 2500} {
			addCalls(t, conn, tenant.ID, calls, daysAgo)
		}
	}
	execute(t, conn, `UPDATE audit_log SET created_at = now() - interval '366 days'`)
	require.Equal(t, 200, g.Do(brief.Token, "PUT", "/admin/v1/retention", `{"call_days":30,"audit_days":365}`).Status)
	before := reports()

	require.NoError(t, purger(t, g)(t.Context()))
	assert.Equal(t, before, reports())
	for token, want := range map[string]struct {
		calls     int
		operation string
	}{brief.Token: {1, "updateRetention"}, usual.Token: {7, "createTenant"}} {
		assert.Len(t, decode[api.CallPage](t, g.Do(token, "GET", "/admin/v1/usage/calls", ""), 200).Calls, want.calls)
		log := decode[api.AuditPage](t, g.Do(token, "GET", "/admin/v1/audit", ""), 200).Entries
		require.Len(t, log, 1)
		assert.Equal(t, want.operation, log[0].Operation)
	}
}
