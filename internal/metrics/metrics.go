// Package metrics counts what one replica does, for Prometheus. No label names a tenant, a user, a
// thread or a key, and none takes a value that a client is free to choose.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics is safe for concurrent use. Get one from New.
type Metrics struct {
	registry *prometheus.Registry
	requests *children[answer, requestSeries]
	calls
}

// Route is a kind of request. Its values must come from a fixed set.
type Route string

// StatusAborted stands for the status of a reply that was cut short after it had begun.
const StatusAborted = -1

type answer struct {
	route  Route
	status int
}

type requestSeries struct {
	count   prometheus.Counter
	seconds prometheus.Observer
}

// New returns metrics with a registry of their own, which also reports on the process and the Go runtime.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := factory{promauto.With(registry)}
	count := f.counter("requests_total", "Requests that the gateway answered.", "route", "status")
	seconds := f.histogram("request_duration_seconds", "Time from a request's headers to the end of its reply.", "route")
	return &Metrics{registry: registry, calls: newCalls(f), requests: newChildren(func(a answer) requestSeries {
		return requestSeries{count.WithLabelValues(string(a.route), statusLabel(a.status)), seconds.WithLabelValues(string(a.route))}
	})}
}

// Registry is where other packages add collectors of their own. Their names should start with "pleat_".
func (m *Metrics) Registry() prometheus.Registerer { return m.registry }

// Handler serves the metrics to whoever reaches it; the server decides who does. A collector that
// fails, as one that reads the database may, leaves the others in the reply.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: m.registry})
}

// Request counts a request that has ended.
func (m *Metrics) Request(route Route, status int, took time.Duration) {
	series := m.requests.of(answer{route, boundStatus(status)})
	series.count.Inc()
	series.seconds.Observe(took.Seconds())
}

// boundStatus keeps the statuses that the API and the gateway use, and reduces any other to its
// first digit, since an upstream may send what it likes.
func boundStatus(status int) int {
	switch status {
	case StatusAborted, 0, 200, 201, 204, 400, 401, 402, 403, 404, 405, 409, 413, 422, 429, 499, 500, 502, 503, 504, 529:
		return status
	}
	return min(max(status/100, 1), 5)
}

// statusLabel names a result of boundStatus.
func statusLabel(status int) string {
	switch {
	case status == StatusAborted:
		return "aborted"
	case status == 0:
		return "none"
	case status < 100:
		return strconv.Itoa(status) + "xx"
	}
	return strconv.Itoa(status)
}

const namespace = "pleat"

// factory makes and registers Pleat's own metrics.
type factory struct{ promauto.Factory }

func (f factory) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

// histogram spans everything from an admin call to a reply that streams for ten minutes.
func (f factory) histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 90, 240, 600}
	return f.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
}
