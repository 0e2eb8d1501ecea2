package metrics

import (
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// WatchDatabase reports on the pool at each scrape. Call it once.
func (m *Metrics) WatchDatabase(pool *pgxpool.Pool) {
	f := promauto.With(m.registry)
	gauge := func(name, help string, read func(*pgxpool.Stat) int32) {
		f.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, func() float64 { return float64(read(pool.Stat())) })
	}
	gauge("database_connections_busy", "Connections that are in use.", (*pgxpool.Stat).AcquiredConns)
	gauge("database_connections_idle", "Connections that are open and free.", (*pgxpool.Stat).IdleConns)
	gauge("database_connections_max", "The most connections that the pool opens.", (*pgxpool.Stat).MaxConns)

	counter := func(name, help string, read func() float64) {
		f.NewCounterFunc(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, read)
	}
	counter("database_acquires_total", "Connections taken from the pool.", func() float64 { return float64(pool.Stat().AcquireCount()) })
	counter("database_wait_seconds_total", "Time spent waiting for a connection while none was free.", func() float64 {
		return pool.Stat().EmptyAcquireWaitTime().Seconds()
	})
}
