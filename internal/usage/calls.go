package usage

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// Call is the stored row of a pleat.Call.
type Call struct {
	Started                                            time.Time
	DurationMS, Status                                 int
	User, Thread, Purpose, Key, Model, Mode, RequestID string
	SharedKey, InputEstimated, OutputEstimated         bool
	Tokens                                             pleat.Tokens
	// Price holds dollars for a million tokens, by class.
	Price                     map[string]float64
	PriceKnown                bool
	Dollars, Saved, WouldSave float64
	// Charges is nil where Dollars is just Tokens at Price.
	Charges []pleat.Charge
	// Note is JSON, as the release that served the call wrote it.
	Note []byte

	id int64
}

// cursorFormat holds the start of a page's first call, in microseconds, and its id.
const cursorFormat = "%d.%d\n"

// Calls lists the calls that f selects, newest first. A requestID that is not empty narrows them further.
func (r *Reader) Calls(ctx context.Context, f Filter, requestID string, q tenants.Query) (tenants.Page[Call], error) {
	var page tenants.Page[Call]
	where, err := r.where(ctx, f)
	if err != nil {
		return page, err
	}
	// No index leads to a key or a mode, so the rollup says which days to look in.
	if tenants.Trim(f.Thread) == "" && tenants.Trim(f.Key+f.Mode) != "" {
		where.terms = append(where.terms, fmt.Sprintf(`started_at >= (SELECT min(day)::timestamp AT TIME ZONE 'UTC' FROM usage_days WHERE %[1]s)
			AND started_at < (SELECT (max(day) + 1)::timestamp AT TIME ZONE 'UTC' FROM usage_days WHERE %[1]s)`, where))
	}
	where.match("request_id", requestID)
	if !f.From.IsZero() {
		where.add("started_at >= %s", f.From)
	}
	if !f.Until.IsZero() {
		where.add("started_at < %s", f.Until)
	}
	if cursor := tenants.Trim(q.Cursor); cursor != "" {
		var micros, id int64
		if _, err := fmt.Sscanf(cursor, cursorFormat, &micros, &id); err != nil || micros < 0 {
			return page, tenants.CursorError()
		}
		where.add("started_at <= %[1]s AND (started_at < %[1]s OR id <= "+where.bind(id)+")", time.UnixMicro(micros))
	}
	rows, _ := r.pool.Query(ctx, fmt.Sprintf(`SELECT started_at, id, duration_ms, status, %s, thread_id, purpose, key_id, model, mode,
		request_id, shared_key, input_estimated, output_estimated, input, cache_read, cache_write_5m, cache_write_1h, output,
		price, price_known, dollars, saved, would_save, note, charges
		FROM usage_calls g WHERE %s ORDER BY started_at DESC, id DESC LIMIT %d`, userName, where, q.Limit+1), where.args...)
	page.Items, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Call, err error) {
		t := &c.Tokens
		err = row.Scan(&c.Started, &c.id, &c.DurationMS, &c.Status, &c.User, &c.Thread, &c.Purpose, &c.Key, &c.Model, &c.Mode,
			&c.RequestID, &c.SharedKey, &c.InputEstimated, &c.OutputEstimated, &t.Input, &t.CacheRead, &t.CacheWrite5m, &t.CacheWrite1h, &t.Output,
			&c.Price, &c.PriceKnown, &c.Dollars, &c.Saved, &c.WouldSave, &c.Note, &c.Charges)
		return c, err
	})
	if err != nil {
		return page, fmt.Errorf("list calls: %w", err)
	}
	if len(page.Items) > q.Limit {
		next := page.Items[q.Limit]
		page.Items, page.Next = page.Items[:q.Limit], tenants.Trim(fmt.Sprintf(cursorFormat, next.Started.UnixMicro(), next.id))
	}
	return page, nil
}
