package pleat

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// Config describes an Engine. The zero Config works, and keeps threads in memory.
type Config struct {
	// Store keeps the threads. Nil means a MemoryStore, which is then the Archive too.
	Store Store
	// Archive keeps their messages. Without one, folding and recall work, but there are no unfolds,
	// handoffs or transcripts, and recall reaches neither subagents nor what a client compacts away.
	Archive Archive
	// Upstream is the API's base URL. Empty means https://api.anthropic.com.
	Upstream string
	// Transport carries upstream calls. Nil means one that is tuned for many long streams, and uses no proxy.
	Transport http.RoundTripper
	// Logger gets faults, never content or keys. Nil discards them.
	Logger *slog.Logger
	// Prices is what models cost. Nil means DefaultPrices.
	Prices Prices
	// Record, if not nil, is told of every upstream call when it ends. It must not wait.
	Record func(Call)
	// CacheBytes bounds the memory for parsed threads and their edits. Zero means 256 MB.
	CacheBytes int64
	// MaxBodyBytes bounds a request's body, before and after decompression. Zero means 256 MB.
	MaxBodyBytes int64
	// BodyBytes bounds the memory for all request bodies together, of which one owner gets half at
	// most; a larger body takes that half and goes alone. Zero means 256 MB.
	BodyBytes int64
	// Stall is how long a request may queue for that memory, and how long an upload or a client that
	// reads a reply may make no progress. Zero means 30 s.
	Stall time.Duration
	// ReplayClock makes fold decisions take the time from a request's Date header, to replay recorded traffic.
	ReplayClock bool
}

// Engine folds the threads of one Store. It is safe for concurrent use, and any number of engines
// may share a store.
type Engine struct {
	threads   *engine.Engine
	forwarder *forward.Forwarder
}

// New returns an engine.
func New(c Config) (*Engine, error) {
	if c.Store == nil {
		memory := NewMemoryStore()
		if c.Store = memory; c.Archive == nil {
			c.Archive = memory
		}
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Prices == nil {
		c.Prices = DefaultPrices()
	}
	client, err := upstream.New(c.Upstream, c.Transport)
	if err != nil {
		return nil, err
	}
	threads := engine.New(engine.Config{Store: c.Store, Archive: c.Archive, Prices: c.Prices, Logger: c.Logger, CacheBytes: c.CacheBytes})
	return &Engine{threads, forward.New(forward.Config{
		Engine: threads, Client: client, Logger: c.Logger, Record: c.Record, MaxBodyBytes: c.MaxBodyBytes,
		BodyBytes: c.BodyBytes, Stall: c.Stall, ReplayClock: c.ReplayClock,
	})}, nil
}

// Forward serves one /v1 request of an authenticated caller: it folds the history, sends it upstream
// under the caller's key and relays the reply, with a Note in NoteHeader. If the upstream cuts its
// reply short, Forward panics with http.ErrAbortHandler, which middleware must let through.
func (e *Engine) Forward(w http.ResponseWriter, r *http.Request, c Caller) {
	e.forwarder.Forward(w, r, c, Hooks{})
}

// Wait returns once the work that requests left to the background is done. Call it before closing an Archive.
func (e *Engine) Wait() { e.threads.Wait() }

// Asker returns a Ranking's Ask for trying a reranker out: it calls the API under the caller's key, and the call is recorded.
func (e *Engine) Asker(c Caller) func(ctx context.Context, body []byte) ([]byte, error) {
	return e.forwarder.Asker(c)
}

// WriteError answers in the API's error envelope. It tells clients to retry only what may pass by
// itself, unless the X-Should-Retry header is already set.
func WriteError(w http.ResponseWriter, status int, message string) {
	upstream.WriteError(w, status, message)
}
