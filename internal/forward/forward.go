// Package forward is the request loop: it reads a client's request, has the engine rewrite it,
// sends it upstream, retries what a rewrite can mend, and relays the reply unchanged.
package forward

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// NoteHeader carries the note, as JSON.
const NoteHeader = "Pleat-Note"

const (
	messagesPath = "/v1/messages"
	countPath    = "/v1/messages/count_tokens"
	modelsPath   = "/v1/models"

	defaultMaxBody    = 256 << 20
	defaultCountStall = 10 * time.Second
)

// Config holds what a Forwarder needs. Engine, Client and Logger are required.
type Config struct {
	Engine *engine.Engine
	Client *upstream.Client
	Logger *slog.Logger
	// Record, if not nil, is told of every upstream call when it ends. It must not wait.
	Record func(Call)
	// MaxBodyBytes bounds a request's body, before and after decompression. Zero means 256 MB.
	MaxBodyBytes int64
	// BodyBytes bounds the memory for all request bodies together. Zero means 256 MB. A request
	// queues for room for up to Stall, which also bounds how long an upload or a reader may make no progress; zero means 30 s.
	BodyBytes int64
	Stall     time.Duration
	// CountStall is how long count_tokens may go unanswered before it is sent again, with six times
	// as long to answer. Zero means 10 s.
	CountStall time.Duration
	// ReplayClock makes fold decisions take the time from a request's Date header.
	ReplayClock bool
}

// Forwarder serves /v1. It is safe for concurrent use.
type Forwarder struct {
	Config
	windows *upstream.Windows
	buffers buffers
	budget  *budget
	health  health
}

// New returns a forwarder.
func New(c Config) *Forwarder {
	c.MaxBodyBytes, c.CountStall = cmp.Or(c.MaxBodyBytes, defaultMaxBody), cmp.Or(c.CountStall, defaultCountStall)
	c.Stall = cmp.Or(c.Stall, stallTimeout)
	return &Forwarder{Config: c, budget: newBudget(cmp.Or(c.BodyBytes, defaultMaxBody), c.Stall), windows: upstream.NewWindows(time.Now)}
}

// Forward serves one request. If the upstream cuts its reply short, Forward panics with
// http.ErrAbortHandler, so that the client cannot take a part for the whole.
func (f *Forwarder) Forward(w http.ResponseWriter, r *http.Request, caller Caller, hooks Hooks) {
	x := f.begin(caller, hooks)
	x.w, x.r = w, r
	switch p := r.URL.Path; {
	case r.Method == http.MethodPost && (p == messagesPath || p == countPath):
		x.fold()
	case !strings.HasPrefix(p, "/v1/") || path.Clean(p) != strings.TrimSuffix(p, "/") || strings.Contains(p, `\`):
		x.fail(http.StatusNotFound, "Pleat serves the Anthropic API under /v1/, and this is not a path of it.")
	case caller.Key.Secret == "" && !readsModels(r):
		x.fail(http.StatusForbidden, "The team's API key serves only messages, count_tokens and models, because files and batches "+
			"would be shared between teammates. Add a key of your own with PUT /admin/v1/users/{name}/key to use this path.")
	default:
		x.pass()
	}
}

func readsModels(r *http.Request) bool {
	p := r.URL.Path
	return r.Method == http.MethodGet && (p == modelsPath || path.Dir(p) == modelsPath)
}

// exchange is one request being served.
type exchange struct {
	*Forwarder
	w      http.ResponseWriter
	r      *http.Request
	caller Caller
	hooks  Hooks
	// client carries the calls. embedded says that it is the host's own, so the request's headers go as they are.
	client   *upstream.Client
	embedded bool
	note     *engine.Note
	// key is the one in use, and shared says that it is of the pool.
	key    Key
	shared bool
	// tried are the keys that this request has moved away from.
	tried []string
	// call is nil for a request that carries no history.
	call *engine.Call
	// sent is when the upstream call in hand began.
	sent time.Time
}

func (f *Forwarder) begin(caller Caller, hooks Hooks) *exchange {
	if caller.Settings == (rewrite.Settings{}) {
		caller.Settings = rewrite.DefaultSettings()
	}
	if hooks.Record == nil {
		hooks.Record = f.Record
	}
	x := &exchange{Forwarder: f, caller: caller, hooks: hooks, client: f.Client, note: &engine.Note{Action: engine.ActionPass}}
	x.chooseKey(rewrite.KeyChoice{}, true)
	return x
}

func (x *exchange) request() upstream.Request {
	r := upstream.Request{Method: x.r.Method, Path: x.r.URL.Path, Query: x.r.URL.RawQuery, Key: x.key.Secret}
	if x.embedded {
		r.Path, r.Header = r.Path[strings.LastIndex(r.Path, messagesPath):], x.r.Header.Clone()
		r.Header.Del("X-Thread-Id")
	} else {
		r.Header = outboundHeader(x.r.Header)
	}
	return r
}

// pass forwards a request that Pleat has no part in, without holding its body.
func (x *exchange) pass() {
	// Without this an HTTP/1 server drains and closes the body when the reply begins, and a transport
	// that has yet to read its end drops the connection (go.dev/issue/15527). Other servers need nothing.
	_ = http.NewResponseController(x.w).EnableFullDuplex()
	defer x.r.Body.Close() // the transport may not read it once the handler has returned
	request := x.request()
	request.Stream, request.Length = x.r.Body, x.r.ContentLength
	x.sent = time.Now()
	reply, err := x.client.Do(x.r.Context(), request)
	defer x.record(reply, nil)
	if err != nil {
		x.unreachable(err)
		return
	}
	defer reply.Body.Close()
	x.relay(reply)
}

func (x *exchange) writeNote(h http.Header) {
	note, _ := json.Marshal(x.note) // numbers and names cannot fail
	h[NoteHeader] = []string{string(note)}
}

func (x *exchange) fail(status int, message string) {
	x.writeNote(x.w.Header())
	upstream.WriteError(x.w, status, message)
}

// statusClientLeft is for logs only: nobody is there to read it.
const statusClientLeft = 499

// unreachable assigns the blame for a call that brought no reply.
func (x *exchange) unreachable(err error) {
	ctx := x.r.Context()
	if ctx.Err() != nil {
		x.w.WriteHeader(statusClientLeft)
		return
	}
	x.Logger.WarnContext(ctx, "upstream call failed", "thread", x.note.Thread, "error", err)
	if errors.Is(err, errStalled) {
		x.fail(http.StatusGatewayTimeout, "The Anthropic API did not answer Pleat in time.")
		return
	}
	x.fail(http.StatusBadGateway, "Pleat could not reach the Anthropic API.")
}
