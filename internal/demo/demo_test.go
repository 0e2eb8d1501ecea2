//go:build unix

package demo

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

func configure(t *testing.T) Config {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return Config{Listener: listener, TempDir: t.TempDir()}
}

func assertEmpty(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDemoPrintsWhatTheGatewayRecordedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	ready, ended := make(chan string, 1), make(chan error, 1)
	config := configure(t)
	config.Out, config.Ready = &out, func(token string) { ready <- token }
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { ended <- Run(ctx, config) }()
	var token string
	select {
	case token = <-ready:
	case err := <-ended:
		require.FailNow(t, "the demo ended early", "%v\n%s", err, &out)
	}

	admin, err := api.NewClientWithResponses("http://"+config.Listener.Addr().String(), api.WithHTTPClient(&http.Client{}), api.WithToken(token))
	require.NoError(t, err)
	report, err := admin.GetUsageWithResponse(ctx, &api.GetUsageParams{Period: new("15d")})
	require.NoError(t, err)
	require.NotNil(t, report.JSON200, "%s", report.Body)
	threads, err := admin.ListThreadsWithResponse(ctx, &api.ListThreadsParams{})
	require.NoError(t, err)
	require.NotNil(t, threads.JSON200, "%s", threads.Body)
	stop()
	require.NoError(t, <-ended)
	assertEmpty(t, config.TempDir)

	total, days := report.JSON200.Total, 0
	for _, row := range report.JSON200.Rows {
		if row.Dollars > 0 {
			days++
		}
	}
	assert.GreaterOrEqual(t, days, 13)
	assert.Zero(t, total.FailedCalls)
	var requests int
	var direct, through float64
	_, conclusion, _ := strings.Cut(out.String(), "Simulated bill")
	_, err = fmt.Sscanf(conclusion, " for %d requests, at list prices: $%f direct and $%f through Pleat", &requests, &direct, &through)
	require.NoError(t, err, out.String())
	assert.InDelta(t, total.Dollars, through, 0.01, "the gateway's books agree with the simulator's bill")
	assert.Less(t, through, direct)
	assert.Contains(t, out.String(), "break, pin, recall")
	assert.NotContains(t, out.String(), "level=", "the gateway warned of nothing")

	require.Greater(t, len(threads.JSON200.Threads), len(schedule()), "subagents have threads of their own")
	newest := threads.JSON200.Threads[0]
	assert.Equal(t, signedIn, newest.User)
	assert.Equal(t, []int{pinnedTurn}, newest.Pinned)
	assert.Less(t, newest.Estimate, newest.Original)
	assert.True(t, newest.UpdatedAt.Before(time.Now()))
}

// stopper ends a context once some text has been written.
type stopper struct {
	at   string
	stop func()
}

func (s stopper) Write(p []byte) (int, error) {
	if strings.Contains(string(p), s.at) {
		s.stop()
	}
	return len(p), nil
}

func TestStoppingEarlyLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"creating the embedded database", "1/"} {
		t.Run(at, func(t *testing.T) {
			t.Parallel()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			config := configure(t)
			config.Out, config.Ready = stopper{at, stop}, func(string) { t.Error("the demo went on"); stop() }
			require.NoError(t, Run(ctx, config))
			assertEmpty(t, config.TempDir)
		})
	}
}
