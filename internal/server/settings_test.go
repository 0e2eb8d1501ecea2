package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const foldEagerly = `{"mode":"rolling","keep":1,"budget":0}`

func putSettings(t *testing.T, g *gatewaytest.Gateway, token, layer, body string) api.Settings {
	t.Helper()
	return decode[api.Settings](t, g.Do(token, "PUT", "/admin/v1/"+layer+"settings", body), 200)
}

func TestSettingsShowTheirOrigin(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	thread := "threads/" + converse(t, g.Agent(member), 0, 1).Thread + "/"
	putSettings(t, g, g.AdminToken, "", `{"keep":4,"budget":40,"turn_cap":400}`)
	putSettings(t, g, member, "users/Member-A/", `{"budget":50,"turn_cap":500}`)
	got := putSettings(t, g, member, thread, `{"turn_cap":600}`)
	assert.Equal(t, []int{4, 50, 600}, []int{got.Keep, got.Budget, got.TurnCap})
	assert.Equal(t, map[string]api.SettingOrigin{
		"keep": "tenant", "budget": "user", "turn_cap": "thread",
		"mode": "default", "compact_at": "default", "client_compact_at": "default", "keep_turns": "default", "mid_turn": "default",
		"archive": "default", "librarian": "default", "librarian_model": "default",
		"unfold_score": "default", "unfold_max": "default", "unfold_share": "default", "unfold_tokens": "default",
	}, got.Origins)
	assert.Equal(t, []string{"turn_cap"}, got.Overridden)

	refused(t, g.Do(member, "PUT", "/admin/v1/"+thread+"settings", `{"budget":1,"keep":-1}`), 422, "keep:")
	refused(t, g.Do(member, "PUT", "/admin/v1/users/member-a/settings", `{"paused":false}`), 422, "paused:")
	assert.Equal(t, got, decode[api.Settings](t, g.Do(g.AdminToken, "GET", "/admin/v1/"+thread+"settings", ""), 200))
	assert.Equal(t, 500, putSettings(t, g, member, thread, `{"turn_cap":null}`).TurnCap)
	assert.Equal(t, 40, putSettings(t, g, g.AdminToken, "users/admin/", "").Budget, "another user keeps the tenant's")
}

func TestEachLayerSteersOnlyItsOwnThreads(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	putSettings(t, g, g.AdminToken, "", `{"mode":"off"}`)
	chosen, sibling := g.Agent(member), g.Agent(member)
	thread := converse(t, chosen, 0, 1).Thread
	putSettings(t, g, member, "threads/"+thread+"/", foldEagerly)
	assert.Positive(t, converse(t, chosen, 1, 5).Folded)
	assert.Zero(t, converse(t, sibling, 10, 15).Folded)

	putSettings(t, g, member, "users/member-a/", foldEagerly)
	assert.Positive(t, converse(t, sibling, 15, 16).Folded)
	assert.Zero(t, converse(t, g.Agent(g.AdminToken), 0, 5).Folded)

	require.Equal(t, 204, g.Do(member, "DELETE", "/admin/v1/threads/"+thread, "").Status)
	require.Equal(t, thread, converse(t, chosen, 5, 6).Thread)
	assert.Empty(t, decode[api.Settings](t, g.Do(member, "GET", "/admin/v1/threads/"+thread+"/settings", ""), 200).Overridden,
		"a deleted thread comes back without its settings")
	assert.Empty(t, g.Simulator.Rejections())
}

func TestPauseWinsOverEveryLayer(t *testing.T) {
	t.Parallel()
	g := start(t)
	a := g.Agent(g.AdminToken)
	thread := "threads/" + converse(t, a, 0, 1).Thread + "/"
	putSettings(t, g, g.AdminToken, "users/admin/", foldEagerly)
	putSettings(t, g, g.AdminToken, thread, foldEagerly)
	before := converse(t, a, 1, 5).Folded
	require.Positive(t, before)

	putSettings(t, g, g.AdminToken, "", `{"paused":true}`)
	assert.Equal(t, before, converse(t, a, 5, 8).Folded, "existing folds hold, and none is added")
	assert.Zero(t, converse(t, g.Agent(g.AdminToken), 10, 15).Folded)
	for _, layer := range []string{"", "users/admin/", thread} {
		reply := g.Do(g.AdminToken, "GET", "/admin/v1/"+layer+"settings", "")
		got := decode[api.Settings](t, reply, 200)
		assert.Equal(t, []any{true, api.ModeOff, api.SettingOriginPaused}, []any{got.Paused, got.Mode, got.Origins["mode"]}, layer)
		putSettings(t, g, g.AdminToken, layer, reply.Body)
	}

	assert.Equal(t, api.ModeAuto, putSettings(t, g, g.AdminToken, "", `{"paused":false}`).Mode, "sending a reply back stored no mode")
	assert.Greater(t, converse(t, a, 8, 9).Folded, before)
}

func TestThreadSettingsAreBoundedPerUser(t *testing.T) {
	t.Parallel()
	g := start(t)
	newThread := func(n int) string {
		return "threads/" + noteOf(t, say(g, g.AdminToken, "X-Thread-Id", fmt.Sprint("thread-", n))).Thread + "/"
	}
	first := newThread(0)
	putSettings(t, g, g.AdminToken, first, `{"keep":1}`)
	for n := 1; n < tenants.MaxThreadSettings; n++ {
		putSettings(t, g, g.AdminToken, newThread(n), `{"keep":1}`)
	}
	extra := newThread(-1)
	refused(t, g.Do(g.AdminToken, "PUT", "/admin/v1/"+extra+"settings", `{"keep":1}`), 422, "which is the limit")
	assert.Equal(t, 2, putSettings(t, g, g.AdminToken, first, `{"keep":2}`).Keep)
	putSettings(t, g, g.AdminToken, first, `{"keep":null}`)
	assert.Equal(t, 1, putSettings(t, g, g.AdminToken, extra, `{"keep":1}`).Keep)
}
