package limits

import (
	"context"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
)

// Register adds to a replica's metrics how many limits of the whole installation are past 80%.
func (s *Service) Register(registry prometheus.Registerer) {
	registry.MustRegister(collector{s, prometheus.NewDesc("pleat_limits_near",
		"Limits that are 80% used (state warning) or used up (state reached). Every replica reports the same.",
		[]string{"scope", "limit", "state"}, nil)})
}

type collector struct {
	service *Service
	desc    *prometheus.Desc
}

func (c collector) Describe(out chan<- *prometheus.Desc) { out <- c.desc }

func (c collector) Collect(out chan<- prometheus.Metric) {
	counts, err := c.service.countStates()
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.desc, err)
		return
	}
	for _, scope := range []string{scopeTenant, scopeUser} {
		for _, limit := range []string{nameDaily, nameMonthly, nameRate} {
			for _, state := range []State{StateWarning, StateReached} {
				labels := [...]string{scope, limit, string(state)}
				out <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, counts[labels], labels[:]...)
			}
		}
	}
}

// countStates counts limits by scope, name and state.
func (s *Service) countStates() (map[[3]string]float64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	rows, err := s.queries.ListLimitedSubjects(ctx)
	if err != nil {
		return nil, err
	}
	subjects := make([]uuid.UUID, len(rows))
	for i, row := range rows {
		subjects[i] = row.Subject
	}
	standings, err := s.standings(ctx, subjects)
	counts := map[[3]string]float64{}
	for _, row := range rows {
		for _, use := range standings[row.Subject].Uses {
			counts[[...]string{row.Scope, use.Limit, string(use.State())}]++
		}
	}
	return counts, err
}
