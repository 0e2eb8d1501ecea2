package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
	"github.com/pleat-gateway/pleat/internal/threads"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	// wide is a window that no test fills. At narrow, the default compact_at cuts at limit.
	wide   = 1_000_000
	narrow = 40_000
	limit  = 36_000

	apiKey   = "made-up-key"
	agentID  = "X-Claude-Code-Agent-Id"
	threadID = "X-Thread-Id"
)

// world is a database, a simulator and an engine between them.
type world struct {
	t        *testing.T
	sim      *simulator.Simulator
	settings pleat.Settings
	engine   *pleat.Engine
	owner    pleat.Owner
	// excused is how many rejections the test has provoked with a request that was invalid as sent.
	excused int
	// prices is what the next replica goes by; nil means the defaults.
	prices pleat.Prices
	// elapsed is the time, as a time.Duration, by which both the engine and the simulator's cache go.
	elapsed atomic.Int64

	pool    *pgxpool.Pool
	keyring *secrets.Keyring
	store   *threads.Store
	down    atomic.Bool
}

func inMode(mode pleat.Mode) pleat.Settings {
	s := pleat.DefaultSettings()
	s.Mode = mode
	return s
}

// eager folds all but the running turn, as soon as that is more than two steps' worth.
func eager() pleat.Settings {
	s := inMode(pleat.ModeRolling)
	s.Keep, s.Budget = 1, 2500
	return s
}

// newWorld fails the test at its end if the simulator has rejected any request.
func newWorld(t *testing.T, settings pleat.Settings, window int) *world {
	t.Helper()
	w := &world{t: t, settings: settings, keyring: secrets.Random()}
	models := simulator.WithWindow(window, 0)
	models[slices.IndexFunc(models, func(m simulator.Model) bool { return m.ID == olderModel })].Window = narrow
	w.sim = simulator.New(simulator.Config{Models: models, Script: script, Conversation: conversation, Clock: w.now})
	config := storetest.New(t).Config()
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if w.down.Load() {
			return nil, errors.New("the database is down")
		}
		return dial(ctx, network, address)
	}
	var err error
	w.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(w.pool.Close)
	require.NoError(t, w.pool.QueryRow(t.Context(), "INSERT INTO tenants (name) VALUES ('team') RETURNING id::text").Scan(&w.owner.Tenant))
	w.owner = w.addUser("member-a")
	w.engine, w.store = w.replica()
	t.Cleanup(func() { assert.Empty(t, w.sim.Rejections()[w.excused:], "rejected by the simulator") })
	return w
}

// conversation keeps side calls from counting as the request that the next one must extend.
func conversation(r *simulator.Request) string {
	if text := r.LastUser().Text(); len(r.Tools) == 0 || strings.Contains(text, "CRITICAL: Respond") ||
		slices.ContainsFunc(sideCalls(), func(s agent.Side) bool { return strings.Contains(text, string(s)) }) {
		return "side"
	}
	return r.Conversation()
}

func sideCalls() []agent.Side { return []agent.Side{agent.Suggestion, agent.Question, agent.Recap} }

func (w *world) addUser(name string) pleat.Owner {
	owner := pleat.Owner{Tenant: w.owner.Tenant}
	require.NoError(w.t, w.pool.QueryRow(w.t.Context(),
		"INSERT INTO users (tenant_id, name, role) VALUES ($1, $2, 'member') RETURNING id::text", owner.Tenant, name).Scan(&owner.User))
	return owner
}

// replica starts an engine that shares only the database with the others.
func (w *world) replica() (*pleat.Engine, *threads.Store) {
	store := threads.New(w.pool, w.keyring, slog.New(slog.DiscardHandler))
	w.t.Cleanup(func() { assert.NoError(w.t, store.Close(context.Background())) })
	engine, err := pleat.New(pleat.Config{Store: store, Archive: store.Archive(), Upstream: "http://simulator.invalid", Transport: w.sim, Prices: w.prices, ReplayClock: true})
	require.NoError(w.t, err)
	w.t.Cleanup(engine.Wait)
	return engine, store
}

func (w *world) now() time.Time {
	return time.Date(2027, time.January, 1, 9, 0, 0, 0, time.UTC).Add(time.Duration(w.elapsed.Load()))
}

func (w *world) pause(d time.Duration) { w.elapsed.Add(int64(d)) }

func (w *world) restart() {
	w.engine.Wait()
	require.NoError(w.t, w.store.Close(w.t.Context()))
	w.engine, w.store = w.replica()
}

// setOutage breaks or mends every connection to the database.
func (w *world) setOutage(down bool) {
	w.down.Store(down)
	w.pool.Reset()
}

// exchange is one request: as the client sent it, what Pleat said of it, and as the API got it.
type exchange struct {
	simulator.Call
	sent []byte
	note pleat.Note
}

// client is an agent whose requests go through the world's engine.
type client struct {
	*agent.Agent
	w     *world
	owner pleat.Owner
	// via serves the requests in place of the world's engine, unless nil.
	via *pleat.Engine
	// outputs holds what commands print in place of output(command).
	outputs map[string]string
	log     []exchange
}

func (w *world) client(config agent.Config) *client { return w.adopt(agent.New(config)) }

