//go:build claudecode

package clients_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	foldTools = "mcp__plugin_pleat_folds__"
	onceOnly  = "the walrus sleeps in bay Zq81-x7"
)

var (
	foldID   = regexp.MustCompile(`(?m)^(\w+-\d+): turn 0`)
	threadID = regexp.MustCompile(`Thread (\w+),`)
)

// connected starts a client from an empty home folder, through `gateway connect` alone.
func connected(s *session, token, model string) teammate {
	m := newTeammate(s)
	m.model = model
	m.write("token", token)
	assert.Contains(s.t, m.ok("connect", m.URL, "--token-file", filepath.Join(m.dir, "token")), "Installed the plugin")
	m.start("--session-id")
	return m
}

// use types a prompt that the model answers with one call of a fold tool, and returns its result.
func (m teammate) use(typed, tool string, input map[string]string) (text string, failed bool) {
	m.t.Helper()
	m.Simulator.Queue(simulator.Say(simulator.ToolUse("", foldTools+tool, input)), simulator.Say(simulator.Text("Done.")))
	require.Equal(m.t, "Done.", m.say(typed))
	results := m.Simulator.Last().Request.Blocks("tool_result")
	last := results[len(results)-1]
	return simulator.Message{Content: []simulator.Block{last}}.Text(), last.IsError
}

func (m teammate) works(typed, tool string, input map[string]string) string {
	m.t.Helper()
	text, failed := m.use(typed, tool, input)
	require.False(m.t, failed, text)
	return text
}

// change runs a command, and has the model do what its text asks.
func (m teammate) change(command, action, turn string) {
	m.t.Helper()
	m.works(command, "change_folds", map[string]string{"action": action, "turn": turn, "thread": sessionID})
	assert.True(m.t, m.sees(`thread "`+sessionID) || m.sees("thread\n\""+sessionID), "the command names the session")
}

func (m teammate) sees(text string) bool { return m.Simulator.Last().Sees(text) }

// bury prints a value once and folds it away. It returns the ids of its thread and its fold.
func (m teammate) bury() (thread, fold string) {
	t := m.t
	t.Helper()
	m.write("once.log", fileText("before")+onceOnly+"\n"+fileText("after"))
	m.Simulator.Queue(simulator.Say(simulator.ToolUse("", "Bash", `{"command":"cat once.log; rm once.log"}`)), simulator.Say(simulator.Text("Printed.")))
	require.Equal(t, "Printed.", m.say("Print it."))
	require.True(t, m.sees(onceOnly))
	m.talk()
	m.change("/pleat:fold", "fold", "")
	require.False(t, m.sees(onceOnly))
	status := m.works("/pleat:fold-status", "list_folds", map[string]string{"thread": sessionID})
	require.Regexp(t, foldID, status)
	return threadID.FindStringSubmatch(status)[1], foldID.FindStringSubmatch(status)[1]
}

func TestClaudeCodeGetsFoldedDetailBack(t *testing.T) {
	t.Parallel()
	for _, model := range []string{opus, haiku} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			s := newSession(t)
			m := connected(s, s.token, model)
			_, fold := m.bury()
			assert.True(t, m.sees("unfold_section returns"), "the digest names the tools")
			assert.True(t, m.sees("pleat:folds"), "the skill is on offer")
			assert.Contains(t, m.works("Go on.", "unfold_section", map[string]string{"fold_id": fold}), fileText("before")+onceOnly+"\n")
			assert.True(t, m.Simulator.Last().Extends, "an unfold leaves the cache intact")
			assert.Contains(t, m.works("And on.", "search_history", map[string]string{"query": "walrus"}), onceOnly)

			m.stop()
			m.stop = func() {}
			m.ok("disconnect")
			assert.NoDirExists(t, filepath.Join(m.home, ".claude", "skills"))
			assert.NoFileExists(t, m.settings())
		})
	}
}

func TestClaudeCodeRecallsAndUnfoldsAfterCompact(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	m := connected(s, s.token, opus)
	_, fold := m.bury()
	m.say("/compact")
	m.talk()
	require.False(t, m.sees(onceOnly))
	m.say("Where does the walrus sleep?")
	assert.True(t, m.sees(onceOnly))
	assert.Contains(t, m.works("Go on.", "unfold_section", map[string]string{"fold_id": fold}), onceOnly)
}

