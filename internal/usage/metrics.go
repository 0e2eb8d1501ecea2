package usage

import "github.com/prometheus/client_golang/prometheus"

// Register adds the state of the writer's backlog to a replica's metrics.
func (w *Writer) Register(registry prometheus.Registerer) {
	registry.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "pleat_usage_backlog_calls", Help: "Calls whose usage waits to be written.",
		}, func() float64 { waiting, _ := w.Backlog(); return float64(waiting) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "pleat_usage_dropped_calls_total", Help: "Calls whose usage was lost to a full backlog.",
		}, func() float64 { _, dropped := w.Backlog(); return float64(dropped) }),
	)
}
