package pleat_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/pleat-gateway/pleat"

func goList(t *testing.T, field string, packages ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", `{{join .` + field + ` "\n"}}`}, packages...)...).Output()
	require.NoError(t, err)
	require.NotEmpty(t, out)
	return strings.Fields(string(out))
}

func TestLibraryNeedsNoServerOrDatabase(t *testing.T) {
	t.Parallel()
	for _, dependency := range goList(t, "Deps", ".") {
		for _, forbidden := range []string{"github.com/gin-gonic/", "github.com/jackc/", module + "/internal/store", module + "/internal/simulator"} {
			assert.False(t, strings.HasPrefix(dependency, forbidden), "a program that embeds the library must not need %s", dependency)
		}
	}
}

func TestCoreDoesNoIO(t *testing.T) {
	t.Parallel()
	for _, imported := range goList(t, "Imports", "./internal/rewrite", "./internal/digest") {
		top, _, _ := strings.Cut(imported, "/")
		assert.NotContains(t, []string{"os", "io", "net", "syscall", "context", "log", "database", "crypto"}, top,
			"the core's output must depend on its arguments alone, but it imports %s", imported)
		assert.NotContains(t, imported, "math/rand")
	}
}
