package forward_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

const (
	apiKey      = "upstream-key"
	clientToken = "client-token"
	messagesURL = "/v1/messages"
	countURL    = "/v1/messages/count_tokens"
	streamed    = `{"model":"claude-opus-5-6","max_tokens":64,"stream":true,"messages":[{"role":"user","content":"Hello"}]}`
	plain       = `{"model":"claude-opus-5-6","max_tokens":64,"messages":[{"role":"user","content":"Hello"}]}`
)

// options describe a rig. Only mode is required.
type options struct {
	mode      rewrite.Mode
	sim       simulator.Config
	config    forward.Config
	store     engine.Store
	key       string
	sharedKey bool
	http2     bool
	// api, unless nil, stands in front of the simulator.
	api func(sim http.Handler) http.Handler
}

// rig is a forwarder between two real sockets.
type rig struct {
	options
	t       *testing.T
	work    agent.Work
	sim     *simulator.Simulator
	api     *httptest.Server
	gateway *httptest.Server
	caller  forward.Caller
}

func setUp(t *testing.T, o options) *rig {
	t.Helper()
	r := &rig{options: o, t: t, work: agent.Work{Seed: 1}}
	o.sim.Keys, o.sim.Script = append(o.sim.Keys, apiKey), r.work.Script
	r.sim = simulator.New(o.sim)
	var api http.Handler = r.sim
	if o.api != nil {
		api = o.api(api)
	}
	r.api = httptest.NewUnstartedServer(api)
	if r.api.EnableHTTP2 = o.http2; o.http2 {
		r.api.StartTLS()
	} else {
		r.api.Start()
	}
	t.Cleanup(r.api.Close)
	if r.store == nil {
		r.store = memstore.New()
	}
	settings := rewrite.DefaultSettings()
	settings.Mode, settings.Keep, settings.Budget = o.mode, 1, 1 // rolling cuts in every turn
	r.caller = forward.Caller{
		Owner: engine.Owner{Tenant: "default", User: "member-a"}, Key: forward.Key{ID: "own", Secret: cmp.Or(o.key, apiKey)}, Settings: settings,
	}
	if o.sharedKey {
		r.caller.Key, r.caller.Pool = forward.Key{}, []forward.Key{r.caller.Key}
	}
	r.restart()
	return r
}

// restart starts a forwarder and an engine that share only the store with the last ones.
func (r *rig) restart() {
	transport := upstream.NewTransport()
	if own, ok := r.api.Client().Transport.(*http.Transport); ok {
		transport.TLSClientConfig = own.TLSClientConfig.Clone()
	}
	r.t.Cleanup(transport.CloseIdleConnections)
	forwarder := newForwarder(r.t, r.config, r.store, r.api.URL, transport)
	r.gateway = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { forwarder.Forward(w, req, r.caller, forward.Hooks{}) }))
	r.t.Cleanup(r.gateway.Close)
}

func newForwarder(t *testing.T, c forward.Config, store engine.Store, base string, transport http.RoundTripper) *forward.Forwarder {
	t.Helper()
	client, err := upstream.New(base, transport)
	require.NoError(t, err)
	c.Client, c.Logger = client, slog.New(slog.DiscardHandler)
	c.Engine = engine.New(engine.Config{Store: store, Prices: prices.Default(), Logger: c.Logger})
	return forward.New(c)
}

// overBothProtocols runs a test against an HTTP/1.1 upstream and an HTTP/2 one.
func overBothProtocols(t *testing.T, o options, test func(*testing.T, *rig)) {
	t.Helper()
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		o := o
		o.http2 = http2
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, setUp(t, o))
		})
	}
}

// deadline bounds a wait that only a fault would prolong.
func (r *rig) deadline() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	r.t.Cleanup(cancel)
	return ctx
}

func (r *rig) open(ctx context.Context, method, path string, body io.Reader, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.gateway.URL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Anthropic-Version": {upstream.Version}, "Authorization": {"Bearer " + clientToken}}
	maps.Copy(request.Header, header)
	return r.gateway.Client().Transport.RoundTrip(request)
}

// do makes a request and reads the whole reply.
func (r *rig) do(method, path string, body io.Reader, header http.Header) *agent.Response {
	r.t.Helper()
	reply, err := r.open(r.deadline(), method, path, body, header)
	require.NoError(r.t, err)
	defer reply.Body.Close()
	read, err := io.ReadAll(reply.Body)
	require.NoError(r.t, err)
	return &agent.Response{Status: reply.StatusCode, Header: reply.Header, Body: read}
}

func (r *rig) post(path, body string, header http.Header) *agent.Response {
	r.t.Helper()
	return r.do(http.MethodPost, path, bytes.NewBufferString(body), header)
}

func (r *rig) wait(match func(simulator.Call) bool) {
	r.t.Helper()
	_, err := r.sim.Wait(r.deadline(), match)
	require.NoError(r.t, err)
}

// agent returns a client that has finished some turns of four steps each.
func (r *rig) agent(turns int) *agent.Agent {
	r.t.Helper()
	return r.converse(agent.Config{BaseURL: r.gateway.URL, Token: clientToken}, turns)
}

// bypass is agent for turns that went straight to the API; the next request is the gateway's first.
func (r *rig) bypass(turns int) *agent.Agent {
	r.t.Helper()
	a := r.converse(agent.Config{BaseURL: r.api.URL, Token: apiKey, Transport: r.sim}, turns)
	a.BaseURL, a.Token, a.Transport = r.gateway.URL, clientToken, nil
	return a
}

func (r *rig) converse(c agent.Config, turns int) *agent.Agent {
	r.t.Helper()
	a := agent.New(c)
	for turn := range turns {
		_, err := a.Turn(r.deadline(), r.work.Prompt(turn, 4), r.work.Run)
		require.NoError(r.t, err)
	}
	return a
}

// ask sends a prompt that needs no tools.
func (r *rig) ask(a *agent.Agent, prompt string) (*agent.Response, engine.Note) {
	r.t.Helper()
	a.BaseURL = r.gateway.URL
	a.Prompt(prompt)
	reply, err := a.Send(r.deadline())
	require.NoError(r.t, err)
	return reply, noteOf(r.t, reply.Header)
}

func noteOf(t *testing.T, h http.Header) (note engine.Note) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(h.Get(forward.NoteHeader)), &note))
	return note
}

// assertRefused checks an error of the gateway's own.
func assertRefused(t *testing.T, reply *agent.Response, status int, retry, message string) {
	t.Helper()
	assert.Equal(t, status, reply.Status)
	assert.Equal(t, retry, reply.Header.Get("X-Should-Retry"))
	assert.Contains(t, upstream.ReadRefusal(reply.Body), message)
	assert.NotContains(t, string(reply.Body), apiKey)
	assert.NotEmpty(t, noteOf(t, reply.Header).Action)
}
