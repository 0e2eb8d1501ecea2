package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/replay"
	"github.com/pleat-gateway/pleat/internal/transcript/transcripttest"
)

func TestReplayCommand(t *testing.T) {
	t.Parallel()
	s := transcripttest.New("s")
	s.Prompt("Hello.")
	s.Reply("1", transcripttest.Text("Hello."))
	dir := t.TempDir()
	session, priced := filepath.Join(dir, "s.jsonl"), filepath.Join(dir, "prices.json")
	require.NoError(t, os.WriteFile(session, []byte(s.String()+`{"type":`), 0o600))
	require.NoError(t, os.WriteFile(priced, []byte(`{"claude-opus-5-6":{"input":400,"output":2000,"cache_read":20}}`), 0o600))
	run := func(args ...string) (stdout, stderr string, err error) {
		var out, errs strings.Builder
		root := newRoot(func(string) string { return "" })
		root.SetArgs(append([]string{"replay"}, args...))
		root.SetOut(&out)
		root.SetErr(&errs)
		err = root.ExecuteContext(t.Context())
		return out.String(), errs.String(), err
	}
	dollars := func(args ...string) float64 {
		stdout, _, err := run(append(args, "--json", dir)...)
		require.NoError(t, err)
		var report replay.Report
		require.NoError(t, json.Unmarshal([]byte(stdout), &report))
		return report.Modes[0].Dollars
	}

	stdout, stderr, err := run(dir)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)no gateway +\$.*auto +\$.*rolling +\$.*compact +\$.*simulated`, stdout)
	assert.Contains(t, stderr, session+":3: half-written line")
	assert.Contains(t, stderr, "replaying: ")
	assert.InEpsilon(t, 100*dollars(), dollars("--prices", priced), 0.01)

	for want, args := range map[string][]string{
		"name a transcript": nil, "found no .jsonl": {t.TempDir()}, "found no request": {priced},
		"no such file": {session + "x"}, "--prices": {"--prices", session, dir},
	} {
		_, _, err := run(args...)
		assert.ErrorContains(t, err, want)
	}
}
