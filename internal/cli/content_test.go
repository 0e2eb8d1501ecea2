package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

func TestOnlyOwnerAndReadersSeeContent(t *testing.T) {
	t.Parallel()
	g, admin, member := team(t)
	const session = "3f2b8c1e-0000-4000-8000-00000000000a"
	var history []string
	say := func(body string, header ...string) {
		reply := g.Do(strings.TrimSpace(member.env["GATEWAY_TOKEN"]), "POST", "/v1/messages", `{"model":"claude-sonnet-4-5","max_tokens":100,`+
			`"tools":[{"name":"Bash","input_schema":{"type":"object"}}],"messages":[`+body+`]}`,
			append(header, "Anthropic-Version", "2023-06-01", "X-Claude-Code-Session-Id", session)...)
		require.Equal(t, 200, reply.Status, reply.Body)
	}
	for turn := range 5 {
		history = append(history, fmt.Sprintf(`{"role":"user","content":"find   port %[1]d"},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"cat conf"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":"zebra%[1]d listens\u0007\n%[2]s"}]},`+
			`{"role":"assistant","content":"Found."}`, turn, strings.Repeat(`filler line\n`, 300)))
	}
	body := strings.Join(history, ",") + `,{"role":"user","content":"thanks"}`
	say(body)
	say(`{"role":"user","content":"look around"}`, "X-Claude-Code-Agent-Id", "a1")

	require.Eventually(t, func() bool {
		out, _, err := member.run("threads")
		return err == nil && strings.Contains(out, "find port 0")
	}, time.Minute, 20*time.Millisecond, "a long history is archived in the background")
	list := member.ok("threads --since 1h --model SONNET --source 3F2B")
	row := regexp.MustCompile(`^ID .*\n(\w{20}) .*\{ee:continue:(\w{8})\} +find port 0\n$`).FindStringSubmatch(list)
	require.NotNil(t, row, list)
	id, short := row[1], row[2]
	assert.Regexp(t, id+` +\{ee:\S+ +look around`, member.ok("threads --subagents"))
	for _, filter := range []string{"--model opus", "--source %", "--since 2999-01-01"} {
		assert.Empty(t, member.ok("threads "+filter), filter)
	}
	assert.NotRegexp(t, `find port|ee:continue`, admin.ok("threads --json"))

	admin.ok("threads fold " + strings.ToUpper(short))
	assert.Contains(t, admin.ok("audit --limit 1"), "threads/"+id+"/fold")
	say(body)
	fold := regexp.MustCompile(`\n(\S+) +0 +folded`).FindStringSubmatch(member.ok("folds " + short))
	require.NotNil(t, fold)
	assert.Contains(t, member.ok("unfold "+fold[1]), "zebra0 listens\\u0007\nfiller line\n")
	assert.Contains(t, member.ok("unfold t1 --thread "+short), "zebra1")
	assert.Contains(t, member.refused("unfold "+short+"-t99"), "no such fold or turn")
	assert.Regexp(t, `(?s)^`+fold[1]+` .*zebra0 listens`, member.ok("peek "+short+" zebra0"))
	sent := member.ok("threads sent " + short)
	assert.True(t, json.Valid([]byte(sent)))
	assert.Contains(t, sent, "thanks")
	assert.Less(t, len(sent), len(body))

	folder := filepath.Join(t.TempDir(), "new")
	write := "transcript " + short + " --out " + folder
	for _, line := range []string{"folds " + id, "unfold " + fold[1], "peek " + id + " zebra0", "threads sent " + id, write} {
		assert.Contains(t, admin.refused(line), "no such thread", line)
	}
	assert.NoDirExists(t, folder)
	assert.Equal(t, filepath.Join(folder, "index.md")+"\n", member.ok(write))
	page, err := os.ReadFile(filepath.Join(folder, "turn-0002.md"))
	require.NoError(t, err)
	assert.Contains(t, string(page), "zebra2 listens\a\n")
	subagents, err := filepath.Glob(filepath.Join(folder, "subagent-*.md"))
	require.NoError(t, err)
	assert.Len(t, subagents, 1)
	assert.Contains(t, member.refused(write), "--force")
	member.ok(write + " --force")
	assert.Contains(t, member.refused(write+" --format pdf"), "markdown, xml or jsonl")

	member.ok("shares add " + short + " admin")
	assert.Contains(t, admin.ok("peek "+short+" zebra0"), "zebra0 listens")
	assert.Contains(t, admin.ok("unfold "+fold[1]), "zebra0 listens")
	assert.NotContains(t, admin.ok(write+" --json"), "look around", "subagents are the owner's")
	assert.Contains(t, admin.refused("threads sent "+short), "only a thread's owner")
	member.ok("shares remove " + short + " admin")
	assert.Contains(t, admin.refused("peek "+short+" zebra0"), "no such thread")
}

func TestATranscriptStaysInItsFolder(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	folder, outside := filepath.Join(parent, "in"), filepath.Join(parent, "outside")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.Symlink(outside, filepath.Join(folder, "link")))
	for _, name := range []string{"../outside", outside, "", "link"} {
		s := mock(t, func(w http.ResponseWriter, _ *http.Request) {
			assert.NoError(t, json.NewEncoder(w).Encode(api.Transcript{Files: []api.TranscriptFile{{Name: name, Text: "x"}}}))
		})
		_, _, err := s.run("transcript", "7c01", "--force", "--out", folder)
		assert.Equal(t, name == "link", err == nil, "%s: %v", name, err)
		assert.NoFileExists(t, outside)
	}
}

func TestAListEndsUnlessAllIsAsked(t *testing.T) {
	t.Parallel()
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		page := api.ThreadPage{Threads: make([]api.Thread, defaultRows)}
		if r.FormValue("cursor") == "" {
			page.NextCursor = "second"
		}
		assert.NoError(t, json.NewEncoder(w).Encode(page))
	})
	for line, pages := range map[string]int{"threads": 1, "threads --all": 2, "threads --csv": 2} {
		out, said, err := s.run(strings.Fields(line)...)
		require.NoError(t, err)
		assert.Equal(t, 1+pages*defaultRows, strings.Count(out, "\n"), line)
		assert.Equal(t, pages == 1, strings.Contains(said, "--all"), line)
	}
}

func TestAMembersLimitsAndMistypedFilters(t *testing.T) {
	t.Parallel()
	g, admin, member := team(t)
	admin.ok("limits set --user member-a daily_dollars=20")
	assert.Regexp(t, `daily_dollars +\$20.00`, member.ok("limits"))
	for query, want := range map[string]string{"usage?usr=x": "usr: unknown parameter; the parameters are ", "me?x": "takes none", "usage?user=a;b": "not valid"} {
		reply := g.Do(g.AdminToken, "GET", "/admin/v1/"+query, "")
		assert.Equal(t, 400, reply.Status, query)
		assert.Contains(t, reply.Body, want)
	}
}
