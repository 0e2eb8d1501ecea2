package gateway

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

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
