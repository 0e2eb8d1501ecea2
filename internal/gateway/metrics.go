package gateway

import (
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/metrics"
)

// measure returns metrics that watch the pool and count the calls of an engine made from config.
func measure(config *pleat.Config, pool *pgxpool.Pool) *metrics.Metrics {
	m, next := metrics.New(), config.Record
	m.WatchDatabase(pool)
	config.Record = func(call pleat.Call) {
		if m.Record(call); next != nil {
			next(call)
		}
	}
	return m
}
