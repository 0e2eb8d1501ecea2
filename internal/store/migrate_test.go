package store_test

import (
	"context"
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func open(t *testing.T, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func migrations(bodies ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, body := range bodies {
		files[fmt.Sprintf("%05d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + body)}
	}
	return files
}

func column(t *testing.T, pool *pgxpool.Pool, query string) []string {
	t.Helper()
	rows, err := pool.Query(t.Context(), query)
	require.NoError(t, err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

const testTables = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'step%' ORDER BY 1"

func TestConcurrentStartsApplyEachMigrationOnce(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t) + "&pool_max_conns=1"
	files := migrations("CREATE TABLE step1 (n int);", "INSERT INTO step1 VALUES (1);", "UPDATE step1 SET n = n + 1;")
	var starts errgroup.Group
	for range 8 {
		pool := open(t, url)
		starts.Go(func() error { return store.MigrateFrom(t.Context(), pool, files) })
	}
	require.NoError(t, starts.Wait())
	pool := open(t, url)
	assert.Equal(t, []string{"2"}, column(t, pool, "SELECT n::text FROM step1"))
	assert.Equal(t, []string{"0", "1", "2", "3"}, column(t, pool, "SELECT version_id::text FROM goose_db_version ORDER BY id"))
}

func TestFailedMigrationLeavesNothingOfItself(t *testing.T) {
	t.Parallel()
	pool := open(t, storetest.URL(t))
	err := store.MigrateFrom(t.Context(), pool, migrations("CREATE TABLE step1 ();", "CREATE TABLE step2 ();\nSELECT 1/0;"))
	require.ErrorContains(t, err, "division by zero")
	assert.Equal(t, []string{"step1"}, column(t, pool, testTables))

	require.NoError(t, store.MigrateFrom(t.Context(), pool, migrations("CREATE TABLE step1 ();", "CREATE TABLE step2 ();")))
	assert.Equal(t, []string{"step1", "step2"}, column(t, pool, testTables))
}

func TestInterruptedMigrationLeavesNothingOfItself(t *testing.T) {
	t.Parallel()
	pool := open(t, storetest.URL(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var start errgroup.Group
	start.Go(func() error {
		return store.MigrateFrom(ctx, pool, migrations("CREATE TABLE step1 ();\nSELECT pg_sleep(600);"))
	})
	require.Eventually(t, func() bool {
		return len(column(t, pool, "SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep'")) > 0
	}, time.Minute, 10*time.Millisecond)
	cancel()
	require.Error(t, start.Wait())
	assert.Empty(t, column(t, pool, testTables))
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	pool := storetest.New(t)
	require.NoError(t, store.Migrate(t.Context(), pool))
	_, err := pool.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, true)")
	require.NoError(t, err)
	err = store.Migrate(t.Context(), pool)
	require.ErrorIs(t, err, store.ErrNewerSchema)
	assert.ErrorContains(t, err, "version 99999")
}
