// Package usage keeps one row for each upstream call, and reports on them.
package usage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
)

const (
	flushInterval = 200 * time.Millisecond
	writeTimeout  = 10 * time.Second
	batchSize     = 2000
	// maxBacklog bounds the calls that wait for the database, at about 600 bytes each.
	maxBacklog = 100_000

	uniqueViolation = "23505"
)

// copier is the part of a pool that a Writer needs.
type copier interface {
	CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
}

// batch is written whole or not at all, by one statement. Once it has been tried it never changes,
// so trying it again either writes it or collides with its own rows.
type batch struct {
	firstID int64
	calls   []pleat.Call
	tried   bool
}

// Writer writes calls to the database in the background, each exactly once. It is safe for
// concurrent use. Get one from NewWriter.
type Writer struct {
	db      copier
	logger  *slog.Logger
	stop    context.CancelFunc
	stopped chan struct{}

	mu sync.Mutex
	// backlog is oldest first, and holds waiting calls.
	backlog []*batch
	waiting int
	dropped int
	// spare is the emptied slice of a written batch.
	spare []pleat.Call
}

// NewWriter returns a writer that runs until Close.
func NewWriter(pool *pgxpool.Pool, logger *slog.Logger) *Writer { return newWriter(pool, logger) }

func newWriter(db copier, logger *slog.Logger) *Writer {
	ctx, stop := context.WithCancel(context.Background())
	w := &Writer{db: db, logger: logger, stop: stop, stopped: make(chan struct{})}
	go w.run(ctx)
	return w
}

// Record queues a call and never waits for the database. With a full backlog it drops the call.
func (w *Writer) Record(call pleat.Call) {
	call.Model, call.RequestID = clip(call.Model), clip(call.RequestID)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == maxBacklog {
		w.dropped++
		return
	}
	if n := len(w.backlog); n == 0 || w.backlog[n-1].tried || len(w.backlog[n-1].calls) == batchSize {
		w.backlog = append(w.backlog, &batch{firstID: rand.Int64N(1 << 62), calls: w.spare})
		w.spare = nil
	}
	last := w.backlog[len(w.backlog)-1]
	last.calls = append(last.calls, call)
	w.waiting++
}

// Backlog returns how many calls wait to be written, and how many were ever dropped.
func (w *Writer) Backlog() (waiting, dropped int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waiting, w.dropped
}

// Close writes the backlog within ctx. Its error says how many calls were lost.
func (w *Writer) Close(ctx context.Context) error {
	w.stop()
	<-w.stopped
	if err := w.flush(ctx); err != nil {
		waiting, _ := w.Backlog()
		return fmt.Errorf("write the usage of the last %d calls: %w", waiting, err)
	}
	return nil
}

func (w *Writer) run(ctx context.Context) {
	defer close(w.stopped)
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := w.flush(ctx)
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			w.logger.WarnContext(ctx, "usage cannot be written, and waits in memory", "error", err)
		case err == nil && failing:
			_, dropped := w.Backlog()
			w.logger.InfoContext(ctx, "usage is written again", "dropped_since_start", dropped)
		}
		failing = err != nil
	}
}

// flush writes the batches that there are when it begins. Only one may run at a time.
func (w *Writer) flush(ctx context.Context) error {
	w.mu.Lock()
	batches := len(w.backlog)
	w.mu.Unlock()
	for range batches {
		w.mu.Lock()
		b := w.backlog[0]
		b.tried = true
		w.mu.Unlock()

		if err := w.write(ctx, b); err != nil {
			return err
		}
		clear(b.calls)
		w.mu.Lock()
		w.backlog[0] = nil
		w.backlog, w.waiting, w.spare = w.backlog[1:], w.waiting-len(b.calls), b.calls[:0]
		w.mu.Unlock()
	}
	return nil
}

func (w *Writer) write(ctx context.Context, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := w.db.CopyFrom(ctx, pgx.Identifier{"usage_calls"}, callColumns(), pgx.CopyFromSlice(len(b.calls), func(i int) ([]any, error) {
		return callValues(b.firstID+int64(i), &b.calls[i]), nil
	}))
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok && reply.Code == uniqueViolation && reply.ConstraintName == "usage_calls_pkey" {
		return nil // An earlier try committed, and its reply was lost.
	}
	return err
}
