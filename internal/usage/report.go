package usage

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// Row sums the calls of one group.
type Row struct {
	// Group is a day, a user's name, a key's id, a model, a mode or a thread's id. User is a thread's owner.
	Group, User string
	// Label says which key a key's id stands for, while the gateway has that key.
	Label string
	// Failed calls got an error or no reply, Estimated ones ended before their counts were
	// known, and Unpriced ones were charged the price for unknown models.
	Calls, Failed, Estimated, Unpriced int
	Tokens                             pleat.Tokens
	// WouldSave is what mode auto would have saved on the calls in mode observe.
	Dollars, Saved, WouldSave float64
}

// CacheHitRate returns the share of the prompt tokens that were read from the cache.
func (r Row) CacheHitRate() float64 {
	return float64(r.Tokens.CacheRead) / float64(max(r.Tokens.Prompt(), 1))
}

// sums lists the rollups' columns in the order of Row.counts and Row.amounts.
const sums = `sum(calls)::bigint, sum(failed_calls)::bigint, sum(estimated_calls)::bigint, sum(unpriced_calls)::bigint,
	sum(input)::bigint, sum(cache_read)::bigint, sum(cache_write_5m)::bigint, sum(cache_write_1h)::bigint, sum(output)::bigint,
	sum(dollars) AS dollars, sum(saved), sum(would_save)`

func (r *Row) counts() [9]*int {
	t := &r.Tokens
	return [...]*int{&r.Calls, &r.Failed, &r.Estimated, &r.Unpriced, &t.Input, &t.CacheRead, &t.CacheWrite5m, &t.CacheWrite1h, &t.Output}
}

func (r *Row) amounts() [3]*float64 { return [...]*float64{&r.Dollars, &r.Saved, &r.WouldSave} }

func (r *Row) add(other Row) {
	for i, n := range other.counts() {
		*r.counts()[i] += *n
	}
	for i, n := range other.amounts() {
		*r.amounts()[i] += *n
	}
}

// Report is one page of groups.
type Report struct {
	// By is what the rows are grouped by, and Span the whole UTC days that they cover.
	By string
	Span
	// Rows are in order of day, or else dearest first.
	Rows []Row
	// Total covers every page, and by thread also the calls that belong to none.
	Total Row
	// Next is the cursor of the following page; empty on the last.
	Next string
}

// Report groups the calls that f selects by "day" (the default), "user", "key", "model", "mode" or
// "thread". Without a first day it begins with the last day's month, or with f's thread. A page
// without a Limit holds every row.
func (r *Reader) Report(ctx context.Context, f Filter, by string, page tenants.Query) (Report, error) {
	report := Report{By: cmp.Or(tenants.Canonical(by), "day"), Span: wholeDays(f, time.Now())}
	column, ok := map[string]string{
		"day": "day", "user": "user_id", "key": "key_id", "model": "model", "mode": "mode", "thread": "mode",
	}[report.By]
	if !ok {
		return Report{}, &pleat.FieldError{Field: "by", Reason: "must be day, user, key, model, mode or thread"}
	}
	skip, err := strconv.ParseUint(cmp.Or(tenants.Trim(page.Cursor), "0"), 10, 31)
	if err != nil {
		return Report{}, tenants.CursorError()
	}
	where, err := r.where(ctx, f)
	if err != nil {
		return Report{}, err
	}
	where.add("day >= %s", report.From)
	where.add("day < %s", report.Until)

	table := "usage_days"
	if tenants.Trim(f.Thread) != "" {
		table = "usage_thread_days"
	}
	// Threads are too many to fetch, so their page and their total come from two queries, side by side.
	var threads sync.WaitGroup
	var threadsErr error
	if report.By == "thread" {
		threads.Go(func() { report.Rows, threadsErr = r.threads(ctx, where, int(skip), page.Limit) })
	}
	rows, err := r.groups(ctx, table, column, where)
	threads.Wait()
	if err := cmp.Or(err, threadsErr); err != nil {
		return Report{}, err
	}
	for _, row := range rows {
		report.Total.add(row)
	}
	if report.By != "thread" {
		report.Rows = rows[min(int(skip), len(rows)):]
	}
	if page.Limit > 0 && len(report.Rows) > page.Limit {
		report.Rows, report.Next = report.Rows[:page.Limit], strconv.Itoa(int(skip)+page.Limit)
	}
	return report, nil
}

// wholeDays widens the filter's span to whole days, and fills in its open ends.
func wholeDays(f Filter, now time.Time) Span {
	last := now.UTC()
	if !f.Until.IsZero() {
		last = f.Until.Add(-1)
	} else if f.From.After(last) {
		last = f.From
	}
	last = last.Truncate(day)
	first := f.From.Truncate(day)
	if first.IsZero() && tenants.Trim(f.Thread) == "" {
		first = last.AddDate(0, 0, 1-last.Day())
	}
	return Span{first, last.Add(day)}
}

const userName = `coalesce((SELECT name FROM usage_users n WHERE n.user_id = g.user_id), '')`

// keyLabel needs the tenant as $1.
const keyLabel = `coalesce((SELECT coalesce('own key of ' || u.name, k.label) FROM upstream_keys k LEFT JOIN users u ON u.id = k.user_id
	WHERE k.tenant_id = $1 AND k.id = CASE WHEN g.key_id ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN g.key_id::uuid END), '')`

func (r *Reader) groups(ctx context.Context, table, column string, where *conditions) ([]Row, error) {
	group, label, order := column, "''", "dollars DESC, 1"
	switch column {
	case "day":
		group, order = "to_char(day, 'YYYY-MM-DD')", "day"
	case "user_id":
		group = userName
	case "key_id":
		label = keyLabel
	}
	return r.rows(ctx, fmt.Sprintf(`SELECT %s, '', %s, %s FROM %s g WHERE %s GROUP BY %s ORDER BY %s`,
		group, label, sums, table, where, column, order), where.args)
}

// threads returns up to one more than limit. It ranks by dollars alone, and sums the rest only for the page.
func (r *Reader) threads(ctx context.Context, where *conditions, skip, limit int) ([]Row, error) {
	onPage := "true"
	if limit > 0 {
		onPage = fmt.Sprintf(`thread_id = ANY(ARRAY(SELECT thread_id FROM usage_thread_days WHERE %s
			GROUP BY thread_id ORDER BY sum(dollars) DESC, thread_id OFFSET %d LIMIT %d))`, where, skip, limit+1)
	}
	return r.rows(ctx, fmt.Sprintf(`SELECT thread_id, %s, '', %s FROM usage_thread_days g WHERE %s AND %s
		GROUP BY thread_id, user_id ORDER BY dollars DESC, thread_id`, userName, sums, where, onPage), where.args)
}

func (r *Reader) rows(ctx context.Context, query string, args []any) ([]Row, error) {
	var row Row
	targets := []any{&row.Group, &row.User, &row.Label}
	for _, n := range row.counts() {
		targets = append(targets, n)
	}
	for _, n := range row.amounts() {
		targets = append(targets, n)
	}
	var all []Row
	// A batch is one transaction. By default 100,000 groups spill to disk, and compiling costs more than it saves.
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('work_mem', '64MB', true), set_config('jit', 'off', true)`)
	batch.Queue(query, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, targets, func() error { all = append(all, row); return nil })
		return err
	})
	if err := r.pool.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("sum usage: %w", err)
	}
	return all, nil
}
