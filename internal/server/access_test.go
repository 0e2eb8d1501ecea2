package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/secrets"
)

// The tests of this file take their operations from the contract, so a new one is covered as soon
// as it is declared. Only a new kind of path parameter, or a body with required fields, needs a line here.

// call is a valid request for an operation, on things that belong to a new member.
type call struct {
	path, body string
	owner      api.MintedToken
	ownerName  string
}

func prepare(t *testing.T, g *gatewaytest.Gateway, op api.Operation) call {
	t.Helper()
	c := call{ownerName: "owner-" + strings.ToLower(op.ID)}
	c.owner = g.AddUser(c.ownerName, api.RoleMember)
	c.path = regexp.MustCompile(`[^/]+/\{\w+\}`).ReplaceAllStringFunc(op.Path, func(part string) string {
		collection, _, _ := strings.Cut(part, "/")
		return collection + "/" + member(t, g, c, collection)
	})
	if op.ID == "DeleteTenant" {
		c.path += "?confirm=" + c.ownerName
	}
	c.body = map[string]string{
		"CreateUser":     `{"name":"newcomer"}`,
		"UpdateUser":     `{"role":"admin"}`,
		"CreateTenant":   `{"name":"newcomers"}`,
		"SetKeyFallback": `{"allowed":true}`,
		"CreateInvite":   `{"name":"invited"}`,
		"SetSso":         fmt.Sprintf(`{"issuer":"http://%s","client_id":"a","client_secret":"sk-secret-sso","allowed_groups":["a"]}`, g.Config.Egress.Allowed[0]),
		"SetReranker":    `{"provider":"cohere","api_key":"sk-secret-reranker"}`,
	}[op.ID]
	switch writes := op.Method == "PUT" || op.Method == "POST"; {
	case writes && strings.HasSuffix(strings.TrimSuffix(op.Path, "s"), "/key"):
		c.body = fmt.Sprintf(`{"api_key":"sk-secret-%s"}`, op.ID)
	case writes && strings.HasSuffix(op.Path, "/settings"):
		c.body = `{"keep":7}`
	}
	return c
}

// member returns the id of something in a collection.
func member(t *testing.T, g *gatewaytest.Gateway, c call, collection string) string {
	t.Helper()
	type created struct{ ID string }
	switch collection {
	case "users":
		return c.ownerName
	case "tenants":
		return decode[api.CreatedTenant](t, g.Do(g.AdminToken, "POST", "/admin/v1/tenants", `{"name":"`+c.ownerName+`"}`), 201).Name
	case "tokens":
		return decode[created](t, g.Do(c.owner.Token, "POST", "/admin/v1/users/"+c.ownerName+"/tokens", ""), 201).ID
	case "threads":
		return converse(t, g.Agent(c.owner.Token), 0, 2).Thread
	case "invites", "sign-ins":
		invite := decode[api.MintedInvite](t, g.Do(g.AdminToken, "POST", "/admin/v1/invites", `{"name":"`+c.ownerName+`"}`), 201)
		if collection == "invites" {
			return invite.ID.String()
		}
		g.Do("", "POST", "/oauth/token", "grant_type=urn:pleat:params:oauth:grant-type:invite&invite="+invite.Invite, "Content-Type", "application/x-www-form-urlencoded")
		return decode[api.SignInPage](t, g.Do(c.owner.Token, "GET", "/admin/v1/sign-ins", ""), 200).SignIns[0].ID.String()
	case "folds":
		return "t0"
	case "teammates":
		return "admin"
	case "pins":
		return "0"
	case "keys":
		return decode[created](t, g.Do(g.AdminToken, "POST", "/admin/v1/keys", fmt.Sprintf(`{"label":%[1]q,"api_key":"sk-secret-%[1]s"}`, c.ownerName)), 201).ID
	}
	require.Fail(t, "say here how to make one of "+collection)
	return ""
}

func operations(t *testing.T) []api.Operation {
	t.Helper()
	all, err := api.Operations()
	require.NoError(t, err)
	require.NotEmpty(t, all)
	return all
}

