package storetest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func TestNewGivesSeparateMigratedDatabases(t *testing.T) {
	t.Parallel()
	for range 2 {
		pool := storetest.New(t)
		var version int
		require.NoError(t, pool.QueryRow(t.Context(), "SELECT max(version_id) FROM goose_db_version").Scan(&version))
		assert.Positive(t, version)
		_, err := pool.Exec(t.Context(), "CREATE TABLE only_once ()")
		require.NoError(t, err)
	}
}

func TestURLGivesAnEmptyDatabaseUntilTheTestEnds(t *testing.T) {
	t.Parallel()
	var url string
	t.Cleanup(func() {
		pool := storetest.New(t)
		var left bool
		require.NoError(t, pool.QueryRow(context.Background(),
			"SELECT EXISTS (SELECT FROM pg_database WHERE datname LIKE 'test%' AND strpos($1, datname) > 0)", url).Scan(&left))
		assert.False(t, left)
	})
	url = storetest.URL(t)
	pool, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	defer pool.Close()
	var tables int
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").Scan(&tables))
	assert.Zero(t, tables)
}

func BenchmarkNew(b *testing.B) {
	storetest.New(b)
	for b.Loop() {
		storetest.New(b).Close()
	}
}
