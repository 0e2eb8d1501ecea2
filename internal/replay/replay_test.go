package replay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/transcript"
	tt "github.com/pleat-gateway/pleat/internal/transcript/transcripttest"
)

func sentence(step, line int) string {
	return fmt.Sprintf("the quiet river number %d passes stone %d on its long way down to the sea", step, line)
}

// work adds turns in which each step reads a file of some 3,000 tokens.
func work(s *tt.Session, turns, steps int) *tt.Session {
	for range turns {
		s.Prompt("Carry on.")
		for range steps {
			n := len(s.Lines)
			id := fmt.Sprint("toolu_", n)
			var file strings.Builder
			for line := range 100 {
				file.WriteString(sentence(n, line) + "\n")
			}
			if n%3 == 1 {
				s.Reply(id, tt.Thinking())
			}
			s.Reply(id, tt.Call(id, "Read", "file_path", fmt.Sprintf("/src/part%d.txt", n)))
			s.Result(id, file.String())
		}
		s.Reply(fmt.Sprint("end", len(s.Lines)), tt.Text("Done."))
	}
	return s
}

func save(t testing.TB, contents ...string) []string {
	t.Helper()
	dir := t.TempDir()
	for i, content := range contents {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jsonl")), []byte(content), 0o600))
	}
	return []string{dir}
}

// run replays files that must go through with nothing skipped or refused.
func run(t testing.TB, contents ...string) *Report {
	t.Helper()
	report, err := Run(t.Context(), Config{Paths: save(t, contents...)})
	require.NoError(t, err)
	require.Empty(t, report.Problems)
	for _, m := range report.Modes {
		require.Zero(t, m.Rejected, m.Mode)
	}
	return report
}

func TestFoldingALongSessionCostsLess(t *testing.T) {
	t.Parallel()
	report := run(t, work(tt.New("s"), 3, 35).String())
	direct, auto := report.Modes[0], report.Modes[1]
	assert.Equal(t, 3*36, report.Requests)
	assert.Zero(t, direct.Cuts)
	assert.Greater(t, direct.Tokens.CacheRead, 10*direct.Tokens.CacheWrite5m)
	assert.Less(t, auto.Dollars, direct.Dollars)
	assert.InDelta(t, auto.Dollars/direct.Dollars, auto.Ratio, 0.001)
	assert.Positive(t, auto.MidTurnCuts)
	assert.Positive(t, auto.RethinkDollars)
	assert.Zero(t, auto.Rereads, "no call uses what an earlier one showed")
	price, _ := prices.Default().Of("claude-opus-5-6")
	for _, m := range report.Modes {
		assert.InDelta(t, price.Dollars(m.Tokens), m.Dollars, 0.001, m.Mode)
	}
}

func TestAShortSessionCostsTheSameInEveryModeAsWasRecorded(t *testing.T) {
	t.Parallel()
	s := tt.New("s")
	s.Usage = `{"cache_read_input_tokens":9000,"cache_creation_input_tokens":21000,"cache_creation":{"ephemeral_1h_input_tokens":21000},"output_tokens":700}`
	s.Prompt("Hello.")
	s.Reply("1", tt.Text("Hello."))
	report := run(t, s.String())
	for _, m := range report.Modes {
		assert.InEpsilon(t, 21000, m.Tokens.CacheWrite1h, 0.01)
		assert.InEpsilon(t, report.RecordedDollars, m.Dollars, 0.01)
	}
}

func TestPausesExpireTheCache(t *testing.T) {
	t.Parallel()
	written := func(pause time.Duration) int {
		s := work(tt.New("s"), 1, 2)
		s.At = s.At.Add(pause)
		return run(t, work(s, 1, 2).String()).Modes[0].Tokens.CacheWrite5m
	}
	assert.Equal(t, written(0), written(4*time.Minute))
	assert.Greater(t, written(6*time.Minute), written(0))
}

func TestEditingFoldedTextPaysForOneReread(t *testing.T) {
	t.Parallel()
	auto := func(replaced string) Result {
		s := tt.New("s")
		work(s, 1, 60)
		s.Prompt("Carry on.")
		for _, id := range []string{"e1", "e2"} {
			s.Reply(id, tt.Call(id, "Edit", "old_string", replaced))
			s.Result(id, "Edited.")
		}
		s.Reply("end", tt.Text("Done."))
		report := run(t, s.String())
		require.Zero(t, report.Modes[0].Rereads)
		return report.Modes[1]
	}
	folded, invented := auto(sentence(1, 50)), auto(sentence(0, 50))
	assert.Equal(t, 1, folded.Rereads)
	assert.Zero(t, invented.Rereads)
	assert.Greater(t, folded.Tokens.CacheWrite5m, invented.Tokens.CacheWrite5m+1000)
	assert.InDelta(t, folded.Dollars-invented.Dollars, folded.RereadDollars, 0.002)
}

