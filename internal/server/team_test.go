package server_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
)

func mintFor(t *testing.T, g *gatewaytest.Gateway, token, user string) api.MintedToken {
	t.Helper()
	return decode[api.MintedToken](t, g.Do(token, "POST", "/admin/v1/users/"+user+"/tokens", ""), 201)
}

func admitted(g *gatewaytest.Gateway, token string) bool {
	return g.Do(token, "GET", "/admin/v1/me", "").Status == 200
}

// auditTrail returns "actor operation user" for each row, oldest first.
func auditTrail(t *testing.T, g *gatewaytest.Gateway, token, query string) (trail []string) {
	t.Helper()
	for cursor := ""; ; {
		page := decode[api.AuditPage](t, g.Do(token, "GET", "/admin/v1/audit?limit=2&cursor="+cursor+"&"+query, ""), 200)
		for _, e := range page.Entries {
			trail = append([]string{strings.TrimSpace(e.Actor + " " + e.Operation + " " + e.User)}, trail...)
		}
		if cursor = page.NextCursor; cursor == "" {
			return trail
		}
	}
}

func TestLosingAccessReachesEveryReplica(t *testing.T) {
	t.Parallel()
	a := start(t)
	b := a.Replica()
	revoked, disabled, deleted := a.AddUser("revoked", api.RoleMember), a.AddUser("disabled", api.RoleMember), a.AddUser("deleted", api.RoleMember)
	for token, change := range map[string][3]string{
		revoked.Token:  {"DELETE", "tokens/" + revoked.ID.String()},
		disabled.Token: {"PATCH", "users/disabled", `{"disabled":true}`},
		deleted.Token:  {"DELETE", "users/deleted"},
	} {
		require.Equal(t, []int{200, 200}, []int{say(a, token).Status, say(b, token).Status})
		require.Less(t, a.Do(a.AdminToken, change[0], "/admin/v1/"+change[1], change[2]).Status, 300)
		assert.Equal(t, 401, say(a, token).Status, "at once where it was done")
		require.Eventually(t, func() bool { return say(b, token).Status == 401 }, patience, tick)
	}
	require.Equal(t, 200, a.Do(a.AdminToken, "PATCH", "/admin/v1/users/disabled", `{"disabled":false}`).Status)
	require.Eventually(t, func() bool { return say(b, disabled.Token).Status == 200 }, patience, tick)
}

