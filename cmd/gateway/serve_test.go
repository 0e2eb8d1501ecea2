//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

// asCommand makes the test binary run main, so that tests drive a real process without a second build.
const asCommand = "PLEAT_TEST_RUN_MAIN"

// patience bounds a wait for something that must happen; it measures nothing.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	storetest.Main(m)
}

// site is a data folder and an upstream, on which gateways are started in turn.
type site struct {
	t   *testing.T
	dir string
	sim *simulator.Simulator
	env []string
}

func newSite(t *testing.T, env ...string) *site {
	t.Helper()
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "data folder"), sim: simulator.New(simulator.Config{Script: agent.Work{}.Script})}
	upstream := httptest.NewServer(s.sim)
	t.Cleanup(upstream.Close)
	s.env = append([]string{
		asCommand + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"),
		"GATEWAY_DATA_DIR=" + s.dir, "GATEWAY_UPSTREAM=" + upstream.URL, "ANTHROPIC_API_KEY=sk-not-for-the-gateway",
	}, env...)
	return s
}

type process struct {
	*exec.Cmd
	url, welcome string
	stderr       bytes.Buffer
}

// launch returns once the gateway has printed its welcome or has ended.
func (s *site) launch(env ...string) *process {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	self, err := os.Executable()
	require.NoError(s.t, err)
	p := &process{Cmd: exec.CommandContext(ctx, self, "serve", "--listen", "0")}
	p.Env, p.Stderr = slices.Concat(s.env, env), &p.stderr
	stdout, err := p.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, p.Start())
	s.t.Cleanup(func() {
		defer cancel()
		if p.ProcessState == nil {
			require.NoError(s.t, p.stop(syscall.SIGTERM), p.stderr.String())
		}
	})
	for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "  claude"; {
		p.welcome += lines.Text() + "\n"
		if url, ok := strings.CutPrefix(lines.Text(), "Pleat is listening on "); ok {
			p.url = url
		}
	}
	return p
}

func (s *site) start(env ...string) *process {
	s.t.Helper()
	p := s.launch(env...)
	if p.url == "" {
		err := p.Wait()
		require.FailNow(s.t, "the gateway did not start", "%v: %s", err, p.stderr.String())
	}
	return p
}

// refusal returns what a gateway says when it does not start.
func (s *site) refusal(env ...string) string {
	s.t.Helper()
	p := s.launch(env...)
	require.Empty(s.t, p.url, "the gateway started")
	require.EqualError(s.t, p.Wait(), "exit status 1")
	return p.stderr.String()
}

func (p *process) stop(signal syscall.Signal) error {
	return errors.Join(p.Process.Signal(signal), p.Wait())
}

func (s *site) read(name string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	info, err := os.Stat(path)
	require.NoError(s.t, err)
	assert.Equal(s.t, os.FileMode(0o600), info.Mode().Perm(), name)
	text, err := os.ReadFile(path)
	require.NoError(s.t, err)
	return strings.TrimSpace(string(text))
}

