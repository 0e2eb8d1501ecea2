package server_test

import (
	"encoding/json"
	"os"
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

func TestManualsExamplesSucceed(t *testing.T) {
	t.Parallel()
	g := start(t)
	thread := converse(t, g.Agent(g.AdminToken), 0, 2).Thread
	examples := regexp.MustCompile(`(?m)^pleat (\w+) "?([^\s"]+)"?(?: '(.*)')?$`).FindAllStringSubmatch(manual(t, "admin-api.md")+manual(t, "reranking.md")+manual(t, "team.md"), -1)
	require.NotEmpty(t, examples)
	for _, e := range examples {
		reply := g.Do(g.AdminToken, e[1], "/admin/v1/"+strings.ReplaceAll(e[2], "$THREAD", thread), e[3])
		assert.Less(t, reply.Status, 300, "%s: %s", e[0], reply.Body)
	}
}
