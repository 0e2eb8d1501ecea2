package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

func TestOnlyTheOwnerShares(t *testing.T) {
	t.Parallel()
	g := start(t)
	owner, teammate := g.AddUser("member-a", api.RoleMember).Token, g.AddUser("member-b", api.RoleMember).Token
	outsider := otherTenantsAdmin(t, g)
	thread := converse(t, g.Agent(owner), 0, 1).Thread
	path := "/admin/v1/threads/" + thread + "/shares"
	listed := func() (counts []int) {
		for _, token := range []string{owner, teammate, g.AdminToken, outsider} {
			counts = append(counts, len(decode[api.ThreadPage](t, g.Do(token, "GET", "/admin/v1/shared-threads", ""), 200).Threads))
		}
		return counts
	}
	refused(t, g.Do(g.AdminToken, "PUT", path+"/teammates/admin", ""), 403, "owner")
	refused(t, g.Do(g.AdminToken, "PUT", path+"/tenant", ""), 403, "owner")
	refused(t, g.Do(owner, "PUT", path+"/teammates/outsider", ""), 404, "user")
	refused(t, g.Do(owner, "PUT", path+"/teammates/member-a", ""), 422, "name a teammate")
	assert.Equal(t, []int{0, 0, 0, 0}, listed())

	for range 2 {
		assert.Equal(t, []string{"member-b"}, decode[api.Shares](t, g.Do(owner, "PUT", path+"/teammates/Member-B", ""), 200).Teammates)
	}
	assert.Equal(t, []int{0, 1, 0, 0}, listed())
	refused(t, g.Do(teammate, "PUT", path+"/tenant", ""), 404, "no such thread")
	assert.True(t, decode[api.Shares](t, g.Do(owner, "PUT", path+"/tenant", ""), 200).Tenant)
	assert.Equal(t, []int{0, 1, 1, 0}, listed())
	assert.False(t, decode[api.Shares](t, g.Do(owner, "DELETE", path+"/tenant", ""), 200).Tenant)
	assert.Equal(t, []int{0, 1, 0, 0}, listed())
	require.Equal(t, 204, g.Do(owner, "DELETE", "/admin/v1/threads/"+thread, "").Status)
	assert.Equal(t, []int{0, 0, 0, 0}, listed())
}

func TestRetentionIsPerTenant(t *testing.T) {
	t.Parallel()
	g := start(t)
	const path = "/admin/v1/retention"
	put := func(body string) api.Retention {
		return decode[api.Retention](t, g.Do(g.AdminToken, "PUT", path, body), 200)
	}
	assert.Equal(t, api.Retention{IdleDays: 7, ArchiveDays: 90, CallDays: 60, AuditDays: 3650}, put(`{"idle_days":7,"call_days":60}`))
	refused(t, g.Do(g.AdminToken, "PUT", path, `{"idle_days":1,"archive_days":0}`), 422, "archive_days:")
	refused(t, g.Do(g.AdminToken, "PUT", path, `{"call_days":1,"audit_days":364}`), 422, "audit_days: must be from 365")
	assert.Equal(t, api.Retention{IdleDays: 7, ArchiveDays: 14, CallDays: 60, AuditDays: 365}, put(`{"archive_days":14,"audit_days":365}`))
	assert.JSONEq(t, `{"idle_days":30,"archive_days":90,"call_days":400,"audit_days":3650}`, g.Do(otherTenantsAdmin(t, g), "GET", path, "").Body)
	assert.Equal(t, api.Retention{IdleDays: 30, ArchiveDays: 14, CallDays: 400, AuditDays: 365}, put(`{"idle_days":null,"call_days":null}`))
}

func TestNoLayerTurnsTheArchiveBackOn(t *testing.T) {
	t.Parallel()
	for layer, origin := range map[string]api.SettingOrigin{"": "tenant", "users/member-a/": "user"} {
		g := start(t)
		member := g.AddUser("member-a", api.RoleMember).Token
		putSettings(t, g, member, "users/member-a/", `{"archive":true}`)
		putSettings(t, g, g.AdminToken, layer, `{"archive":false}`)
		agent := g.Agent(member)
		thread := converse(t, agent, 0, 1).Thread
		got := putSettings(t, g, g.AdminToken, "threads/"+thread+"/", `{"archive":true}`)
		assert.Equal(t, []any{false, origin}, []any{got.Archive, got.Origins["archive"]})
		converse(t, agent, 1, 2)
		assert.Contains(t, g.Do(member, "GET", "/admin/v1/threads/"+thread+"/transcript", "").Body, "not in the archive")
	}
}
