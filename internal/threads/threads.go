// Package threads keeps the state of conversations in Postgres: each thread's head, its
// encrypted edit log and archive, its content-free outline and its shares. Any number of replicas
// can share one database, through a pooler in transaction mode too.
package threads

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
)

// How long a call waits for a Postgres that does not answer.
const (
	touchTimeout = 2 * time.Second
	callTimeout  = 10 * time.Second
)

// Store is an [engine.Store] on Postgres. It is safe for concurrent use. Make one with [New].
//
// Owners are UUIDs of a tenant and one of its users, and thread ids are 20 lower-case hex
// characters. Times are kept to the microsecond. Sources and the model and tool names of
// outlines are cut to 256 bytes, with U+FFFD for NUL and for invalid UTF-8.
type Store struct {
	pool    store.DB
	queries *store.Queries
	keyring *secrets.Keyring
	logger  *slog.Logger

	touches       touches
	touchDeadline sharedDeadline
	callTimeout   time.Duration

	archive *Archive
	backlog *backlog
	// flushing is held while drafts are written. It is a channel so that waiting can be given up.
	flushing   chan struct{}
	stopWriter context.CancelFunc
	writerDone chan struct{}
}

var _ engine.Store = (*Store)(nil)

// New returns a store and starts its background writers, which Close stops.
// A nil logger means the default one.
func New(pool *pgxpool.Pool, keyring *secrets.Keyring, logger *slog.Logger) *Store {
	s := newStore(pool, keyring, logger)
	ctx, cancel := context.WithCancel(context.Background())
	s.stopWriter, s.writerDone = cancel, make(chan struct{})
	go func() {
		defer close(s.writerDone)
		var archiver sync.WaitGroup
		archiver.Go(func() { s.archive.writeUntil(ctx.Done()) })
		s.writeUntil(ctx.Done())
		archiver.Wait()
	}()
	return s
}

func newStore(pool *pgxpool.Pool, keyring *secrets.Keyring, logger *slog.Logger) *Store {
	if logger == nil {
		logger = slog.Default()
	}
	s := &Store{
		pool: store.DB{Pool: pool}, queries: store.New(plainUUIDs{store.DB{Pool: pool}}), keyring: keyring, logger: logger,
		touchDeadline: sharedDeadline{timeout: touchTimeout},
		callTimeout:   callTimeout,
		backlog:       newBacklog(maxBacklogBytes),
		flushing:      make(chan struct{}, 1),
	}
	s.archive = &Archive{store: s, queue: newQueue(maxQueueBytes), flushing: make(chan struct{}, 1)}
	return s
}

// Close stops the background writers and writes the outlines and puts that are pending. It leaves
// the pool open, and may be called again.
func (s *Store) Close(ctx context.Context) error {
	s.stopWriter()
	select {
	case <-s.writerDone:
		return errors.Join(s.flush(ctx, everyThread), s.archive.Flush(ctx))
	case <-ctx.Done():
		return fmt.Errorf("write outlines: %w", ctx.Err())
	}
}

// Flush writes the thread's pending outline. Calls within a transaction (see [store.DB]) do not,
// so whoever starts one that reads the outline calls this first.
func (s *Store) Flush(ctx context.Context, ref engine.Ref) error {
	return s.withThread(ctx, ref, "write the thread's outline", func(ctx context.Context, k key) error {
		return s.flush(ctx, func(pending key) bool { return pending == k })
	})
}

// key is a Ref that could name a stored thread.
type key struct {
	tenant, user uuid.UUID
	thread       string
}

func parseRef(ref engine.Ref) (k key, ok bool) {
	tenant, tenantErr := uuid.Parse(ref.Tenant)
	user, userErr := uuid.Parse(ref.User)
	return key{tenant, user, ref.Thread}, tenantErr == nil && userErr == nil && isThreadID(ref.Thread)
}

func (k key) ref() engine.Ref {
	return engine.Ref{Owner: engine.Owner{Tenant: k.tenant.String(), User: k.user.String()}, Thread: k.thread}
}

const threadIDLength = 20

func isThreadID(id string) bool {
	if len(id) != threadIDLength {
		return false
	}
	for _, c := range []byte(id) {
		if (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return true
}

// withThread runs one call on a thread under the time limit, and says in its error what failed.
func (s *Store) withThread(ctx context.Context, ref engine.Ref, what string, call func(context.Context, key) error) error {
	k, ok := parseRef(ref)
	if !ok {
		return engine.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	return describe(what, call(ctx, k))
}

// describe turns a missing row into ErrNotFound, and adds what was being done to real failures.
func describe(what string, err error) error {
	switch {
	case err == nil, errors.Is(err, engine.ErrNotFound), errors.Is(err, engine.ErrConflict):
		return err
	case errors.Is(err, pgx.ErrNoRows):
		return engine.ErrNotFound
	default:
		return fmt.Errorf("%s: %w", what, err)
	}
}
