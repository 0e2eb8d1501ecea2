package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// otherModel labels every model that has no price, so the table of prices bounds the label.
const otherModel = "other"

// calls holds the series that upstream calls feed.
type calls struct {
	outcomes  *children[outcome, requestSeries]
	models    *children[string, *modelSeries]
	edits     *children[rewrite.Reason, prometheus.Counter]
	retries   *children[engine.Retry, prometheus.Counter]
	failovers *children[string, prometheus.Counter]
	degraded  prometheus.Counter
}

type outcome struct {
	purpose pleat.Purpose
	status  int
}

type modelSeries struct {
	input, cacheRead, cacheWrite5m, cacheWrite1h, output prometheus.Counter
	// A counter cannot fall, so the calls that cost more than they would have count as overhead.
	dollars, saved, overhead prometheus.Counter
}

func newCalls(f factory) calls {
	count := f.counter("upstream_calls_total", "Calls of the upstream API, retries and the gateway's own included.", "purpose", "status")
	seconds := f.histogram("upstream_call_duration_seconds", "Time from the start of an upstream call to the end of its reply.", "purpose")
	tokens := f.counter("tokens_total", "Tokens by the class in which they are billed.", "model", "class")
	dollars := f.counter("cost_dollars_total", "What upstream calls cost.", "model")
	saved := f.counter("saved_dollars_total", "Estimated savings of the calls that cost less than with no gateway.", "model")
	overhead := f.counter("overhead_dollars_total", "Estimated extra cost of the calls that cost more than with no gateway.", "model")
	edits := f.counter("edits_total", "New edits of threads that the upstream accepted.", "reason")
	retries := f.counter("retries_total", "Upstream calls that repeated an earlier one.", "reason")
	failovers := f.counter("key_failovers_total", "Requests that another key served after the thread's own had failed.", "reason")
	return calls{
		outcomes: newChildren(func(o outcome) requestSeries {
			return requestSeries{count.WithLabelValues(string(o.purpose), statusLabel(o.status)), seconds.WithLabelValues(string(o.purpose))}
		}),
		models: newChildren(func(model string) *modelSeries {
			class := func(name string) prometheus.Counter { return tokens.WithLabelValues(model, name) }
			return &modelSeries{
				input: class("input"), cacheRead: class("cache_read"), cacheWrite5m: class("cache_write_5m"),
				cacheWrite1h: class("cache_write_1h"), output: class("output"),
				dollars: dollars.WithLabelValues(model), saved: saved.WithLabelValues(model), overhead: overhead.WithLabelValues(model),
			}
		}),
		edits:     newChildren(func(r rewrite.Reason) prometheus.Counter { return edits.WithLabelValues(string(r)) }),
		retries:   newChildren(func(r engine.Retry) prometheus.Counter { return retries.WithLabelValues(string(r)) }),
		failovers: newChildren(func(why string) prometheus.Counter { return failovers.WithLabelValues(why) }),
		degraded:  f.counter("degraded_calls_total", "Upstream calls made from cached edits while the database was away.").WithLabelValues(),
	}
}

// Record counts an upstream call. It suits pleat.Config.Record, and allocates only for labels that are new.
func (m *Metrics) Record(call pleat.Call) {
	series := m.outcomes.of(outcome{call.Purpose, boundStatus(call.Status)})
	series.count.Inc()
	series.seconds.Observe(call.Duration.Seconds())
	if call.Tokens != (pleat.Tokens{}) {
		model := otherModel
		if call.PriceKnown {
			model = prices.Family(call.Model)
		}
		m.models.of(model).add(&call)
	}
	// The gateway's own calls carry the note of the request that they serve.
	if call.Purpose != forward.PurposeMessages && call.Purpose != forward.PurposeCountTokens {
		return
	}
	note := &call.Note
	if note.Edit != "" && !note.Side && call.Status == http.StatusOK {
		m.edits.of(note.Edit).Inc()
	}
	if n := len(note.Retried); n > 0 {
		m.retries.of(note.Retried[n-1]).Inc()
	}
	if note.Failover != "" && call.Status == http.StatusOK {
		m.failovers.of(note.Failover).Inc()
	}
	if note.Degraded {
		m.degraded.Inc()
	}
}

func (s *modelSeries) add(call *pleat.Call) {
	// A counter panics at a negative number, and the counts are the upstream's word.
	add := func(c prometheus.Counter, n float64) {
		if n > 0 {
			c.Add(n)
		}
	}
	add(s.input, float64(call.Tokens.Input))
	add(s.cacheRead, float64(call.Tokens.CacheRead))
	add(s.cacheWrite5m, float64(call.Tokens.CacheWrite5m))
	add(s.cacheWrite1h, float64(call.Tokens.CacheWrite1h))
	add(s.output, float64(call.Tokens.Output))
	add(s.dollars, call.Dollars)
	add(s.saved, call.Saved)
	add(s.overhead, -call.Saved)
}
