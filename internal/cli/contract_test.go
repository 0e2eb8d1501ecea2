package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

// anyReply satisfies every command.
const anyReply = `{"end":true,"name":"member-a","ok":true}` + "\n"

// shell runs commands against one gateway.
type shell struct {
	t     *testing.T
	env   variables
	stdin string
}

func (s shell) run(args ...string) (stdout, stderr string, err error) {
	root := &cobra.Command{
		Use: "gateway", SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return Environment(s.env.get).ApplyTo(cmd.Flags()) },
	}
	AddCommands(root, s.env.get)
	var out, remarks bytes.Buffer
	root.SetArgs(args)
	root.SetIn(strings.NewReader(s.stdin))
	root.SetOut(&out)
	root.SetErr(&remarks)
	err = root.ExecuteContext(s.t.Context())
	return out.String(), remarks.String(), err
}

// ok runs a line that must succeed, and returns its output.
func (s shell) ok(line string) string {
	s.t.Helper()
	out, _, err := s.run(strings.Fields(line)...)
	require.NoError(s.t, err, line)
	return out
}

// refused runs a line that must fail, and returns the message.
func (s shell) refused(line string) string {
	s.t.Helper()
	_, _, err := s.run(strings.Fields(line)...)
	require.Error(s.t, err, line)
	return err.Error()
}

func mock(t *testing.T, handler http.HandlerFunc) shell {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return shell{t: t, env: variables{"GATEWAY_URL": server.URL, "GATEWAY_TOKEN": "token"}}
}

// leaves returns every command that is no group, by the words that run it.
func leaves(prefix string, commands []command) map[string]command {
	all := map[string]command{}
	for _, d := range commands {
		path := prefix + strings.Fields(d.use)[0]
		if len(d.children) == 0 {
			all[path] = d
		}
		for path, child := range leaves(path+" ", d.children) {
			all[path] = child
		}
	}
	return all
}

// sampleLines returns lines that run a command with made-up arguments: with and without the optional
// ones, as CSV, and with each flag that chooses whose data it is about.
func sampleLines(path string, d command) []string {
	samples := map[string]string{"SETTING=VALUE": "mode=off", "LIMIT=VALUE": "models=a", "PERIOD=DAYS": "idle_days=7"}
	bare := path
	for _, name := range strings.Fields(d.use)[1:] {
		sample, ok := samples[strings.Trim(name, "[].")]
		if !ok {
			sample = "1"
		}
		path += " " + sample
	}
	if bare == "users update" {
		path += " --role admin"
	}
	if d.confirm != "" {
		path += " --yes"
	}
	lines := []string{path}
	if strings.Contains(d.use, "[") && d.confirm == "" {
		lines = append(lines, bare)
	}
	if d.columns != "" {
		lines = append(lines, path+" --csv")
	}
	for _, o := range d.flags {
		if slices.Contains([]string{"user", "thread", "new-users"}, o.name) {
			lines = append(lines, path+" --"+o.name+"=1")
		}
	}
	return lines
}

func TestEveryOperationHasACommand(t *testing.T) {
	t.Parallel()
	operations, err := api.Operations()
	require.NoError(t, err)
	var called sync.Map
	mux := http.NewServeMux()
	for _, op := range operations {
		mux.HandleFunc(op.Method+" "+op.Path, func(w http.ResponseWriter, _ *http.Request) {
			if called.Store(op.ID, true); !strings.HasSuffix(op.Path, ".csv") {
				fmt.Fprint(w, anyReply)
			}
		})
	}
	s := mock(t, mux.ServeHTTP)
	s.stdin = "sk-test"
	for path, d := range leaves("", topics()) {
		for _, line := range sampleLines(path, d) {
			s.ok(line)
		}
	}
	for _, op := range operations {
		_, ok := called.Load(op.ID)
		assert.True(t, ok, "no command calls %s (%s %s)", op.ID, op.Method, op.Path)
	}
}

func TestWhatDeletesAsksFirst(t *testing.T) {
	t.Parallel()
	// A pin or a share is set again as easily as it is released.
	harmless := []string{"threads release", "shares remove", "shares remove-team"}
	for path, d := range leaves("", topics()) {
		s := mock(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Empty(t, d.confirm, "%s did not wait for an answer", path)
			assert.True(t, r.Method != http.MethodDelete || slices.Contains(harmless, path), "%s deletes without asking", path)
			fmt.Fprint(w, anyReply)
		})
		s.stdin = "yes\n"
		if line := strings.TrimSuffix(sampleLines(path, d)[0], " --yes"); d.confirm == "" {
			s.ok(line)
		} else {
			assert.Contains(t, s.refused(line), "add --yes")
		}
	}
}

func TestAGroupAloneOnlyReads(t *testing.T) {
	t.Parallel()
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method, r.URL.Path)
		fmt.Fprint(w, `{"name":"member-a"}`)
	})
	for _, topic := range topics() {
		if len(topic.children) > 0 {
			s.ok(topic.use)
		}
	}
}

func TestColumnsAreInTheContractAndCommandsInTheManual(t *testing.T) {
	t.Parallel()
	models, err := os.ReadFile("../../api/models.gen.go")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	for path, d := range leaves("", topics()) {
		assert.True(t, bytes.Contains(manual, []byte("`"+path)), "docs/cli.md lacks `%s`", path)
		// The contract leaves a note's fields open.
		for _, name := range strings.Fields(strings.NewReplacer("note.action", "note", ".", " ").Replace(d.columns)) {
			assert.True(t, bytes.Contains(models, []byte(`json:"`+name+`"`)) || bytes.Contains(models, []byte(`json:"`+name+`,`)), "%s: %s", path, name)
		}
	}
}
