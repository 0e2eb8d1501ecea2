package store_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestOpenErrorsHideThePassword(t *testing.T) {
	t.Parallel()
	nowhere := "host=" + t.TempDir()
	for url, want := range map[string]string{
		"postgres://u:hunter2@/db?" + nowhere:               "reach the database",
		"password=hunter2 " + nowhere:                       "reach the database",
		"postgres://u:a@hunter2@127.0.0.1/db?" + nowhere:    "percent-encode",
		"postgres://u:12/hunter2@127.0.0.1/db?" + nowhere:   "percent-encode",
		"postgres://u:%zzhunter2@/db?" + nowhere:            "percent-encode",
		"postgres://u:hunter2@/db?port=none&" + nowhere:     "not valid",
		"mysql://u:hunter2@/db?" + nowhere:                  "not valid",
		"password = 'hunter2 hunter2' port=none " + nowhere: "not valid",
		" ": "not valid",
	} {
		_, err := store.Open(t.Context(), url)
		require.ErrorContains(t, err, want, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOpenTakesAURLAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	pool := open(t, "\ufeff "+strings.Replace(storetest.URL(t), "postgres:", "PostgreSQL:", 1)+"\r\n")
	assert.Equal(t, []string{"pleat"}, column(t, pool, "SELECT current_user::text"))
}

// PgBouncer may run each transaction on another connection.
func TestNoStateIsLeftInTheSessionByDefault(t *testing.T) {
	t.Parallel()
	pool := open(t, strings.Replace(storetest.URL(t), "default_query_exec_mode=cache_statement", "pool_max_conns=1", 1))
	require.NoError(t, store.Migrate(t.Context(), pool))
	assert.Empty(t, column(t, pool, "SELECT name FROM pg_prepared_statements"))
	assert.Empty(t, column(t, pool, "SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"))
}
