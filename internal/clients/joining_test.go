//go:build claudecode

package clients_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/browsertest"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
)

// accessLifetime is short enough for a test to outlive, and long enough for a turn on a busy machine.
const accessLifetime = 8 * time.Second

// newTeam returns a gateway whose tenant admits member-b through a provider.
func newTeam(t *testing.T) (*session, *oidctest.Provider) {
	provider := oidctest.Start(t, oidctest.User{Subject: "member-b", Email: "member-b@pleat.example", Groups: []string{"team"}})
	s := newSessionWith(t, func(c *gateway.Config) {
		c.Egress.Allowed = append(c.Egress.Allowed, provider.Host())
		c.SignIn.AccessLifetime, c.SignIn.PollInterval = accessLifetime, time.Second
	})
	s.admin(http.MethodPut, "/sso", fmt.Sprintf(`{"issuer":%q,"client_id":%q,"client_secret":%q,"allowed_groups":["team"]}`,
		provider.URL, oidctest.ClientID, oidctest.ClientSecret))
	return s, provider
}

// connectInABrowser runs `gateway connect`, and approves on the page that it asks the desktop to open.
func (m teammate) connectInABrowser() {
	t, browser := m.t, browsertest.Start(m.t)
	desktop := t.TempDir()
	opened := filepath.Join(desktop, "opened")
	require.NoError(t, os.WriteFile(filepath.Join(desktop, "xdg-open"), []byte("#!/bin/sh\nprintf %s \"$1\" >\"$OPENED\"\n"), 0o700))
	cmd := m.command("connect", m.URL)
	cmd.Env = append(cmd.Env, "PATH="+desktop, "DISPLAY=:0", "OPENED="+opened)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	said := bufio.NewReader(stderr)
	instruction, err := said.ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, instruction, "To sign in")

	var page []byte
	require.Eventually(t, func() bool { page, _ = os.ReadFile(opened); return len(page) > 0 }, time.Minute, 20*time.Millisecond)
	require.Equal(t, http.StatusOK, browser.Open(string(page)))
	assert.Contains(t, instruction, "the code "+browser.Text("#code")+":")
	browser.Follow("#approve")
	browser.Follow("#user-member-b")
	require.Contains(t, browser.Text("body"), "You are signed in")

	rest, _ := io.ReadAll(said) // Wait reports what went wrong
	require.NoError(t, cmd.Wait(), "%s", rest)
	assert.Contains(t, string(rest), "as member-b")
}

func (s *session) awaitExpiry(token string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		return s.Do(token, http.MethodGet, "/admin/v1/me", "").Status == http.StatusUnauthorized
	}, 2*time.Minute, 200*time.Millisecond)
}

func (s *session) assertAudited(operation string) {
	s.t.Helper()
	assert.Contains(s.t, s.Do(s.AdminToken, http.MethodGet, "/admin/v1/audit", "").Body, `"`+operation+`"`)
}

func TestClaudeCodeJoinsThroughTheBrowser(t *testing.T) {
	t.Parallel()
	s, provider := newTeam(t)
	m := newTeammate(s)
	m.connectInABrowser()
	m.start("--session-id")
	m.talk()

	s.awaitExpiry(m.ok("token"))
	m.talk()
	assert.True(t, s.Simulator.Last().Sees(finalReply(0)), "the same conversation")
	assert.Contains(t, m.ok("whoami"), "member-b")

	last := m.ok("token")
	provider.RemoveUser("member-b")
	s.awaitExpiry(last)
	assert.Contains(t, m.refused("token"), "the sign-in has ended")
	assert.Contains(t, m.refused("whoami"), "gateway login "+s.URL)
	s.assertAudited("endSignIn")

	calls := len(s.Simulator.Calls())
	m.stop()
	m.stop = func() {}
	assert.Contains(t, m.failedRun(), "the sign-in has ended")
	assert.Len(t, s.Simulator.Calls(), calls)

	m.ok("disconnect")
	assert.NoFileExists(t, m.settings())
}

func TestClaudeCodeJoinsByInviteAndReplaysAreRefused(t *testing.T) {
	t.Parallel()
	s, _ := newTeam(t)
	m, other := newTeammate(s), newTeammate(s)
	invite := regexp.MustCompile(`pleat_inv_\w+`).FindString(
		s.Do(s.AdminToken, http.MethodPost, "/admin/v1/invites", `{"name":"member-c"}`, "Content-Type", "application/json").Body)
	assert.Contains(t, m.ok("connect", s.URL, "--invite", invite), "as member-c")
	m.start("--session-id")
	m.talk()
	assert.Contains(t, other.refused("connect", s.URL, "--invite", invite), "this invite has been used")
	assert.NoFileExists(t, other.settings())
	s.assertAudited("refuseInviteReplay")

	// The other machine gets a copy of the credentials, which many processes here then renew at once.
	first := m.ok("token")
	require.NoError(t, os.CopyFS(filepath.Join(other.home, "copy"), os.DirFS(filepath.Join(m.home, ".config", "pleat"))))
	s.awaitExpiry(first)
	var helpers sync.WaitGroup
	for range 12 {
		helpers.Go(func() {
			out, err := m.command("whoami").CombinedOutput()
			assert.NoError(t, err, "%s", out)
		})
	}
	helpers.Wait()
	current := m.ok("token")
	assert.Contains(t, other.refused("token", "--config-dir", "~/copy"), "used twice")
	s.assertAudited("refuseRefreshReplay")
	s.awaitExpiry(current)
	assert.Contains(t, m.refused("whoami"), "gateway login")
}

func TestClaudeCodeSignInLimitsGuesses(t *testing.T) {
	t.Parallel()
	const allowed = 10
	s, _ := newTeam(t)
	m, browser := newTeammate(s), browsertest.Start(t)
	for guess := range allowed + 1 {
		browser.Open(s.URL + "/device")
		browser.Type("#user_code", "BBBB-BBBB")
		assert.Equal(t, guess == allowed, browser.Follow("#continue") == http.StatusTooManyRequests, "code %d", guess)
		assert.Equal(t, guess == allowed, strings.Contains(m.refused("login", s.URL, "pleat_inv_wrong"), "too many attempts"), "invite %d", guess)
	}
}