// badTokens returns, by what is wrong with them, tokens that name an admin and must not work.
func badTokens(t *testing.T, g *gatewaytest.Gateway) map[string]string {
	t.Helper()
	keyring, err := secrets.Load(t.Context(), connect(t, g, ""), g.Config.Secret)
	require.NoError(t, err)
	forge := func(method jwt.SigningMethod, key any, change func(*jwt.RegisteredClaims)) string {
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(g.AdminToken, &claims)
		require.NoError(t, err)
		change(&claims)
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		require.NoError(t, err)
		return token
	}
	same, hs256, key := func(*jwt.RegisteredClaims) {}, jwt.SigningMethodHS256, keyring.SigningKey()
	require.Equal(t, 200, g.Do(forge(hs256, key, same), "GET", "/admin/v1/me", "").Status, "each forgery has one fault only")

	revoked, disabled, deleted := g.AddUser("revoked", api.RoleAdmin), g.AddUser("disabled", api.RoleAdmin), g.AddUser("deleted", api.RoleAdmin)
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/tokens/"+revoked.ID.String(), "").Status)
	require.Equal(t, 200, g.Do(g.AdminToken, "PATCH", "/admin/v1/users/disabled", `{"disabled":true}`).Status)
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/users/deleted", "").Status)
	return map[string]string{
		"anonymous": "", "nonsense": "nonsense", "revoked": revoked.Token, "disabled": disabled.Token, "deleted": deleted.Token,
		"unsigned":       forge(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, same),
		"wrong key":      forge(hs256, secrets.Random().SigningKey(), same),
		"wrong audience": forge(hs256, key, func(c *jwt.RegisteredClaims) { c.Audience = jwt.ClaimStrings{"elsewhere"} }),
		"expired":        forge(hs256, key, func(c *jwt.RegisteredClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Now().Add(-time.Minute)) }),
	}
}

func TestEveryOperationKeepsOthersOut(t *testing.T) {
	t.Parallel()
	g := start(t)
	bad := badTokens(t, g)
	neighbour, admin, outsider := g.AddUser("neighbour", api.RoleMember).Token, g.AddUser("admin-b", api.RoleAdmin).Token, otherTenantsAdmin(t, g)
	converse(t, g.Agent(g.AddUser("owner-of-work", api.RoleMember).Token), 0, 1)

	for _, op := range operations(t) {
		c := prepare(t, g, op)
		expect := func(who, token string, status int) {
			reply := g.Do(token, op.Method, c.path, c.body)
			assert.NotContains(t, reply.Body, `"owner-`, "%s as %s", op.ID, who)
			if status != 0 {
				assert.Equal(t, status, reply.Status, "%s as %s: %s", op.ID, who, reply.Body)
			}
		}
		for fault, token := range bad {
			expect(fault, token, 401)
		}
		// An operation that names nothing acts on the caller's own, and must only show nobody else's.
		hidden := 0
		if c.path != op.Path {
			hidden = 404
		}
		allowed := c.owner.Token
		switch op.Access {
		case api.AccessOperator:
			for who, token := range map[string]string{"a member": c.owner.Token, "an admin": admin, "another tenant's admin": outsider} {
				expect(who, token, 403)
			}
			allowed = g.AdminToken
		case api.AccessAdmin:
			assert.Equal(t, 403, g.Do(c.owner.Token, op.Method, c.path, c.body).Status, "%s as the owner", op.ID)
			expect("another member", neighbour, 403)
			expect("another tenant's admin", outsider, hidden)
			allowed = admin
		default:
			expect("another member", neighbour, hidden)
			expect("another tenant's admin", outsider, hidden)
		}
		if op.Method != "GET" && strings.Contains(op.Path, "users/{name}") {
			onOperator := strings.Replace(c.path, c.ownerName, "admin", 1)
			assert.Equal(t, 403, g.Do(admin, op.Method, onOperator, c.body).Status, "%s on an operator", op.ID)
		}
		if op.ID == "SetSso" { // The other tenant has just taken the client id.
			require.Equal(t, 204, g.Do(outsider, "DELETE", c.path, "").Status)
		}
		// The refusals above mean something only if the same call can succeed.
		reply := g.Do(allowed, op.Method, c.path, c.body)
		assert.Less(t, reply.Status, 300, "%s as its rightful caller: %s", op.ID, reply.Body)
	}
}

