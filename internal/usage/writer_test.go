package usage

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"log/slog"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// flaky fails by the number of the try: without writing, or after it.
type flaky struct {
	*pgxpool.Pool
	tries       atomic.Int64
	down, muted func(try int64) bool
}

func (f *flaky) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error) {
	try := f.tries.Add(1)
	if f.down(try) {
		return 0, errors.New("the database is away")
	}
	n, err := f.Pool.CopyFrom(ctx, table, columns, rows)
	if err == nil && f.muted(try) {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func newCall(tenant uuid.UUID) pleat.Call {
	return pleat.Call{
		Owner: pleat.Owner{Tenant: tenant.String(), User: tenant.String()}, Purpose: forward.PurposeMessages, Model: "claude-model",
		Status: 200, Started: time.Date(2026, 12, 31, 23, 59, 0, 0, time.UTC), Tokens: pleat.Tokens{Input: 1, CacheRead: 3}, Dollars: 0.5,
	}
}

func december(tenant uuid.UUID) Filter {
	return Filter{Tenant: tenant, Span: Span{Until: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}}
}

func TestEachCallIsWrittenOnceThroughOutagesAndLostReplies(t *testing.T) {
	t.Parallel()
	pool, tenant := storetest.New(t), uuid.New()
	db := &flaky{Pool: pool, down: func(try int64) bool { return try <= 2 }, muted: func(try int64) bool { return try%2 == 1 }}
	w := newWriter(db, slog.New(slog.DiscardHandler))
	const calls = 2*batchSize + 10
	for range calls - 1 {
		w.Record(newCall(tenant))
	}
	require.Eventually(t, func() bool { waiting, _ := w.Backlog(); return waiting == 0 }, time.Minute, 10*time.Millisecond)
	w.stop()
	<-w.stopped
	db.muted = func(int64) bool { return false }
	w.Record(newCall(tenant))
	require.NoError(t, w.Close(t.Context()))

	report, err := NewReader(pool).Report(t.Context(), december(tenant), "day", tenants.Query{})
	require.NoError(t, err)
	assert.Equal(t, Row{Calls: calls, Unpriced: calls, Tokens: pleat.Tokens{Input: calls, CacheRead: 3 * calls}, Dollars: calls / 2}, report.Total)
	assert.InDelta(t, 0.75, report.Total.CacheHitRate(), 1e-9)

	listed := 0
	for q := (tenants.Query{Limit: 1000}); ; {
		page, err := NewReader(pool).Calls(t.Context(), december(tenant), "", q)
		require.NoError(t, err)
		listed += len(page.Items)
		if q.Cursor = page.Next; q.Cursor == "" {
			break
		}
	}
	assert.Equal(t, calls, listed, "calls of one instant are paged without gaps or repeats")
}

func TestBacklogIsBounded(t *testing.T) {
	t.Parallel()
	w := newWriter(&flaky{down: func(int64) bool { return true }}, slog.New(slog.DiscardHandler))
	call := newCall(uuid.New())
	for range maxBacklog + 3 {
		w.Record(call)
	}
	waiting, dropped := w.Backlog()
	assert.Equal(t, []int{maxBacklog, 3}, []int{waiting, dropped})
	assert.ErrorContains(t, w.Close(t.Context()), "100000 calls")
}

func TestOddValuesPoisonNothing(t *testing.T) {
	t.Parallel()
	pool, tenant := storetest.New(t), uuid.New()
	w := NewWriter(pool, slog.New(slog.DiscardHandler))
	models := []string{"a\x00b", "\xff\xfe", strings.Repeat("é€", 1<<18), "=1+1", "x;=1+1", "a\"b,\n\x1b[2J", "1e5", ""}
	for _, model := range models {
		call := newCall(tenant)
		call.Model, call.RequestID, call.Note.Rerank = model, model, "\x00\xff"
		call.Saved, call.Tokens.Output = math.NaN(), math.MaxInt
		call.Note.Observed = &rewrite.Observed{Saved: 0.25}
		w.Record(call)
	}
	require.NoError(t, w.Close(t.Context()))

	report, err := NewReader(pool).Report(t.Context(), december(tenant), "model", tenants.Query{})
	require.NoError(t, err)
	assert.Equal(t, len(models), report.Total.Calls)
	assert.Equal(t, []float64{0, 2}, []float64{report.Total.Saved, report.Total.WouldSave})
	var text strings.Builder
	require.NoError(t, report.WriteCSV(&text))
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	var cells []string
	for _, record := range records {
		cells = append(cells, record[0])
	}
	assert.Subset(t, cells, []string{"model", "a\ufffdb", "'=1+1", "x;'=1+1", "'1e5", "a\"b,\ufffd\ufffd[2j"})

	page, err := NewReader(pool).Calls(t.Context(), december(tenant), "a\x00b", tenants.Query{Limit: 10})
	require.NoError(t, err)
	assert.Len(t, page.Items, 1)
}

func BenchmarkRecord(b *testing.B) {
	w, call := &Writer{}, newCall(uuid.New())
	b.ReportAllocs()
	for b.Loop() {
		if w.Record(call); w.waiting == batchSize {
			w.spare, w.backlog, w.waiting = w.backlog[0].calls[:0], nil, 0
		}
	}
}
