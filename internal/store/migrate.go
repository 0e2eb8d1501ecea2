package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pleat-gateway/pleat/db"
)

// ErrNewerSchema reports a database that a later release has migrated.
var ErrNewerSchema = errors.New("the database was written by a newer release of Pleat")

// Migrate applies the migrations that the database lacks, each in a transaction
// of its own. Any number of gateways may call it at once. It fails with
// ErrNewerSchema, and changes nothing, if the database is ahead of this release.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	migrations, err := fs.Sub(db.Schema, "schema")
	if err == nil {
		err = migrate(ctx, pool, migrations)
	}
	if err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

func migrate(ctx context.Context, pool *pgxpool.Pool, migrations fs.FS) error {
	conns := stdlib.OpenDBFromPool(pool)
	defer conns.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conns, migrations,
		goose.WithSessionLocker(transactionLock{cancelled: ctx.Err}),
		goose.WithIsolateDDL(true), // goose opens no transactions: the lock is one
		goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// Status creates the version table under the lock. The calls below would do so outside it.
	if _, err := provider.Status(ctx); err != nil {
		return err
	}
	for {
		current, known, err := provider.GetVersions(ctx)
		switch {
		case err != nil:
			return err
		case current > known:
			return fmt.Errorf("%w (its schema is version %d, this release knows %d): "+
				"upgrade the gateway, or restore a backup from before the upgrade", ErrNewerSchema, current, known)
		case current == known:
			return nil
		}
		if _, err := provider.UpByOne(ctx); err != nil && !errors.Is(err, goose.ErrNoNextVersion) {
			return err
		}
	}
}

// transactionLock makes goose work inside a transaction that holds an advisory
// lock. Unlike a session lock it is sound behind PgBouncer, and unlike a lease
// it ends together with the work of a gateway that dies.
type transactionLock struct {
	// cancelled tells whether goose may have stopped between two statements.
	// The context that it unlocks with does not.
	cancelled func() error
}

// SessionLock begins the transaction and waits for the lock.
func (transactionLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	// The key is "pleat" in ASCII. Read committed lets a waiter see the holder's work.
	_, err := conn.ExecContext(ctx,
		"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'706c656174'::bigint)")
	return err
}

// SessionUnlock ends the transaction. After a failed statement, COMMIT rolls back.
func (l transactionLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	end, cancelled := "COMMIT", l.cancelled()
	if cancelled != nil {
		end = "ROLLBACK"
	}
	_, err := conn.ExecContext(ctx, end)
	return errors.Join(cancelled, err)
}
