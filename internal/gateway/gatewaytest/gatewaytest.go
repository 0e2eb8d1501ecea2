// Package gatewaytest starts whole gateways for tests, on a real Postgres and in front of the
// simulator. The package under test needs storetest's TestMain.
package gatewaytest

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

// TeamKey is the upstream key that a gateway starts with.
const TeamKey = "sk-test-team-key"

// stopGrace is for a request that hangs. Tests read the log and the usage after Stop, so it must not
// cut a request that is only slow to end.
const stopGrace = 30 * time.Second

// Options change what Start sets up. The zero value is a gateway with default settings and TeamKey.
type Options struct {
	Simulator simulator.Config
	// Configure, unless nil, has the last word on the gateway's configuration.
	Configure func(*gateway.Config)
}

// Gateway is a running gateway. It stops when the test ends.
type Gateway struct {
	// URL is the base URL, on loopback.
	URL        string
	AdminToken string
	// Admin calls the admin API with AdminToken.
	Admin *api.ClientWithResponses
	// Simulator is the upstream.
	Simulator *simulator.Simulator
	// Config is what the gateway was opened with.
	Config gateway.Config
	// Stop shuts the gateway down early. It may be called again.
	Stop func()

	tb     testing.TB
	client *http.Client
	log    *logBuffer
}

// Start returns a gateway with a database and a simulator of its own.
func Start(tb testing.TB, options Options) *Gateway {
	tb.Helper()
	sim := simulator.New(options.Simulator)
	upstream := httptest.NewServer(sim)
	tb.Cleanup(upstream.Close)
	config := gateway.Config{
		DataDir: tb.TempDir(), DatabaseURL: storetest.New(tb).Config().ConnString(),
		Secret: secrets.NewSecret(), UpstreamKey: TeamKey,
	}
	config.Engine.Upstream = upstream.URL
	// No test may reach a provider's real host.
	config.Egress.Resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	if options.Configure != nil {
		options.Configure(&config)
	}
	return serve(tb, sim, config)
}

// Replica starts another gateway on the same database and simulator. After Stop, that is a restart.
func (g *Gateway) Replica() *Gateway {
	g.tb.Helper()
	return serve(g.tb, g.Simulator, g.Config)
}

func serve(tb testing.TB, sim *simulator.Simulator, config gateway.Config) *Gateway {
	tb.Helper()
	g := &Gateway{Simulator: sim, Config: config, tb: tb, log: &logBuffer{}, client: &http.Client{Transport: &http.Transport{}}}
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(g.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	opened, err := gateway.Open(tb.Context(), config)
	require.NoError(tb, err)
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- opened.Serve(ctx, listener, stopGrace) }()
	g.Stop = sync.OnceFunc(func() {
		g.client.CloseIdleConnections()
		stop()
		require.NoError(tb, <-served)
		require.NoError(tb, opened.Close(context.Background()))
		if tb.Failed() {
			tb.Logf("log of the gateway at %s:\n%s", g.URL, g.Log())
		}
	})
	tb.Cleanup(g.Stop)
	g.URL, g.AdminToken = "http://"+listener.Addr().String(), opened.AdminToken
	g.Admin = g.Client(g.AdminToken)
	return g
}

// Client returns a client of the admin API that calls with token.
func (g *Gateway) Client(token string) *api.ClientWithResponses {
	g.tb.Helper()
	client, err := api.NewClientWithResponses(g.URL, api.WithHTTPClient(g.client), api.WithToken(token))
	require.NoError(g.tb, err)
	return client
}

// AddUser creates a user in the first tenant and mints them a token.
func (g *Gateway) AddUser(name string, role api.Role) api.MintedToken {
	g.tb.Helper()
	user, err := g.Admin.CreateUserWithResponse(g.tb.Context(), api.NewUser{Name: name, Role: &role})
	require.NoError(g.tb, err)
	require.NotNil(g.tb, user.JSON201, "%s", user.Body)
	token, err := g.Admin.CreateTokenWithResponse(g.tb.Context(), name, api.NewToken{})
	require.NoError(g.tb, err)
	require.NotNil(g.tb, token.JSON201, "%s", token.Body)
	return *token.JSON201
}

// Agent returns a scripted client that talks through the gateway with token.
func (g *Gateway) Agent(token string) *agent.Agent {
	return agent.New(agent.Config{BaseURL: g.URL, Transport: g.client.Transport, Token: token, Hints: true})
}

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends one request as it is written, with token as bearer unless it is empty.
// The header lists names and values in turn.
func (g *Gateway) Do(token, method, path, body string, header ...string) Reply {
	g.tb.Helper()
	request, err := http.NewRequestWithContext(g.tb.Context(), method, g.URL+path, strings.NewReader(body))
	require.NoError(g.tb, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i+1 < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := g.client.Do(request)
	require.NoError(g.tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(g.tb, err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// Log returns all that the gateway has logged, unless its Config has a Logger.
func (g *Gateway) Log() string {
	g.log.mu.Lock()
	defer g.log.mu.Unlock()
	return g.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
