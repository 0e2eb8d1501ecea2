package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// team starts a gateway, and returns shells of its admin and of member-a.
func team(t *testing.T) (g *gatewaytest.Gateway, admin, member shell) {
	t.Helper()
	g = gatewaytest.Start(t, gatewaytest.Options{})
	admin = shell{t: t, env: variables{"GATEWAY_URL": g.URL, "GATEWAY_DATA_DIR": g.Config.DataDir}}
	admin.ok("users add Member-A --role MEMBER")
	return g, admin, admin.as(admin.ok("tokens create member-a --label laptop --expires-in 30d"))
}

func (s shell) as(token string) shell {
	return shell{t: s.t, env: variables{"GATEWAY_URL": s.env["GATEWAY_URL"], "GATEWAY_TOKEN": token}}
}

// talk holds a conversation of two turns, and returns its thread's id.
func talk(t *testing.T, g *gatewaytest.Gateway, s shell) string {
	t.Helper()
	client := g.Agent(strings.TrimSpace(s.env["GATEWAY_TOKEN"]))
	for _, prompt := range []string{"first", "second"} {
		client.Prompt(prompt)
		_, err := client.Run(t.Context(), nil)
		require.NoError(t, err)
	}
	var page api.ThreadPage
	require.NoError(t, json.Unmarshal([]byte(s.ok("threads --json")), &page))
	require.Len(t, page.Threads, 1)
	return page.Threads[0].ID
}

func TestUsersAndTokens(t *testing.T) {
	t.Parallel()
	_, admin, member := team(t)
	assert.Regexp(t, `^NAME +ROLE .*\nadmin +admin .*\nmember-a +member +person +team .*\n$`, admin.ok("users"))
	assert.Regexp(t, `(?m)^name +member-a$`, member.ok("whoami"))
	assert.Regexp(t, `laptop +admin `, member.ok("tokens"))
	assert.Contains(t, member.refused("users"), "admin")
	assert.Regexp(t, `^member-a\tmember\n:4\n`, admin.ok("__complete tokens list M"))

	assert.Regexp(t, `role +admin`, admin.ok("users update member-a --role admin"))
	assert.Regexp(t, `disabled +true`, admin.ok("users disable member-a"))
	assert.Regexp(t, `disabled +false`, admin.ok("users enable member-a"))
	assert.Regexp(t, `^AT .*\n.* admin +updateUser .*disabled=false `, admin.ok("audit --user member-a --since 1d"))
	assert.Contains(t, admin.ok("export"), `"member-a"`)
	admin.ok("users delete member-a --yes")
	assert.NotContains(t, admin.ok("users"), "member-a")

	other := admin.as(admin.ok("tenants add second --admin lead"))
	assert.Regexp(t, `tenant +second`, other.ok("whoami"))
	assert.Regexp(t, `\nsecond +1 `, admin.ok("tenants"))
}

func TestKeys(t *testing.T) {
	t.Parallel()
	_, admin, member := team(t)
	member.stdin = "sk-test-personal-key\n"
	member.ok("keys set")
	assert.Regexp(t, `key +own`, member.ok("users show"))
	member.ok("keys unset -y")
	assert.Regexp(t, `key +team`, member.ok("users show"))

	file := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffsk-test-second-key-of-pool-7788\r\n"), 0o600))
	admin.ok("keys add --label spare --key-file " + file)
	assert.Regexp(t, `spare +7788`, admin.ok("keys"))
	admin.ok("keys remove spare --yes")
	assert.NotContains(t, admin.ok("keys"), "spare")
	admin.ok("keys fallback on")
	assert.Regexp(t, `allowed +true`, member.ok("keys fallback"))
}

func TestThreadsAndSettings(t *testing.T) {
	t.Parallel()
	g, admin, member := team(t)
	id := talk(t, g, member)
	assert.Regexp(t, `\n`+id+` +member-a `, admin.ok("threads --user member-a"))
	assert.Contains(t, admin.ok("__complete threads show "+id[:2]), id+"\tmember-a\n")
	assert.Regexp(t, `^0\t\w+\n:4`, admin.ok("__complete threads pin "+id+" 0"))
	assert.Regexp(t, `(?s)pending:.*\bpin\b.*\nTURN +STATE`, member.ok("threads pin "+id+" 0"))

	admin.ok("settings set keep=7")
	member.ok("settings set --user member-a budget=9000")
	out := member.ok("settings set --thread " + id + " mode=Observe")
	for _, line := range []string{`keep +7 +tenant`, `budget +9000 +user`, `mode +observe +thread`, `mid_turn +true +default`} {
		assert.Regexp(t, line, out)
	}
	assert.Regexp(t, `^mode=observe\nmode=off\n:4`, admin.ok("__complete settings set keep=1 mode=o"))

	member.ok("threads delete --yes " + id)
	assert.Empty(t, member.ok("threads"))
}

func TestUsageAndLimits(t *testing.T) {
	t.Parallel()
	g, admin, member := team(t)
	assert.Regexp(t, `daily_dollars +\$20.00 `, admin.ok("limits set --user member-a daily_dollars=$20 models=claude-*,other"))
	admin.ok("limits set monthly_dollars=500")
	admin.ok("limits set --new-users requests_per_minute=60")
	assert.Regexp(t, `\nmember-a +ok +\$20.00 +- +- +claude-\*, other\n`, admin.ok("limits list"))
	id := talk(t, g, member)

	var page api.CallPage
	require.Eventually(t, func() bool {
		out, _, err := member.run("calls", "--thread", id[:6], "--json")
		return err == nil && json.Unmarshal([]byte(out), &page) == nil && len(page.Calls) >= 2
	}, time.Minute, 20*time.Millisecond)
	assert.Regexp(t, `note.thread +`+id, admin.ok("calls "+page.Calls[0].RequestID))
	assert.Regexp(t, `^USER +CALLS .* SAVED\nmember-a +[1-9].*\$0\.\d+ .*\ntotal +[1-9]`, admin.ok("stats --by user"))
	assert.Regexp(t, `\n`+id+` +member-a `, admin.ok("stats --by thread --user member-a"))
	assert.Contains(t, admin.ok("stats --by user --csv"), "\nmember-a,")

	own := member.ok("status")
	assert.Regexp(t, `(?s)^member-a, member of tenant default. Mode: auto .*\nthis month +[1-9].*\ndaily_dollars +\$20.00 +\$0`, own)
	assert.NotContains(t, own, "$500")
	assert.Regexp(t, `(?s)The tenant's limits:.*monthly_dollars +\$500.00`, admin.ok("status"))
	assert.Regexp(t, `(?s)^group,calls,.*\ntoday,.*\ntenant_limits,.*monthly_dollars`, admin.ok("status --csv"))

	assert.Regexp(t, `models +none`, admin.ok("limits set --user member-a models=None"))
	admin.ok("limits lift --user member-a --yes")
	assert.Empty(t, admin.ok("limits list"))
	assert.Regexp(t, `requests_per_minute +60 `, admin.ok("limits --new-users"))
}
