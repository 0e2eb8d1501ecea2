package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/metrics"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

func scrape(t *testing.T, m *metrics.Metrics) string {
	t.Helper()
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func cut() pleat.Call {
	return pleat.Call{
		Owner: pleat.Owner{Tenant: "private", User: "private"}, KeyID: "private", Purpose: forward.PurposeMessages,
		Model: "claude-opus-5-6-20261101", PriceKnown: true, Status: 200, Duration: time.Second, Dollars: 2, Saved: -0.5,
		Tokens: pleat.Tokens{Input: 1, CacheRead: 2, CacheWrite5m: 3, CacheWrite1h: 4, Output: 5},
		Note:   pleat.Note{Thread: "private", Report: rewrite.Report{Edit: rewrite.ReasonCost}},
	}
}

func TestARetriedRequestCountsItsEditOnce(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	refused, retry, rerank, later := cut(), cut(), cut(), cut()
	refused.Status, refused.Tokens = 400, pleat.Tokens{}
	retry.Note.Retried = []engine.Retry{engine.RetryTooLong}
	rerank.Purpose, rerank.Model, rerank.Note = forward.PurposeRerank, "claude-haiku-5-5", retry.Note
	later.Saved, later.Note = 3, pleat.Note{Degraded: true, Failover: "refused"}
	for _, call := range []pleat.Call{refused, retry, rerank, later} {
		m.Record(call)
	}
	page := scrape(t, m)
	for _, line := range []string{
		`upstream_calls_total{purpose="messages",status="200"} 2`, `upstream_calls_total{purpose="messages",status="400"} 1`,
		`upstream_call_duration_seconds_sum{purpose="messages"} 3`, `tokens_total{class="cache_write_1h",model="claude-opus-5-6"} 8`,
		`cost_dollars_total{model="claude-opus-5-6"} 4`, `saved_dollars_total{model="claude-opus-5-6"} 3`,
		`overhead_dollars_total{model="claude-opus-5-6"} 0.5`, `edits_total{reason="cost"} 1`, `retries_total{reason="too_long"} 1`,
		`degraded_calls_total 1`, `key_failovers_total{reason="refused"} 1`,
	} {
		assert.Contains(t, page, "\npleat_"+line+"\n")
	}
	assert.NotContains(t, page, "private")
}

func TestOthersCannotMultiplySeries(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	var group sync.WaitGroup
	for status := 100; status < 1000; status++ {
		group.Go(func() {
			call := cut()
			call.Status, call.Model, call.PriceKnown, call.Tokens.Output = status, "made-up-"+strconv.Itoa(status), false, -1
			m.Record(call)
			m.Request("messages", status, 0)
		})
	}
	group.Wait()
	page := scrape(t, m)
	assert.Contains(t, page, `pleat_tokens_total{class="input",model="other"} 900`)
	assert.NotContains(t, page, "made-up")
	assert.Less(t, strings.Count(page, "\npleat_upstream_calls_total"), 30)
	assert.Less(t, strings.Count(page, "\npleat_requests_total"), 30)
}

func TestOtherPackagesAddCollectors(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	m.Registry().MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "pleat_added"}, func() float64 { return 7 }))
	assert.Contains(t, scrape(t, m), "\npleat_added 7\n")
}

func BenchmarkRequestAndCall(b *testing.B) {
	m, call := metrics.New(), cut()
	b.ReportAllocs()
	for b.Loop() {
		m.Record(call)
		m.Request("messages", 200, time.Second)
	}
}
