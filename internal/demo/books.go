package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/usage"
)

// books keeps the gateway's calls with the made-up time of each. A gateway dates usage by the real
// clock alone, since a client that could choose the day would escape its spend cap.
type books struct {
	world *world

	mu sync.Mutex
	// dates is by request id.
	dates map[string]time.Time
	calls []pleat.Call
}

func newBooks(w *world) *books { return &books{world: w, dates: map[string]time.Time{}} }

// RoundTrip passes a call of the gateway to the simulator.
func (b *books) RoundTrip(r *http.Request) (*http.Response, error) {
	at := b.world.now()
	reply, err := b.world.RoundTrip(r)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.dates[reply.Header.Get("Request-Id")] = at
	}
	return reply, err
}

func (b *books) record(call pleat.Call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if at, ok := b.dates[call.RequestID]; ok {
		call.Started = at
	}
	b.calls = append(b.calls, call)
}

// backdate replaces the usage in a database that no gateway is using with the same calls at their made-up times.
func (b *books) backdate(ctx context.Context, databaseURL string, logger *slog.Logger) error {
	pool, err := store.Open(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	if _, err := pool.Exec(ctx, "TRUNCATE usage_calls, usage_days, usage_thread_days, spend"); err != nil {
		return fmt.Errorf("date the usage: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	writer := usage.NewWriter(pool, logger)
	for _, call := range b.calls {
		writer.Record(call)
	}
	return writer.Close(ctx)
}
