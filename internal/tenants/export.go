package tenants

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// maxExports bounds the connections that exports may hold.
const maxExports = 2

// ErrBusy is fit to show to the caller.
var ErrBusy = errors.New("too many exports are running; try again when one has finished")

// exportQueries makes one query for the tenant's row and one for each table with a tenant_id, so
// that a new table cannot be left out. Keys and content are sealed, and whatever is sealed is
// bytea, so leaving those columns out leaves out both. Fingerprints are of no use elsewhere.
const exportQueries = `
SELECT format('SELECT json_build_object(''table'', %L, ''row'', r)::text FROM (SELECT %s FROM %I WHERE %I = $1) r',
    c.relname, string_agg(quote_ident(a.attname), ', ' ORDER BY a.attnum), c.relname, owner.attname)
FROM pg_class c
JOIN pg_attribute owner ON owner.attrelid = c.oid AND owner.attname = CASE c.relname WHEN 'tenants' THEN 'id' ELSE 'tenant_id' END
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'tenants'::regclass)
    AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname NOT IN ('entries', 'installation')
    AND a.atttypid NOT IN ('bytea'::regtype, 'bytea[]'::regtype) AND a.attname NOT IN ('anchor', 'last_anchor')
GROUP BY c.relname, owner.attname
ORDER BY c.relname <> 'tenants', c.relname <> 'users', c.relname`

// Export writes one snapshot of the tenant's rows to w as JSON lines, without keys or content.
// It may return ErrBusy, before it has written anything.
func (s *Service) Export(ctx context.Context, tenant uuid.UUID, w io.Writer) error {
	select {
	case s.exporting <- struct{}{}:
		defer func() { <-s.exporting }()
	default:
		return ErrBusy
	}
	var count int64
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, exportQueries) // Reading the rows gives the error.
		queries, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		for _, query := range queries {
			var line string
			rows, _ := tx.Query(ctx, query, tenant)
			if _, err := pgx.ForEachRow(rows, []any{&line}, func() error {
				count++
				_, err := fmt.Fprintln(w, strings.ReplaceAll(line, "\n", " ")) // A json column keeps its white space.
				return err
			}); err != nil {
				return err
			}
		}
		_, err = fmt.Fprintf(w, "{\"end\":true,\"rows\":%d}\n", count)
		return err
	})
	if err != nil {
		return fmt.Errorf("export the tenant: %w", err)
	}
	return nil
}
