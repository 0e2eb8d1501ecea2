package gateway

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/limits"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/usage"
)

// account has every call of the engine charged to its limits and written down, and returns the limits.
func (g *Gateway) account(engine *pleat.Config, pool *pgxpool.Pool, registry prometheus.Registerer) *limits.Service {
	limiter, writer := limits.Open(store.DB{Pool: pool}, g.logger), usage.NewWriter(pool, g.logger)
	g.closers = append(g.closers, func(ctx context.Context) error { limiter.Close(); return writer.Close(ctx) })
	limiter.Register(registry)
	writer.Register(registry)
	next := engine.Record
	engine.Record = func(call pleat.Call) {
		limiter.Charge(call)
		writer.Record(call)
		if next != nil {
			next(call)
		}
	}
	return limiter
}
