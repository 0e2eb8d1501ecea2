//go:build unix

package store_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestOnlyADeadConnectionIsPinged(t *testing.T) {
	t.Parallel()
	pool := storetest.New(t)
	conn, err := pool.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	idle := pgxpool.ShouldPingParams{Conn: conn.Conn(), IdleDuration: time.Hour}
	assert.False(t, pool.Config().ShouldPing(t.Context(), idle))

	var ended bool
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT pg_terminate_backend($1, 120000)", conn.Conn().PgConn().PID()).Scan(&ended))
	require.True(t, ended)
	assert.True(t, pool.Config().ShouldPing(t.Context(), idle))
	conn.Release()
	_, err = pool.Exec(t.Context(), "SELECT 1")
	assert.NoError(t, err, "the pool passes over the dead connection")
}
