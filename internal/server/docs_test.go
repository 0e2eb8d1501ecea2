package server_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
)

func manual(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(page)
}

func TestManualListsEveryOperationAndDefault(t *testing.T) {
	t.Parallel()
	page := manual(t, "admin-api.md")
	operations, err := api.Operations()
	require.NoError(t, err)
	for _, op := range operations {
		assert.Contains(t, page, "| `"+op.Method+" "+strings.TrimPrefix(op.Path, "/admin/v1")+"` |")
	}
	encoded, err := json.Marshal(pleat.DefaultSettings())
	require.NoError(t, err)
	var defaults map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(encoded, &defaults))
	for name, value := range defaults {
		assert.Contains(t, page, "| `"+name+"` | `"+strings.Trim(string(value), `"`)+"` |")
	}
}

// Each page's examples run in order, in a real shell with curl, against a gateway of their own.
func TestManualsExamplesSucceed(t *testing.T) {
	t.Parallel()
	const home = "admin-api.md"
	function := regexp.MustCompile(`(?m)^pleat\(\) .*$`).FindString(manual(t, home))
	example := regexp.MustCompile(`(?m)^pleat (GET|PUT|POST|PATCH|DELETE) .*$`)
	require.Regexp(t, example, manual(t, home))
	pages, err := fs.Glob(os.DirFS("../../docs"), "*.md")
	require.NoError(t, err)
	for _, page := range pages {
		examples := example.FindAllString(manual(t, page), -1)
		if len(examples) == 0 {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			g := start(t)
			if !strings.Contains(manual(t, page), `{"name":"member-a"`) {
				g.AddUser("member-a", api.RoleMember)
			}
			thread := converse(t, g.Agent(g.AdminToken), 0, 2).Thread
			for _, line := range examples {
				shell := exec.CommandContext(t.Context(), "sh")
				shell.Stdin, shell.Dir = strings.NewReader(function+"\n"+line+"\n"), t.TempDir()
				shell.Env = []string{"PATH=" + os.Getenv("PATH"), "PLEAT_URL=" + g.URL, "PLEAT_TOKEN=" + g.AdminToken, "THREAD=" + thread}
				output, err := shell.CombinedOutput()
				require.NoError(t, err, "%s\n%s", line, output)
			}
		})
	}
}
