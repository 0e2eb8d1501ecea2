package rewrite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// TestStoredEditsRenderTheSame holds every release to the bytes that an earlier one sent. Each
// folder in testdata/released has a request, the log that a release stored for it, and what went
// upstream. If this fails, running conversations would lose their cache and thinking on an upgrade:
// mend the code, never the files. A new kind of edit gets a new folder.
func TestStoredEditsRenderTheSame(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/released/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(folder, name))
			require.NoError(t, err)
			return data
		}
		log := &rewrite.Log{}
		for line := range strings.Lines(string(read("log.jsonl"))) {
			var record rewrite.Record
			require.NoError(t, json.Unmarshal([]byte(line), &record, json.RejectUnknownMembers(true)))
			log = log.With(record)
		}
		request, err := messages.Parse(read("request.json"), messages.Shape{})
		require.NoError(t, err)
		decision := rewrite.Decide(rewrite.Read(request), log, rewrite.Situation{Settings: rewrite.DefaultSettings(), Frozen: true})
		require.True(t, decision.Rewrites(), folder)
		require.Equal(t, string(read("sent.json")), string(decision.AppendBody(nil)), folder)
	}
}
