package upstream

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/singleflight"
)

const (
	knownModels   = 1024
	windowLife    = time.Hour
	failureLife   = 30 * time.Second
	lookupTimeout = 3 * time.Second
	maxModelName  = 200
)

// Windows looks context windows up in the Models API and remembers them. It is safe for concurrent use.
type Windows struct {
	now     func() time.Time
	known   *lru.Cache[string, window]
	lookups singleflight.Group
	// failed is by key too, so that one user's bad key does not hide a model from the others.
	failed *lru.Cache[failure, time.Time]
}

type window struct {
	tokens  int
	expires time.Time
}

type failure struct {
	model string
	key   uint64
}

// NewWindows returns an empty cache, whose entries age by now.
func NewWindows(now func() time.Time) *Windows {
	w := &Windows{now: now}
	// New fails only for a size below 1.
	w.known, _ = lru.New[string, window](knownModels)
	w.failed, _ = lru.New[failure, time.Time](knownModels)
	return w
}

// Known returns a model's context window if that needs no look-up.
func (w *Windows) Known(model string) (tokens int, fresh bool) {
	entry, ok := w.known.Get(model)
	return entry.tokens, ok && w.now().Before(entry.expires)
}

// Of returns a model's context window, or zero if it is unknown. Only the first callers for a model
// wait; later ones get the remembered window while it is refreshed.
func (w *Windows) Of(ctx context.Context, model string, account Account) int {
	entry, ok := w.known.Get(model)
	if ok && w.now().Before(entry.expires) {
		return entry.tokens
	}
	if model == "" || len(model) > maxModelName || strings.ContainsAny(model, `/\`) || strings.HasPrefix(model, ".") {
		return 0
	}
	who := failure{model, xxh3.HashString(account.Key)}
	if until, failed := w.failed.Get(who); failed && w.now().Before(until) {
		return entry.tokens
	}
	lookup := w.lookups.DoChan(model, func() (any, error) {
		if tokens, ok := w.lookUp(context.WithoutCancel(ctx), model, account); ok {
			w.known.Add(model, window{tokens, w.now().Add(windowLife)})
		} else {
			w.failed.Add(who, w.now().Add(failureLife))
		}
		return struct{}{}, nil
	})
	if !ok {
		select {
		case <-lookup:
			entry, _ = w.known.Get(model)
		case <-ctx.Done():
		}
	}
	return entry.tokens
}

func (w *Windows) lookUp(ctx context.Context, model string, account Account) (tokens int, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	body, err := account.fetch(ctx, Request{Method: http.MethodGet, Path: "/v1/models/" + model})
	var info struct {
		Tokens int `json:"max_input_tokens"` // null where the API does not say
	}
	if err != nil || json.Unmarshal(body, &info) != nil {
		return 0, false
	}
	return max(info.Tokens, 0), true
}
