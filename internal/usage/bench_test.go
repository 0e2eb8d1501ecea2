package usage_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
)

// seed makes 1,000 users with 100 threads each, and 50 calls a thread, all in December 2026. A
// thread uses two models, and one in five runs past midnight. The indexes are built afterwards.
const seed = `
SET maintenance_work_mem = '256MB'; SET work_mem = '256MB'; SET jit = off; SET TIME ZONE 'UTC';
INSERT INTO users (tenant_id, name, role) SELECT id, 'member-' || n, 'member' FROM tenants, generate_series(1, 999) n;
INSERT INTO threads (tenant_id, user_id, id, version, seen_at, previous_seen_at, created_at, calibration)
SELECT tenant_id, id, left(md5(name || ' ' || n), 20), 1, at, at, at, '{}'
FROM (SELECT u.*, n, timestamptz '2026-12-01' + (n - random()) * interval '0.3 days' AS at FROM users u, generate_series(1, 100) n) t;
INSERT INTO outlines (tenant_id, user_id, thread_id, updated_at) SELECT tenant_id, user_id, id, seen_at FROM threads;

CREATE TEMP TABLE indexes AS SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'usage_calls';
ALTER TABLE usage_calls SET UNLOGGED, DROP CONSTRAINT usage_calls_pkey;
DO $$ DECLARE i record; BEGIN FOR i IN TABLE indexes LOOP EXECUTE format('DROP INDEX IF EXISTS %I', i.indexname); END LOOP; END $$;
INSERT INTO usage_calls
SELECT tenant_id, user_id, created_at + n * interval '6 minutes', t.number * 100 + n, 4000, 10, 60000, 2000, 0, 500,
    random() / 10, 0.02, 0, 200, true, false, false, true, 'messages', id, 'key-' || (hashtext(user_id::text) & 3),
    CASE WHEN n % 10 = 0 THEN 'claude-haiku-4-5' WHEN t.number % 3 = 0 THEN 'claude-sonnet-5-6' ELSE 'claude-opus-5-6' END,
    'auto', 'req_' || t.number * 100 + n, '{}', '{}'
FROM (SELECT *, row_number() OVER (ORDER BY created_at) AS number FROM threads) t, generate_series(1, 50) n;
DO $$ DECLARE i record; BEGIN FOR i IN TABLE indexes LOOP EXECUTE i.indexdef; END LOOP; END $$;
INSERT INTO limits (subject, scope, tenant_id, user_id, monthly_dollars) SELECT id, 'user', tenant_id, id, 500 FROM users;
ANALYZE`

// BenchmarkLargeTenant times whole requests of the admin API over 5 million calls. It needs 2.5 GB of disk.
func BenchmarkLargeTenant(b *testing.B) {
	g := gatewaytest.Start(b, gatewaytest.Options{})
	conn, err := pgx.Connect(b.Context(), g.Config.DatabaseURL)
	require.NoError(b, err)
	defer conn.Close(b.Context())
	_, err = conn.PgConn().Exec(b.Context(), seed).ReadAll()
	require.NoError(b, err)
	var thread string
	var calls int
	require.NoError(b, conn.QueryRow(b.Context(), `SELECT (SELECT min(id) FROM threads), sum(calls)::bigint FROM usage_days`).Scan(&thread, &calls))
	require.Equal(b, 5_000_000, calls)

	const month = "usage?period=2026-12&by="
	for _, path := range []string{
		month + "day", month + "user", month + "key", month + "model", month + "mode", month + "thread",
		month + "thread&user=member-7", month + "user&model=claude-opus-5-6", "usage?thread=THREAD", "usage.csv?period=2026-12&by=user",
		"usage/calls", "usage/calls?user=member-7", "usage/calls?thread=THREAD", "usage/calls?request_id=req_5000001",
		"usage/calls?mode=auto", "usage/calls?mode=observe",
		"usage/calls?model=claude-haiku-4-5&to=2026-12-15", "threads", "threads?user=member-7", "users", "limits/users",
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				reply := g.Do(g.AdminToken, http.MethodGet, "/admin/v1/"+strings.Replace(path, "THREAD", thread, 1), "")
				require.Equal(b, http.StatusOK, reply.Status, reply.Body)
			}
		})
	}
}