func TestClaudeCodeHandsAThreadToATeammateAndNobodyElse(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	thread, fold := connected(s, s.token, opus).bury()
	b := connected(s, s.AddUser("member-b", api.RoleMember).Token, opus)
	assertHidden := func() {
		text, _ := b.use("Go on.", "unfold_section", map[string]string{"fold_id": fold})
		assert.Contains(t, text, "not found")
		text, _ = b.use("Go on.", "search_history", map[string]string{"query": "walrus", "thread": thread})
		assert.Contains(t, text, "not found")
	}
	assertHidden()

	share := "/admin/v1/threads/" + thread + "/shares/teammates/member-b"
	require.Equal(t, http.StatusOK, s.Do(s.token, http.MethodPut, share, "").Status)
	b.say("Take over from " + pleat.Marker(thread[:8]))
	assert.True(t, b.sees(finalReply(0)))
	assert.Contains(t, b.works("Go on.", "search_history", map[string]string{"query": "walrus"}), onceOnly)
	assert.Contains(t, b.works("Go on.", "unfold_section", map[string]string{"fold_id": fold}), onceOnly)

	require.Equal(t, http.StatusOK, s.Do(s.token, http.MethodDelete, share, "").Status)
	assertHidden()
}

func TestClaudeCodeRunsEachCommand(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	m := connected(s, s.token, opus)
	_, fold := m.bury()
	whole := func() bool { return m.sees(fileText("before") + onceOnly) }

	for tool, input := range map[string]map[string]string{
		"change_folds":  {"action": "reset", "thread": sessionID},
		"write_summary": {"fold_id": fold, "summary": "Planted."},
	} {
		text, failed := m.use("Go on.", tool, input)
		assert.True(t, failed && strings.Contains(text, "permission"), "outside a command, a change needs the user's consent: %s", text)
	}
	assert.False(t, whole())

	m.change("/pleat:pin "+fold, "pin", fold)
	assert.True(t, whole())
	m.change("/pleat:pin release 0", "release", "0")
	assert.False(t, whole())

	m.works("/pleat:unfold "+fold, "unfold_section", map[string]string{"fold_id": fold})
	assert.True(t, m.sees("back into view: "+fold))
	m.talk()
	assert.True(t, whole())
	m.works("/pleat:fold "+fold, "fold_section", map[string]string{"fold_id": fold, "now": "true"})
	assert.False(t, whole())

	m.change("/pleat:fold-reset", "reset", "")
	assert.True(t, whole())
	text, _ := m.use("Go on.", "change_folds", map[string]string{"action": "fold", "thread": sessionID})
	assert.Contains(t, text, "permission", "a command's consent ends with its turn")
}

func TestClaudeCodeLoadsThePluginFromTheRepositoryAndTakesWholePages(t *testing.T) {
	t.Parallel()
	m := newTeammate(newSession(t))
	m.write("token", m.token)
	m.ok("connect", m.URL, "--token-file", filepath.Join(m.dir, "token"))
	require.NoError(t, os.RemoveAll(filepath.Join(m.home, ".claude", "skills")))
	source, err := filepath.Abs("plugin") // The script runs the tests from the repository's root.
	require.NoError(t, err)
	m.access = []string{"CLAUDE_CODE_PLUGIN_DIRS=" + source, "PATH=/usr/bin:/bin:" + filepath.Dir(os.Getenv("PLEAT_TEST_GATEWAY"))}
	m.start("--session-id")
	status := m.works("/pleat:fold-status", "list_folds", map[string]string{"thread": sessionID})
	require.Contains(t, status, "Folds: 0")

	m.write("large.log", strings.Repeat(fileText("large"), 4))
	cat := simulator.Say(simulator.ToolUse("", "Bash", `{"command":"cat large.log"}`))
	m.Simulator.Queue(cat, cat, simulator.Say(simulator.Text("Printed.")))
	m.say("Print it twice.")
	page := m.works("Go on.", "unfold_section", map[string]string{"fold_id": threadID.FindStringSubmatch(status)[1][:6] + "-t1"})
	assert.Contains(t, page[:100], "Page 1 of 2")
	assert.Greater(t, len(page), 39_000)
}

func TestClaudeCodeRenewsThePluginsToken(t *testing.T) {
	t.Parallel()
	s, _ := newTeam(t)
	m := newTeammate(s)
	m.ok("connect", s.URL, "--invite", regexp.MustCompile(`pleat_inv_\w+`).FindString(
		s.Do(s.AdminToken, http.MethodPost, "/admin/v1/invites", `{"name":"member-c"}`, "Content-Type", "application/json").Body))
	m.start("--session-id")
	m.talk()
	assert.Regexp(t, threadID, m.works("Go on.", "list_folds", map[string]string{}))
	s.awaitExpiry(m.ok("token"))
	assert.Regexp(t, threadID, m.works("Go on.", "list_folds", map[string]string{}))
}
