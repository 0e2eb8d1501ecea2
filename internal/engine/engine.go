// Package engine applies the core to threads whose state is in a Store. It finds a request's
// thread, keeps its parsed view and its log in a cache, and commits each edit before the request
// that uses it leaves. No decision depends on what the cache holds.
package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// ErrUnavailable reports that the store did not answer, and the cache could not stand in for it.
var ErrUnavailable = errors.New("the thread store is unavailable")

const (
	defaultCacheBytes = 256 << 20
	// attempts bounds the rounds of deciding again after losing to another writer.
	attempts = 16
	// backgroundWorkers bounds the requests whose bodies are held for work that they did not wait for.
	backgroundWorkers = 32
)

// Config describes an Engine. Store, Prices and Logger are required.
type Config struct {
	Store Store
	// Archive keeps messages. Without one there are no unfolds, handoffs or transcripts.
	Archive Archive
	Prices  prices.Table
	Logger  *slog.Logger
	// CacheBytes bounds the memory for threads, of which a quarter goes to those read from the archive. Zero means 256 MB.
	CacheBytes int64
}

// Engine rewrites requests. It is safe for concurrent use.
type Engine struct {
	Config
	cache   *cache
	loaded  *sizedCache[epochKey, *epoch]
	breaker breaker
	// workers holds a token for each piece of background work.
	workers chan struct{}
}

// New returns an engine.
func New(c Config) *Engine {
	bytes := cmp.Or(c.CacheBytes, defaultCacheBytes)
	return &Engine{Config: c, cache: newCache(bytes - bytes/4), loaded: newSizedCache[epochKey, *epoch](bytes / 4), workers: make(chan struct{}, backgroundWorkers)}
}

// Price returns a model's price, and whether the table has one of its own for it.
func (e *Engine) Price(model string) (prices.Price, bool) { return e.Prices.Of(model) }

// threadID derives a public id that is the same on every replica and differs between owners.
func threadID(owner Owner, source string) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{owner.Tenant, owner.User, source}, "\x00")))
	return hex.EncodeToString(sum[:10])
}

// RefOf returns the thread that an owner's client knows by a name of its own choosing.
func RefOf(owner Owner, name string) Ref { return Ref{owner, threadID(owner, name)} }

// sourceOf returns the client's own name for a conversation, or "".
func sourceOf(o messages.Origin) string {
	source := cmp.Or(o.Thread, o.Session)
	if source != "" && o.Agent != "" {
		source += "/" + o.Agent
	}
	return source
}

// state is a thread as of one version. It is never modified once it is in the cache.
type state struct {
	Head
	// exists is false for a thread that the store does not hold yet.
	exists   bool
	log      *rewrite.Log
	logBytes int
	shape    messages.Shape
	index    *index
	keeper   *keeper
}

// catchUp returns the state that has head, reading only the entries that known lacks.
func (e *Engine) catchUp(ctx context.Context, ref Ref, known state, head Head) (state, error) {
	next := known
	next.Head, next.exists = head, true
	if known.log != nil && known.Version == head.Version {
		return next, nil
	}
	if known.log == nil || head.Version == 0 {
		next.log, next.logBytes, next.keeper, known.Version = &rewrite.Log{}, 0, nil, 0
	}
	if head.Version == 0 {
		return next, nil
	}
	entries, whole, err := e.Store.Entries(ctx, ref, known.Version)
	if err != nil {
		return known, err
	}
	if next.Version = known.Version; whole {
		next.log, next.logBytes, next.Version, next.keeper = &rewrite.Log{}, 0, 0, nil // the archive may be gone too
	}
	records := make([]rewrite.Record, len(entries))
	for i, entry := range entries {
		if err := json.Unmarshal(entry.Data, &records[i], jsontext.AllowInvalidUTF8(true)); err != nil {
			return known, fmt.Errorf("entry %d of thread %s cannot be read", entry.Version, ref.Thread) // err would quote content
		}
	}
	return next.with(records, entries), nil
}

// with returns the state after records, which entries encode.
func (s state) with(records []rewrite.Record, entries []Entry) state {
	if len(records) > 0 {
		s.log = s.log.With(records...)
	}
	for _, entry := range entries {
		s.Version, s.logBytes = entry.Version, s.logBytes+len(entry.Data)
	}
	return s
}

// load returns a thread's current state, and changes nothing.
func (e *Engine) load(ctx context.Context, ref Ref, known state) (state, error) {
	head, err := e.Store.Head(ctx, ref)
	if err != nil {
		return known, err
	}
	return e.catchUp(ctx, ref, known, head)
}

func encode(records []rewrite.Record) ([]Entry, error) {
	entries := make([]Entry, len(records))
	for i, r := range records {
		data, err := json.Marshal(r, json.Deterministic(true))
		if err != nil {
			return nil, fmt.Errorf("encoding a record: %w", err)
		}
		entries[i] = Entry{Version: Version(rand.Int64() | 1), Data: data} //nolint:gosec // a version has to be unique, not secret
		if r.Edit != nil {
			entries[i].Root, entries[i].Anchor = r.Edit.Root, r.Edit.Anchor
		}
	}
	return entries, nil
}

// commit appends records to the log that s ends.
func (e *Engine) commit(ctx context.Context, ref Ref, s state, records []rewrite.Record) (state, error) {
	entries, err := encode(records)
	if err == nil {
		err = e.Store.Append(ctx, ref, s.Version, entries)
	}
	if err != nil {
		return s, err
	}
	return s.with(records, entries), nil
}

// record appends a record that does not depend on what the log holds.
func (e *Engine) record(ctx context.Context, ref Ref, r rewrite.Record) (err error) {
	s := e.cache.get(ref)
	for range attempts {
		if s, err = e.load(ctx, ref, s); err != nil {
			return err
		}
		if r.Retire > 0 && !s.log.InForce(r.Retire) { // the thread has been deleted meanwhile
			return nil
		}
		if s, err = e.commit(ctx, ref, s, []rewrite.Record{r}); !errors.Is(err, ErrConflict) {
			break
		}
	}
	if err == nil {
		e.cache.put(ref, s)
	}
	return err
}
