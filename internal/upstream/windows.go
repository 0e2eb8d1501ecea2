package upstream

import (
	"context"
	"io"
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
	client  *Client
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
func NewWindows(client *Client, now func() time.Time) *Windows {
	w := &Windows{client: client, now: now}
	// New fails only for a size below 1.
	w.known, _ = lru.New[string, window](knownModels)
	w.failed, _ = lru.New[failure, time.Time](knownModels)
	return w
}

// Of returns a model's context window, or zero if it is unknown. Only the first callers for a model
// wait; later ones get the remembered window while it is refreshed.
func (w *Windows) Of(ctx context.Context, model, key string) int {
	entry, ok := w.known.Get(model)
	if ok && w.now().Before(entry.expires) {
		return entry.tokens
	}
	if model == "" || len(model) > maxModelName || strings.ContainsAny(model, `/\`) || strings.HasPrefix(model, ".") {
		return 0
	}
	who := failure{model, xxh3.HashString(key)}
	if until, failed := w.failed.Get(who); failed && w.now().Before(until) {
		return entry.tokens
	}
	lookup := w.lookups.DoChan(model, func() (any, error) {
		if tokens, ok := w.lookUp(context.WithoutCancel(ctx), model, key); ok {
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

func (w *Windows) lookUp(ctx context.Context, model, key string) (tokens int, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	reply, err := w.client.Do(ctx, Request{Method: http.MethodGet, Path: "/v1/models/" + model, Key: key})
	if err != nil {
		return 0, false
	}
	defer reply.Body.Close()
	var info struct {
		Tokens int `json:"max_input_tokens"` // null where the API does not say
	}
	if reply.StatusCode != http.StatusOK || json.UnmarshalRead(io.LimitReader(reply.Body, 1<<20), &info) != nil {
		return 0, false
	}
	return max(info.Tokens, 0), true
}