// BenchmarkRevocationOnAnotherReplica reports the longest that a revoked token went on working.
func BenchmarkRevocationOnAnotherReplica(b *testing.B) {
	g := gatewaytest.Start(b, gatewaytest.Options{})
	other := g.Replica()
	var worst time.Duration
	for i := 0; b.Loop(); i++ {
		token := g.AddUser(fmt.Sprint("member-", i), api.RoleMember)
		require.True(b, admitted(other, token.Token))
		began := time.Now()
		require.Equal(b, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/tokens/"+token.ID.String(), "").Status)
		require.Eventually(b, func() bool { return !admitted(other, token.Token) }, 2*time.Second, time.Millisecond)
		worst = max(worst, time.Since(began))
	}
	b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
}

func TestSomeoneStaysInCharge(t *testing.T) {
	t.Parallel()
	g := start(t)
	outsider := otherTenantsAdmin(t, g)
	g.AddUser("admin-b", api.RoleAdmin)
	for _, change := range [][2]string{{"DELETE"}, {"PATCH", `{"role":"member"}`}, {"PATCH", `{"disabled":true}`}} {
		refused(t, g.Do(outsider, change[0], "/admin/v1/users/outsider", change[1]), 409, "last enabled admin")
		refused(t, g.Do(g.AdminToken, change[0], "/admin/v1/users/admin", change[1]), 409, "last enabled operator")
	}

	tokens := map[string]string{"outsider": outsider}
	for i := range 19 {
		name := fmt.Sprint("admin-", i)
		decode[api.User](t, g.Do(outsider, "POST", "/admin/v1/users", `{"role":"admin","name":"`+name+`"}`), 201)
		tokens[name] = mintFor(t, g, outsider, name).Token
	}
	replicas := []*gatewaytest.Gateway{g, g.Replica()}
	var wg sync.WaitGroup
	for name, token := range tokens {
		wg.Go(func() { replicas[len(name)%2].Do(token, "PATCH", "/admin/v1/users/"+name, `{"role":"member"}`) })
	}
	wg.Wait()
	var left int
	require.NoError(t, connect(t, g, "").QueryRow(t.Context(),
		`SELECT count(*) FROM users u JOIN tenants t ON t.id = u.tenant_id WHERE t.name = 'other' AND role = 'admin'`).Scan(&left))
	assert.Equal(t, 1, left)
}

func TestAdminCannotBecomeAnOperator(t *testing.T) {
	t.Parallel()
	g := start(t)
	admin := g.AddUser("admin-b", api.RoleAdmin).Token
	g.AddUser("heir", api.RoleAdmin)
	planted := mintFor(t, g, admin, "heir")
	me := decode[api.Me](t, g.Do(g.AdminToken, "GET", "/admin/v1/me", ""), 200)
	assert.True(t, me.Operator)
	refused(t, g.Do(admin, "DELETE", "/admin/v1/tokens/"+me.TokenID.String(), ""), 403, "only an operator")
	refused(t, g.Do(admin, "PATCH", "/admin/v1/users/admin-b", `{"operator":true}`), 403, "needs an operator")

	decode[api.User](t, g.Do(g.AdminToken, "POST", "/admin/v1/users", `{"name":"ci","role":"admin","kind":" Service"}`), 201)
	refused(t, g.Do(g.AdminToken, "PATCH", "/admin/v1/users/ci", `{"operator":true}`), 422, "operator: needs a person")
	assert.True(t, decode[api.User](t, g.Do(g.AdminToken, "PATCH", "/admin/v1/users/heir", `{"operator":true}`), 200).Operator)
	assert.False(t, admitted(g, planted.Token))

	heir := mintFor(t, g, g.AdminToken, "heir").Token
	require.Equal(t, 204, g.Do(heir, "DELETE", "/admin/v1/users/admin", "").Status)
	assert.Empty(t, g.Replica().AdminToken, "a start does not bring the first admin back")
}

func TestRevokingReachesWhatATokenMinted(t *testing.T) {
	t.Parallel()
	g := start(t)
	first := g.AddUser("admin-b", api.RoleAdmin)
	child, successor := mintFor(t, g, first.Token, "admin-b"), mintFor(t, g, first.Token, "admin-b")
	grandchild := mintFor(t, g, child.Token, "admin-b")
	g.AddUser("member-a", api.RoleMember)
	others := mintFor(t, g, first.Token, "member-a")

	require.Equal(t, 204, g.Do(successor.Token, "DELETE", "/admin/v1/tokens/"+first.ID.String(), "").Status)
	assert.Equal(t, []bool{false, false, false, true, true},
		admittedEach(g, first.Token, child.Token, grandchild.Token, successor.Token, others.Token))
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/tokens/"+first.ID.String(), "").Status)
	assert.False(t, admitted(g, successor.Token), "being spared once does not detach it")
}

func admittedEach(g *gatewaytest.Gateway, tokens ...string) (works []bool) {
	for _, token := range tokens {
		works = append(works, admitted(g, token))
	}
	return works
}

func TestLongExpiredTokensArePurged(t *testing.T) {
	t.Parallel()
	g := start(t)
	parent := g.AddUser("admin-b", api.RoleAdmin)
	child := mintFor(t, g, parent.Token, "admin-b")
	old := mintFor(t, g, g.AdminToken, "admin-b")
	_, err := connect(t, g, "").Exec(t.Context(), `UPDATE tokens SET expires_at = now() - interval '31 days' WHERE id IN ($1, $2)`, parent.ID, old.ID)
	require.NoError(t, err)
	list := g.Replica().Do(child.Token, "GET", "/admin/v1/users/admin-b/tokens", "")
	assert.Len(t, decode[api.TokenPage](t, list, 200).Tokens, 2)
	assert.NotContains(t, list.Body, old.ID.String())
}

func TestAuditLogShowsMembersWhatConcernsThem(t *testing.T) {
	t.Parallel()
	g := start(t)
	token := g.AddUser("member-a", api.RoleMember).Token
	g.AddUser("member-b", api.RoleMember)
	require.Equal(t, 200, g.Do(g.AdminToken, "PUT", "/admin/v1/reranker", `{"provider":"cohere","api_key":"sk-secret"}`).Status)
	require.Equal(t, 200, g.Do(g.AdminToken, "POST", "/admin/v1/threads/"+converse(t, g.Agent(token), 0, 2).Thread+"/fold", "").Status)
	refused(t, g.Do(g.AdminToken, "POST", "/admin/v1/users", `{"name":"member-a"}`), 409, "exists")

	assert.Equal(t, []string{"admin createUser member-a", "admin createToken member-a", "admin setReranker", "admin foldThread member-a"},
		auditTrail(t, g, token, ""))
	assert.Empty(t, auditTrail(t, g, token, "user=member-b"))
	assert.Equal(t, []string{"admin createToken member-b"},
		auditTrail(t, g, g.AdminToken, "user=Member-B&actor=admin&operation=createtoken&since=2020-01-01T00:00:00+02:00"))
	assert.Empty(t, auditTrail(t, g, g.AdminToken, "until=2020-01-01"))
	refused(t, g.Do(token, "GET", "/admin/v1/audit?since=yesterday", ""), 422, "since: must be a date")
	refused(t, g.Do(token, "GET", "/admin/v1/audit?actor=a%00b", ""), 422, "actor: is not printable")
}

func TestExportAndDeletion(t *testing.T) {
	t.Parallel()
	g := start(t)
	otherTenantsAdmin(t, g)
	token := g.AddUser("member-a", api.RoleMember).Token
	require.Less(t, g.Do(token, "PUT", "/admin/v1/users/member-a/key", `{"api_key":"sk-secret-own-key"}`).Status, 300)
	require.Equal(t, 200, g.Do(token, "POST", "/admin/v1/threads/"+converse(t, g.Agent(token), 0, 2).Thread+"/fold", "").Status)
	export := func() map[string]int {
		reply := g.Do(g.AdminToken, "GET", "/admin/v1/export", "")
		require.Equal(t, 200, reply.Status, reply.Body)
		assert.NotRegexp(t, `sk-secret|"sealed|"\\\\x`, reply.Body)
		lines, tables := strings.Split(strings.TrimSpace(reply.Body), "\n"), map[string]int{}
		assert.JSONEq(t, fmt.Sprintf(`{"end":true,"rows":%d}`, len(lines)-1), lines[len(lines)-1])
		for _, line := range lines {
			var row struct{ Table string }
			require.NoError(t, json.Unmarshal([]byte(line), &row))
			tables[row.Table]++
		}
		return tables
	}
	require.Less(t, g.Do(g.AdminToken, "PUT", "/admin/v1/users/member-a/limits", `{"daily_dollars":5}`).Status, 300)
	before := export()
	for deadline := time.Now().Add(patience); before["usage_calls"] == 0 && time.Now().Before(deadline); {
		before = export()
	}
	require.Positive(t, before["usage_calls"])
	assert.Subset(t, before, map[string]int{"tenants": 1, "users": 2, "tokens": 2, "upstream_keys": 2, "limits": 1, "outlines": 1, "turns": 2})

	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/users/member-a", "").Status)
	after := export()
	assert.Subset(t, after, map[string]int{"users": 1, "tokens": 1, "upstream_keys": 1, "audit_log": before["audit_log"] + 2})
	assert.GreaterOrEqual(t, after["usage_calls"], before["usage_calls"])
	var content int
	require.NoError(t, connect(t, g, "").QueryRow(t.Context(), `SELECT count(*) FROM entries`).Scan(&content))
	assert.Zero(t, content+after["threads"]+after["turns"])
}

func TestTenantNames(t *testing.T) {
	t.Parallel()
	g := start(t)
	created := decode[api.CreatedTenant](t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":" Research "}`), 201)
	assert.Equal(t, []string{"createTenant admin"}, auditTrail(t, g, created.Token, ""))
	refused(t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":"research"}`), 409, "name: a tenant")
	refused(t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":"x","admin":"two words"}`), 422, "admin: contains")
	first := decode[api.TenantPage](t, g.Do(g.AdminToken, "GET", "/admin/v1/tenants?limit=1", ""), 200)
	rest := decode[api.TenantPage](t, g.Do(g.AdminToken, "GET", "/admin/v1/tenants?cursor="+first.NextCursor, ""), 200)
	require.Len(t, rest.Tenants, 1)
	assert.Equal(t, []string{"default", "research"}, []string{first.Tenants[0].Name, rest.Tenants[0].Name})
}

func TestAListInOneEntryIsRefused(t *testing.T) {
	t.Parallel()
	g := start(t)
	refused(t, g.Do(g.AdminToken, "PUT", "/admin/v1/limits", `{"models":["claude-a;claude-b"]}`), 422, "one model id")
	refused(t, g.Do(g.AdminToken, "PUT", "/admin/v1/sso",
		`{"issuer":"http://`+g.Config.Egress.Allowed[0].String()+`","client_id":"a","allowed_domains":["example.com;example.org"]}`), 422, "one in each entry")
}