func TestValuesThatACallUses(t *testing.T) {
	t.Parallel()
	var got []string
	for _, v := range valuesUsed([]transcript.Block{{Type: transcript.ToolUse, Input: []byte(`{
		"command":"git show --no-color 3f9a1c7e internal/user_store.go && cat <<E\nnew_name\nE", "description":"Show some_thing",
		"edits":[{"old_string":"}\n  return parseHeader(x)\n", "new_string":"return somethingElse(x)"}]}`)}}) {
		got = append(got, v.text)
	}
	assert.Equal(t, []string{"3f9a1c7e", "user_store.go", "return parseHeader(x)"}, got)
}

func TestRewindsCompactionsAndModelSwitchesAreAccepted(t *testing.T) {
	t.Parallel()
	s := work(tt.New("s"), 1, 25)
	fork := s.Parent
	work(s, 1, 10)
	s.Parent, s.Model = fork, "claude-sonnet-5-6"
	work(s, 1, 10).Compact("This session is being continued from a previous conversation.")
	assert.Equal(t, 26+11+11+1+6, run(t, work(s, 1, 5).String()).Requests)
}

func TestAResumedSessionIsChargedOnce(t *testing.T) {
	t.Parallel()
	s := work(tt.New("s"), 1, 20)
	first := s.String()
	resumed := work(s, 1, 5).String()
	whole, both := run(t, resumed), run(t, first, resumed, resumed)
	assert.Equal(t, whole.Requests, both.Requests)
	assert.Equal(t, whole.Modes, both.Modes)
}

func TestUnknownModelsAreFlagged(t *testing.T) {
	t.Parallel()
	s := tt.New("s")
	s.Model = "claude-sonnet-9"
	report := run(t, work(s, 1, 1).String())
	assert.Equal(t, []Model{{ID: s.Model, Requests: 2, SimulatedAs: "claude-sonnet-5-6"}}, report.Models)
	assert.Contains(t, report.Table(), `No price is known for "claude-sonnet-9"`)
	assert.Contains(t, report.Table(), `The simulator lacks "claude-sonnet-9"`)
	for id, want := range map[string]string{
		"claude-sonnet-4-20250514": "claude-sonnet-4-5", "claude-3-5-haiku-20241022": "claude-haiku-4-5",
		"us.anthropic.claude-opus-4-6-v1:0": "claude-opus-4-6", "other": simulator.DefaultModels()[0].ID,
	} {
		assert.Equal(t, want, nearestModel(id).ID, id)
	}
}

func TestProgressProblemsAndStopping(t *testing.T) {
	t.Parallel()
	paths := save(t, work(tt.New("s"), 1, 3).String(), strings.Repeat("damaged\n", 2*MaxProblems))
	var shares []float64
	told := 0
	report, err := Run(t.Context(), Config{
		Paths: paths, OnProgress: func(done float64) { shares = append(shares, done) }, OnProblem: func(transcript.Problem) { told++ },
	})
	require.NoError(t, err)
	assert.True(t, slices.IsSorted(shares))
	assert.InDelta(t, 1, shares[len(shares)-1], 1e-6)
	assert.Equal(t, []int{2 * MaxProblems, MaxProblems, MaxProblems}, []int{report.Skipped, len(report.Problems), told})

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err = Run(ctx, Config{Paths: paths, OnProgress: func(float64) { stop() }})
	require.ErrorIs(t, err, context.Canceled)
}

// FuzzTranscript holds the reader to its promise: whatever the file, the API takes each request.
func FuzzTranscript(f *testing.F) {
	s := tt.New("s")
	s.Prompt("go")
	s.Reply("1", tt.Thinking(), tt.Call("a", "Bash", "command", "ls"), `{"type":"server_tool_use","id":"w"}`)
	s.Result("a", "A")
	s.Reply("2", tt.Call("b", "ToolSearch", "query", "\xff"))
	s.Line(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":[{"type":"tool_reference","tool_name":"T"}]},` +
		`{"type":"image","source":{"type":"base64","data":"\ud800"}}]}`)
	s.Reply("3", tt.Text("x"))
	s.Compact("so far")
	s.Line(`"type":"attachment","attachment":{"type":"queued_command","prompt":["also"]}`)
	s.Line(`"type":"progress","data":{"type":"agent_progress","agentId":"sub","message":{"type":"assistant","message":{"content":"X"}}}`)
	s.Reply("4", `{"type":"redacted_thinking","data":"x"}`)
	f.Add(strings.ReplaceAll(s.String(), "12000", "10"))
	f.Fuzz(func(t *testing.T, content string) {
		for _, thread := range transcript.Read(strings.NewReader(content), "t", func(transcript.Problem) {}) {
			outcomes, err := play(t.Context(), newScript(thread, nil), Direct, prices.Default(), func() {})
			require.NoError(t, err)
			for _, o := range outcomes {
				require.Empty(t, o.refusal)
			}
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for _, turns := range []int{1, 10} {
		b.Run(fmt.Sprint(turns*31, " requests"), func(b *testing.B) {
			config := Config{Paths: save(b, work(tt.New("s"), turns, 30).String())}
			for b.Loop() {
				_, err := Run(b.Context(), config)
				require.NoError(b, err)
			}
		})
	}
}
