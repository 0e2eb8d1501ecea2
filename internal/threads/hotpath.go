package threads

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/store"
)

// plainUUIDs hands the UUIDs of single-row queries to pgx as arrays. pgx encodes a uuid.UUID by
// way of its text and a failed first attempt, which is a fifth of what Touch would cost this process.
type plainUUIDs struct{ store.DBTX }

func (db plainUUIDs) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	for i, arg := range args {
		if id, ok := arg.(uuid.UUID); ok {
			args[i] = [16]byte(id)
		}
	}
	return db.DBTX.QueryRow(ctx, sql, args...)
}

// sharedDeadline gives calls that start close together one context, which ends between seven
// eighths of timeout and timeout later. A timer for each call would wake the runtime's poller
// each time, and add a fifth to the CPU that a query takes in this process.
//
// While other calls keep finishing, the database is busy rather than away, so the context lasts up
// to busyTimeouts times as long.
type sharedDeadline struct {
	timeout time.Duration
	// finished counts the calls that the database has answered.
	finished atomic.Int64

	mu      sync.Mutex
	renewAt time.Time
	current context.Context
}

func (d *sharedDeadline) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); !now.Before(d.renewAt) {
		ctx, cancel := context.WithCancel(context.Background())
		d.watch(d.timeout, busyTimeouts, cancel)
		d.current, d.renewAt = ctx, now.Add(d.timeout/8)
	}
	return d.current
}

const busyTimeouts = 15

// watch cancels after a whole timeout in which no call finished, or when no rounds are left.
func (d *sharedDeadline) watch(timeout time.Duration, rounds int, cancel func()) {
	before := d.finished.Load()
	time.AfterFunc(timeout, func() {
		if rounds == 1 || d.finished.Load() == before {
			cancel()
		} else {
			d.watch(timeout, rounds-1, cancel)
		}
	})
}
