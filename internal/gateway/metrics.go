package gateway

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/metrics"
	"github.com/pleat-gateway/pleat/internal/tenants"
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

// expiringTokens returns a gauge that asks the database at each scrape, and is NaN without an answer.
func expiringTokens(people *tenants.Service) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pleat_expiring_service_tokens", Help: "Live tokens of service accounts that expire within 30 days.",
	}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		tokens, err := people.ExpiringTokens(ctx, nil)
		if err != nil {
			return math.NaN()
		}
		return float64(len(tokens))
	})
}
