package engine

import "github.com/pleat-gateway/pleat/internal/prices"

const (
	// After maxMisses the cache is taken not to work for a thread.
	maxMisses = 3
	// It is tried again retrySteps later. Each further miss doubles that, up to mostDoublings times.
	retrySteps, mostDoublings = 32, 8
)

// uncached reports whether the request is to do without the cache.
func (c *Call) uncached() bool { return c.steps < c.calibration().RetryAt }

// countMiss notes in next how the cache did for a request that was billed so. Claude Code's misses
// do not count: it keeps its prompts stable, so they pass, as after a change of model.
func (c *Call) countMiss(next *Calibration, billed prices.Tokens) {
	switch expected := c.decision.Expected.CacheRead; {
	case expected == 0 || c.uncached() || c.request.Origin.Session != "":
	case billed.CacheRead >= expected/2:
		next.Misses, next.RetryAt = 0, 0
	case c.Note.Edit == "" && billed.CacheWrite5m+billed.CacheWrite1h >= expected/2:
		if next.Misses++; next.Misses >= maxMisses {
			next.RetryAt = c.steps + retrySteps<<min(next.Misses-maxMisses, mostDoublings)
		}
	}
}
