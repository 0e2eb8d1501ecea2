package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

// The operations come from the contract, so a new one is covered as soon as it is declared.
func TestEveryOperationKeepsOthersOut(t *testing.T) {
	t.Parallel()
	g := start(t)
	owner, neighbour, revoked := g.AddUser("member-a", api.RoleMember), g.AddUser("member-b", api.RoleMember), g.AddUser("gone", api.RoleAdmin)
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", "/admin/v1/tokens/"+revoked.ID.String(), "").Status)
	outsider := otherTenantsAdmin(t, g)

	operations, err := api.Operations()
	require.NoError(t, err)
	for _, op := range operations {
		spare := decode[api.MintedToken](t, g.Do(owner.Token, "POST", "/admin/v1/users/member-a/tokens", ""), 201)
		path := strings.NewReplacer("{name}", "member-a", "tokens/{id}", "tokens/"+spare.ID.String(), "{turn}", "0").Replace(op.Path)
		if strings.Contains(path, "{id}") {
			path = strings.ReplaceAll(path, "{id}", converse(t, g.Agent(owner.Token), 0, 2).Thread)
		}
		body := ""
		if op.Method == "PUT" && strings.HasSuffix(path, "/key") {
			body = `{"api_key":"sk-own"}`
		}
		status := func(token string) int { return g.Do(token, op.Method, path, body).Status }

		for _, token := range []string{"", "nonsense", revoked.Token} {
			assert.Equal(t, 401, status(token), op.ID)
		}
		if op.Access == api.AccessAdmin {
			assert.Equal(t, 403, status(owner.Token), op.ID)
			continue
		}
		if path != op.Path {
			assert.Equal(t, 404, status(neighbour.Token), "%s as another member", op.ID)
			assert.Equal(t, 404, status(outsider), "%s as another tenant's admin", op.ID)
		}
		assert.Less(t, status(owner.Token), 300, "%s as the owner", op.ID)
	}
}

func TestTenantsShareNothing(t *testing.T) {
	t.Parallel()
	g := start(t)
	outsider := otherTenantsAdmin(t, g)
	converse(t, g.Agent(g.AdminToken), 0, 1)

	assert.Len(t, decode[api.UserPage](t, g.Do(outsider, "GET", "/admin/v1/users", ""), 200).Users, 1)
	assert.JSONEq(t, `{"threads":[]}`, g.Do(outsider, "GET", "/admin/v1/threads", "").Body)
	refused(t, say(g, outsider), 403, "no Anthropic API key")

	decode[api.User](t, g.Do(outsider, "POST", "/admin/v1/users", `{"name":"admin"}`), 201)
	decode[api.Settings](t, g.Do(outsider, "PUT", "/admin/v1/settings", `{"mode":"off"}`), 200)
	require.Equal(t, 204, g.Do(outsider, "DELETE", "/admin/v1/key", "").Status)
	assert.Empty(t, decode[api.Settings](t, g.Do(g.AdminToken, "GET", "/admin/v1/settings", ""), 200).Overridden)
	assert.Equal(t, 200, say(g, g.AdminToken).Status)
}
