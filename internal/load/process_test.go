package load

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

// process is a server in a process of its own, which ends with the test.
type process struct {
	url    string
	pid    int
	client *http.Client
}

// start runs a command whose first line of output holds its URL.
func start(tb testing.TB, cmd *exec.Cmd) *process {
	tb.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, cmd.Start())
	p := &process{pid: cmd.Process.Pid, client: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	tb.Cleanup(func() {
		p.client.CloseIdleConnections()
		_ = cmd.Process.Kill() // it may have died, which the test has then noticed
		if _ = cmd.Wait(); tb.Failed() {
			tb.Logf("log of %s:\n%.4000s", p.url, log.String())
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(tb, err)
	p.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	require.NotEmpty(tb, p.url, line)
	return p
}

// setup says how a gateway differs from the default.
type setup struct {
	flags []string
	// window is the model's, in tokens. Zero means a million.
	window int64
	// memoryCap, unless zero, is how much memory Linux lets the process map before it ends it.
	memoryCap int
}

// gateway is the real binary, with a database and a stub of its own.
type gateway struct {
	*process
	tb         testing.TB
	stub       *stub
	db         *pgxpool.Pool
	admin      *api.ClientWithResponses
	adminToken string
}

func startGateway(tb testing.TB, s setup) *gateway {
	tb.Helper()
	path, err := binary()
	require.NoError(tb, err)
	g, dir := &gateway{tb: tb, db: storetest.New(tb), stub: startStub(tb, cmp.Or(s.window, 1_000_000))}, tb.TempDir()
	args := append([]string{path, "serve", "--listen", "127.0.0.1:0", "--upstream", g.stub.url, "--data-dir", dir}, s.flags...)
	if s.memoryCap > 0 && runtime.GOOS == "linux" {
		// Thread stacks count too: at the usual 8 MB each, whether the cap is met would depend on how many threads start.
		args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -s 512 && ulimit -d %d && exec "$@"`, s.memoryCap>>10), "sh"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{"GATEWAY_DATABASE_URL=" + g.db.Config().ConnString(), "GATEWAY_SECRET=" + secrets.NewSecret(), "GATEWAY_UPSTREAM_KEY=sk-test-team-key"}
	g.process = start(tb, cmd)
	token, err := os.ReadFile(filepath.Join(dir, "admin.token"))
	require.NoError(tb, err)
	g.adminToken = strings.TrimSpace(string(token))
	g.admin, err = api.NewClientWithResponses(g.url, api.WithHTTPClient(g.client), api.WithToken(g.adminToken))
	require.NoError(tb, err)
	limits, err := g.admin.UpdateDefaultLimitsWithBodyWithResponse(tb.Context(), "application/json",
		strings.NewReader(`{"daily_dollars":1000000,"requests_per_minute":1000000}`))
	require.NoError(tb, err)
	require.NotNil(tb, limits.JSON200, "%s", limits.Body)
	return g
}

// members returns the tokens of n new users, each with a spend cap and a rate limit that they will not reach.
func (g *gateway) members(n int) []string {
	g.tb.Helper()
	tokens := make([]string, n)
	for i := range tokens {
		name := fmt.Sprint("member-", i)
		user, err := g.admin.CreateUserWithResponse(g.tb.Context(), api.NewUser{Name: name})
		require.NoError(g.tb, err)
		require.NotNil(g.tb, user.JSON201, "%s", user.Body)
		token, err := g.admin.CreateTokenWithResponse(g.tb.Context(), name, api.NewToken{})
		require.NoError(g.tb, err)
		require.NotNil(g.tb, token.JSON201, "%s", token.Body)
		tokens[i] = token.JSON201.Token
	}
	return tokens
}

// metric returns one of the gateway's metrics that has no labels.
func (g *gateway) metric(name string) float64 {
	g.tb.Helper()
	r := post(g.tb.Context(), g.url+"/metrics", g.adminToken, nil)
	r.Method = http.MethodGet
	reply, err := g.client.Do(r)
	require.NoError(g.tb, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(g.tb, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(g.tb, match, "no metric %s", name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(g.tb, err)
	return value
}

// peak returns the most memory that the gateway has had, in MB. Outside Linux that is all that Go
// has taken from the system, which never shrinks.
func (g *gateway) peak() float64 {
	g.tb.Helper()
	if runtime.GOOS != "linux" {
		return g.metric("go_memstats_sys_bytes") / mb
	}
	proc, err := procfs.NewProc(g.pid)
	require.NoError(g.tb, err)
	status, err := proc.NewStatus()
	require.NoError(g.tb, err)
	return float64(status.VmHWM) / mb
}

func (g *gateway) requirePeakUnder(limit float64) {
	g.tb.Helper()
	peak := g.peak()
	g.tb.Logf("peak memory: %.0f MB", peak)
	require.Less(g.tb, peak, limit, "peak memory in MB")
}
