//go:build unix

package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

const (
	// patience bounds a wait for something that must happen; it measures nothing.
	patience = 2 * time.Minute
	tick     = 50 * time.Millisecond

	secret  = "a-made-up-secret-for-tests-of-faults-only"
	teamKey = "sk-test-team-key"
)

// binary is the gateway, which TestMain builds before any test runs.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pleat-faults-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "gateway")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/gateway").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the gateway: %v\n%s", err, out))
	}
	storetest.Main(m)
}

func work() agent.Work { return agent.Work{Seed: 1, ResultBytes: 1000} }

// site is a database and an upstream, which replicas share.
type site struct {
	t                  *testing.T
	database, upstream string
	sim                *simulator.Simulator
	// client keeps no connection, so that none outlives its request.
	client *http.Client
}

func newSite(t *testing.T, database string) *site {
	t.Helper()
	// go test does not know what the binary is built from, but reruns a test when a folder that it listed changes.
	for _, source := range []string{"../../cmd", "../../internal"} {
		require.NoError(t, filepath.WalkDir(source, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	sim := simulator.New(simulator.Config{Script: work().Script})
	// Replies depend on how many calls came before, and each replica looks the model up for itself.
	routes := http.NewServeMux()
	routes.Handle("GET /", simulator.New(simulator.Config{}))
	routes.Handle("POST /", sim)
	upstream := httptest.NewServer(routes)
	t.Cleanup(upstream.Close)
	return &site{t: t, database: database, upstream: upstream.URL, sim: sim,
		client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}}
}

// replica is a gateway process. It is killed when the test ends.
type replica struct {
	*site
	cmd             *exec.Cmd
	stdout          io.Reader
	dir, url, admin string
}

func (s *site) start(flags ...string) *replica {
	s.t.Helper()
	return s.launch(flags...).listening()
}

// launch starts a process and does not wait for it.
func (s *site) launch(flags ...string) *replica {
	s.t.Helper()
	r := &replica{site: s, dir: s.t.TempDir()}
	log, err := os.Create(filepath.Join(r.dir, "log"))
	require.NoError(s.t, err)
	defer log.Close()
	r.cmd = exec.Command(binary, append([]string{"serve", "--listen=0", "--data-dir", r.dir, "--upstream", s.upstream}, flags...)...)
	r.cmd.Env = []string{"GATEWAY_DATABASE_URL=" + s.database, "GATEWAY_SECRET=" + secret, "GATEWAY_UPSTREAM_KEY=" + teamKey}
	r.cmd.Stderr = log
	r.stdout, err = r.cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, r.cmd.Start())
	s.t.Cleanup(func() {
		if r.cmd.ProcessState == nil {
			r.kill()
			_ = r.cmd.Wait() // It reports the signal.
			if s.t.Failed() {
				log := r.read("log")
				s.t.Logf("the log of %s ends:\n%s", r.url, log[max(0, len(log)-3000):])
			}
		}
	})
	return r
}

func (r *replica) listening() *replica {
	r.t.Helper()
	defer time.AfterFunc(patience, r.kill).Stop()
	for lines := bufio.NewScanner(r.stdout); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "Pleat is listening on "); ok {
			r.url, r.admin = url, r.read("admin.token")
			return r
		}
	}
	require.FailNow(r.t, "the gateway did not start", r.read("log"))
	return nil
}

func (r *replica) read(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	require.NoError(r.t, err)
	return strings.TrimSpace(string(text))
}

func (r *replica) kill() { _ = r.cmd.Process.Kill() } // It fails only if the process has ended.

func (r *replica) signal(signal syscall.Signal) {
	r.t.Helper()
	require.NoError(r.t, r.cmd.Process.Signal(signal))
}

func (r *replica) wait() error {
	defer time.AfterFunc(patience, r.kill).Stop()
	return r.cmd.Wait()
}

func (r *replica) stop() {
	r.t.Helper()
	r.signal(syscall.SIGTERM)
	require.NoError(r.t, r.wait(), r.read("log"))
}

// do makes one request. Without a whole reply, the status is zero and the text says why.
func (r *replica) do(token, method, path, body string) (status int, text string) {
	request, err := http.NewRequestWithContext(context.Background(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := r.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(reply)
}

func (r *replica) get(token, path string) int {
	status, _ := r.do(token, "GET", path, "")
	return status
}

// manage makes a call of the admin API that must succeed.
func (r *replica) manage(method, path, body string) string {
	r.t.Helper()
	status, text := r.do(r.admin, method, "/admin/v1/"+path, body)
	require.Equal(r.t, 2, status/100, "%s %s: %d %s", method, path, status, text)
	return text
}

// foldEagerly makes the tenant cut at nearly every turn.
func (r *replica) foldEagerly() {
	r.t.Helper()
	r.manage("PUT", "settings", `{"mode":"rolling","keep":2,"budget":2000}`)
}