func TestFirstStartRestartKillAndWrongSecret(t *testing.T) {
	t.Parallel()
	s, ctx, work := newSite(t), t.Context(), agent.Work{}
	p := s.start("GATEWAY_UPSTREAM_KEY=sk-team-key")
	token, secret := s.read("admin.token"), s.read("secret")

	// The printed lines work as they stand.
	_, exports, _ := strings.Cut(p.welcome, "Claude Code:")
	shell := exec.CommandContext(ctx, "sh", "-c", exports+`echo "$ANTHROPIC_BASE_URL $ANTHROPIC_AUTH_TOKEN $CLAUDE_CODE_GATEWAY_HINT_HEADERS"`)
	shell.Env = s.env
	exported, err := shell.Output()
	require.NoError(t, err)
	assert.Equal(t, p.url+" "+token+" 1\n", string(exported))
	assert.Contains(t, s.refusal(), "another gateway is using the data folder")

	a, turns := agent.New(agent.Config{Token: token}), 0
	turn := func() simulator.Call {
		a.BaseURL = p.url
		before := len(s.sim.Calls(simulator.Messages))
		_, err := a.Turn(ctx, work.Prompt(turns, 3), work.Run)
		require.NoError(t, err)
		turns++
		return s.sim.Calls(simulator.Messages)[before]
	}
	turn()
	turn()
	admin, err := api.NewClientWithResponses(p.url, api.WithToken(token))
	require.NoError(t, err)
	threads, err := admin.ListThreadsWithResponse(ctx, nil)
	require.NoError(t, err)
	fold, err := admin.FoldThreadWithResponse(ctx, threads.JSON200.Threads[0].ID, api.Fold{})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, fold.StatusCode())
	require.False(t, turn().Extends, "the fold changes the prompt")

	require.NoError(t, p.stop(syscall.SIGTERM))
	for _, private := range []string{token, secret, "sk-team-key", "[GIN"} {
		assert.NotContains(t, p.welcome+p.stderr.String(), private)
	}
	p = s.start()
	assert.True(t, turn().Extends, "the fold holds after a restart")

	require.EqualError(t, p.stop(syscall.SIGKILL), "signal: killed")
	require.NoError(t, os.Remove(filepath.Join(s.dir, "admin.token")))
	p = s.start()
	assert.Equal(t, token, s.read("admin.token"))
	last := turn()
	assert.True(t, last.Extends, "the fold holds after kill -9")
	assert.Equal(t, "sk-team-key", last.Key)
	assert.Empty(t, s.sim.Rejections())
	require.NoError(t, p.stop(syscall.SIGINT))

	assert.Contains(t, s.refusal("GATEWAY_SECRET="+secrets.NewSecret()), "GATEWAY_SECRET is not the secret")
	require.NoError(t, os.Remove(filepath.Join(s.dir, "secret")))
	assert.Contains(t, s.refusal(), "restore that file")
	assert.NoFileExists(t, filepath.Join(s.dir, "secret"))
	p = s.start("GATEWAY_SECRET=" + secret)
	assert.True(t, turn().Extends, "the refusals lost nothing")
}

func TestExternalDatabaseNeedsTheOperatorsSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEWAY_DATABASE_URL="+storetest.URL(t))
	assert.Contains(t, s.refusal(), "an external database needs GATEWAY_SECRET")
	assert.Contains(t, s.refusal("GATEWAY_SECRET=short"), "needs 32 or more")

	p := s.start("GATEWAY_SECRET=" + secrets.NewSecret())
	files, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	assert.Len(t, files, 1, "only admin.token")

	a := agent.New(agent.Config{BaseURL: p.url, Token: s.read("admin.token")})
	a.Prompt("hello")
	response, err := a.Send(t.Context())
	require.NoError(t, err)
	assert.Equal(t, http.StatusForbidden, response.Status, "ANTHROPIC_API_KEY is not read")
}

func TestShutdownLetsAStreamFinish(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEWAY_DATABASE_URL="+storetest.URL(t), "GATEWAY_SECRET="+secrets.NewSecret(), "GATEWAY_UPSTREAM_KEY=sk-team-key")
	p, release := s.start(), make(chan struct{})
	s.sim.Inject(simulator.Messages, simulator.StallAfter(2, release))
	a := agent.New(agent.Config{BaseURL: p.url, Token: s.read("admin.token")})
	a.Prompt("hello")
	sent := make(chan error, 1)
	go func() {
		_, err := a.Send(t.Context())
		sent <- err
	}()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := s.sim.Wait(ctx, func(c simulator.Call) bool { return c.Stalled })
	require.NoError(t, err)

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(p.url, "http://"))
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	}, patience, 20*time.Millisecond)
	close(release)
	require.NoError(t, <-sent)
	require.NoError(t, p.Wait())
}