// snapshot returns every table but those that are written in the background.
func snapshot(t *testing.T, g *gatewaytest.Gateway) func() string {
	t.Helper()
	conn := connect(t, g, "")
	return func() (tables string) {
		require.NoError(t, conn.QueryRow(t.Context(), `
			SELECT string_agg(query_to_xml(format('SELECT * FROM %I t ORDER BY t::text', tablename), true, true, '')::text, '' ORDER BY tablename)
			FROM pg_tables WHERE schemaname = current_schema() AND tablename !~ '^(threads|archive_|outlines|turns|usage|spend|rate_leases)'`).Scan(&tables))
		return tables
	}
}

func TestEveryChangeCommitsWithItsAuditRowOrNotAtAll(t *testing.T) {
	t.Parallel()
	g := start(t)
	conn, state := connect(t, g, ""), snapshot(t, g)
	for _, op := range operations(t) {
		if op.Method == "GET" && op.Audit == "" {
			continue
		}
		c := prepare(t, g, op)
		actor, token := "admin", g.AdminToken
		if strings.Contains(op.Path, "/shares") { // not even an admin shares another's thread
			actor, token = c.ownerName, c.owner.Token
		}
		_, err := conn.Exec(t.Context(), `ALTER TABLE audit_log ADD CONSTRAINT broken CHECK (actor = '') NOT VALID`)
		require.NoError(t, err)
		before := state()
		assert.Equal(t, 500, g.Do(token, op.Method, c.path, c.body).Status, op.ID)
		assert.Equal(t, before, state(), "%s wrote outside its transaction", op.ID)
		_, err = conn.Exec(t.Context(), `ALTER TABLE audit_log DROP CONSTRAINT broken`)
		require.NoError(t, err)

		reply := g.Do(token, op.Method, c.path, c.body)
		require.Less(t, reply.Status, 300, "%s: %s", op.ID, reply.Body)
		row := decode[api.AuditPage](t, g.Do(g.AdminToken, "GET", "/admin/v1/audit?limit=1", ""), 200).Entries[0]
		path, _, _ := strings.Cut(c.path, "?")
		assert.Equal(t, []string{actor, strings.ToLower(op.ID), path}, []string{row.Actor, strings.ToLower(row.Operation), "/admin/v1/" + row.Target})
		if op.ID == "DeleteTenant" { // Its purge must not run into the next snapshot.
			require.NoError(t, purger(t, g)(t.Context()))
		}
	}
	log := g.Do(g.AdminToken, "GET", "/admin/v1/audit?limit=1000", "").Body
	assert.NotContains(t, log, "sk-secret")
	assert.NotContains(t, log, g.AdminToken[:20], "the header that all tokens share")
}

func TestTenantsShareNothing(t *testing.T) {
	t.Parallel()
	g := start(t)
	outsider := otherTenantsAdmin(t, g)
	converse(t, g.Agent(g.AdminToken), 0, 1)

	assert.Len(t, decode[api.UserPage](t, g.Do(outsider, "GET", "/admin/v1/users", ""), 200).Users, 1)
	assert.JSONEq(t, `{"threads":[]}`, g.Do(outsider, "GET", "/admin/v1/threads", "").Body)
	refused(t, say(g, outsider), 403, "no Anthropic API key")

	settings := g.Do(g.AdminToken, "GET", "/admin/v1/settings", "").Body
	decode[api.User](t, g.Do(outsider, "POST", "/admin/v1/users", `{"name":"admin"}`), 201)
	require.Equal(t, 200, g.Do(outsider, "PUT", "/admin/v1/settings", `{"mode":"off"}`).Status)
	require.Equal(t, 204, g.Do(outsider, "DELETE", "/admin/v1/key", "").Status)
	assert.JSONEq(t, settings, g.Do(g.AdminToken, "GET", "/admin/v1/settings", "").Body)
	assert.Equal(t, 200, say(g, g.AdminToken).Status)
}