func (w *world) adopt(a *agent.Agent) *client {
	c := &client{Agent: a, w: w, owner: w.owner, outputs: map[string]string{}}
	a.BaseURL, a.Transport = "http://gateway.invalid", c
	return c
}

// RoundTrip serves a request without a socket, and logs it.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := r.GetBody() // a body in memory
	sent, _ := io.ReadAll(body)
	engine, recorder, before := c.via, httptest.NewRecorder(), len(c.w.sim.Calls())
	if engine == nil {
		engine = c.w.engine
	}
	c.w.pause(2 * time.Second)
	r.Header.Set("Date", c.w.now().Format(http.TimeFormat))
	engine.Forward(recorder, r, pleat.Caller{Owner: c.owner, Key: pleat.Key{Secret: apiKey}, Settings: c.w.settings})
	x := exchange{sent: sent}
	for _, call := range c.w.sim.Calls()[before:] {
		if call.Endpoint != simulator.Models && call.Header.Get(agentID) == r.Header.Get(agentID) {
			x.Call = call
		}
	}
	err := json.Unmarshal([]byte(recorder.Header().Get(pleat.NoteHeader)), &x.note)
	c.log = append(c.log, x)
	return recorder.Result(), err
}

func (c *client) last() exchange { return c.log[len(c.log)-1] }

func (c *client) ref() pleat.Ref {
	return pleat.Ref{Owner: c.owner, Thread: c.log[len(c.log)-1].note.Thread}
}

func (c *client) thread() pleat.Thread {
	c.w.t.Helper()
	thread, err := c.w.engine.Thread(c.w.t.Context(), c.ref())
	require.NoError(c.w.t, err)
	return thread
}

func (c *client) states() (states []string) {
	thread := c.thread()
	for _, turn := range thread.Turns {
		states = append(states, string(thread.Summary.State(turn.Number)))
	}
	return states
}

// fold has the host fold from the next request on.
func (c *client) fold(at int, pin ...int) {
	c.w.t.Helper()
	require.NoError(c.w.t, c.w.engine.Fold(c.w.t.Context(), c.ref(), at, pin))
}

// send makes one request, and leaves the calls of its reply unanswered.
func (c *client) send(replies ...simulator.Part) exchange {
	c.w.t.Helper()
	if replies != nil {
		c.w.sim.Queue(simulator.Say(replies...))
	}
	return c.accepted(c.Send(c.w.t.Context()))
}

func (c *client) accepted(resp *agent.Response, err error) exchange {
	c.w.t.Helper()
	require.NoError(c.w.t, err)
	require.Equal(c.w.t, http.StatusOK, resp.Status, "%s", resp.Body)
	return c.last()
}

// steps makes n requests, and leaves the results of the last unsent.
func (c *client) steps(n int) exchange {
	c.w.t.Helper()
	for range n {
		c.accepted(c.Step(c.w.t.Context(), c.tool))
	}
	return c.last()
}

// finish works until the turn ends. Each request after its first must extend the one before, or
// report an edit.
func (c *client) finish() []exchange {
	c.w.t.Helper()
	from := len(c.log)
	_, err := c.Run(c.w.t.Context(), c.tool)
	require.NoError(c.w.t, err)
	for _, x := range c.log[from+1:] {
		require.True(c.w.t, x.Extends || x.note.Edit != "", "call %d changed the prompt without an edit", x.Seq)
	}
	return c.log[from:]
}

// turns plays a turn of so many steps for each of the task names, which spaces separate.
func (c *client) turns(names string, steps int) []exchange {
	c.w.t.Helper()
	from := len(c.log)
	for name := range strings.FieldsSeq(names) {
		c.Prompt(task(name, steps))
		c.finish()
	}
	return c.log[from:]
}

// ask plays a turn without tools.
func (c *client) ask(name string) exchange {
	c.w.t.Helper()
	return c.turns(name, 0)[0]
}

// edits returns the exchanges that report a new edit.
func edits(xs []exchange) []exchange {
	return slices.DeleteFunc(slices.Clone(xs), func(x exchange) bool { return x.note.Edit == "" })
}

// assertSteady checks that each request only extends the one before.
func assertSteady(t *testing.T, xs ...exchange) {
	t.Helper()
	for _, x := range xs {
		assert.Empty(t, x.note.Edit, "call %d", x.Seq)
		assert.True(t, x.Extends, "call %d does not extend the one before", x.Seq)
	}
}

func assertUntouched(t *testing.T, xs ...exchange) {
	t.Helper()
	for _, x := range xs {
		assert.True(t, slices.Equal(x.sent, x.Body), "call %d did not go byte for byte", x.Seq)
	}
}

func assertSees(t *testing.T, x exchange, texts ...string) {
	t.Helper()
	for _, text := range texts {
		assert.True(t, x.Sees(text), "call %d lacks %.120q", x.Seq, text)
	}
}

func assertHides(t *testing.T, x exchange, texts ...string) {
	t.Helper()
	for _, text := range texts {
		assert.False(t, x.Sees(text), "call %d holds %.120q", x.Seq, text)
	}
}

// assertCarries checks that pieces of JSON reached the API exactly as they are spelled.
func assertCarries(t *testing.T, x exchange, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		assert.True(t, strings.Contains(string(x.Body), piece), "call %d lacks %.160s", x.Seq, piece)
	}
}
