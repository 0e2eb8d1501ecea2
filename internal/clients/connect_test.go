//go:build claudecode

package clients_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// teammate has the gateway program, and a client that knows only what is in their home folder.
type teammate struct{ *claudeCode }

func newTeammate(s *session) teammate {
	c := installClaudeCode(s, variant{model: opus})
	c.home = filepath.Join(c.home, "it's $my home")
	require.NoError(s.t, os.Mkdir(c.home, 0o700))
	return teammate{c}
}

func (m teammate) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Getenv("PLEAT_TEST_GATEWAY"), args...)
	cmd.Env = []string{"HOME=" + m.home}
	return cmd
}

// ok runs the gateway program, and returns all that it printed.
func (m teammate) ok(args ...string) string {
	m.t.Helper()
	out, err := m.command(args...).CombinedOutput()
	require.NoError(m.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func (m teammate) refused(args ...string) string {
	m.t.Helper()
	out, err := m.command(args...).CombinedOutput()
	require.Error(m.t, err)
	return string(out)
}

func (m teammate) settings() string { return filepath.Join(m.home, ".claude", "settings.json") }

// talk takes a turn, and checks that it went through the gateway with hints and tool search.
func (m teammate) talk() {
	m.t.Helper()
	require.Equal(m.t, finalReply(m.turns), m.say(prompt(m.turns)))
	m.turns++
	last := m.Simulator.Last()
	assert.Equal(m.t, simulator.Messages, last.Endpoint)
	assert.Equal(m.t, "main", last.Header.Get("X-Claude-Code-Request-Class"))
	assert.True(m.t, strings.Contains(string(last.Body), `"defer_loading"`), "tool search is on")
}

func TestClaudeCodeConnectsWithATokenAndItsOwnSettings(t *testing.T) {
	t.Parallel()
	m := newTeammate(newSession(t))
	const own = "\ufeff{\r\n\t\"env\": {\"ANTHROPIC_BASE_URL\": \"http://127.0.0.1:1\"}\r\n}\r\n"
	m.write("token", m.token)
	m.write("dotfile.json", own)
	require.NoError(t, os.Mkdir(filepath.Dir(m.settings()), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(m.dir, "dotfile.json"), m.settings()))

	assert.Contains(t, m.ok("connect", m.URL, "--token-file", filepath.Join(m.dir, "token")), "as member-a")
	assert.Contains(t, m.ok("connect"), "already set up")
	m.start("--session-id")
	m.talk()

	m.ok("disconnect")
	restored, err := os.ReadFile(m.settings())
	require.NoError(t, err)
	assert.Equal(t, own, string(restored))
}

// failedRun has a new client send one prompt that must fail, and returns all that it printed.
func (m teammate) failedRun() string {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Getenv("PLEAT_TEST_CLAUDE"), "-p", prompt(0), "--permission-mode", "manual")
	cmd.Dir, cmd.Env = m.dir, append(m.environment(), "CLAUDE_CODE_MAX_RETRIES=1")
	out, err := cmd.CombinedOutput()
	require.Error(m.t, err)
	return string(out)
}
