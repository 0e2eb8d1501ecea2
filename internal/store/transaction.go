package store

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DB is a pool whose Exec, Query, QueryRow and Begin join the transaction that their context
// carries, if any. Whatever an admin operation writes must go through one, so that it commits
// together with its audit row.
type DB struct{ *pgxpool.Pool }

type transactionKey struct{}

type transaction struct {
	tx pgx.Tx
	// ended sends work that outlives the transaction back to the pool.
	ended     atomic.Bool
	committed []func()
}

func transactionOf(ctx context.Context) *transaction {
	if t, ok := ctx.Value(transactionKey{}).(*transaction); ok && !t.ended.Load() {
		return t
	}
	return nil
}

// Transact runs work with a context that carries a transaction, and commits if work returns nil.
// Within another Transact it joins that one. The context serves one goroutine at a time.
func (db DB) Transact(ctx context.Context, work func(context.Context) error) error {
	if InTransaction(ctx) {
		return work(ctx)
	}
	t := new(transaction)
	err := pgx.BeginFunc(ctx, db.Pool, func(tx pgx.Tx) error {
		t.tx = tx
		defer t.ended.Store(true)
		return work(context.WithValue(ctx, transactionKey{}, t))
	})
	if err != nil {
		return err
	}
	for _, hook := range t.committed {
		hook()
	}
	return nil
}

// InTransaction reports whether ctx carries a transaction.
func InTransaction(ctx context.Context) bool { return transactionOf(ctx) != nil }

// AfterCommit runs hook once the transaction that ctx carries has committed, or at once if there
// is none. It is the moment to drop a cache.
func AfterCommit(ctx context.Context, hook func()) {
	if t := transactionOf(ctx); t != nil {
		t.committed = append(t.committed, hook)
		return
	}
	hook()
}

func (db DB) via(ctx context.Context) DBTX {
	if t := transactionOf(ctx); t != nil {
		return t.tx
	}
	return db.Pool
}

// Exec implements DBTX.
func (db DB) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return db.via(ctx).Exec(ctx, sql, args...)
}

// Query implements DBTX.
func (db DB) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return db.via(ctx).Query(ctx, sql, args...)
}

// QueryRow implements DBTX.
func (db DB) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return db.via(ctx).QueryRow(ctx, sql, args...)
}

// Begin starts a transaction, or a savepoint in the one that ctx carries.
func (db DB) Begin(ctx context.Context) (pgx.Tx, error) {
	if t := transactionOf(ctx); t != nil {
		return t.tx.Begin(ctx)
	}
	return db.Pool.Begin(ctx)
}
