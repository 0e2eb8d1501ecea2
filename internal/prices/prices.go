// Package prices is the one table of what models cost. Fold decisions, replays and usage reports
// all go by it.
package prices

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Unknown is the name of the entry for models that the table lacks.
const Unknown = "unknown"

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input     float64 `json:"input"`
	Output    float64 `json:"output"`
	CacheRead float64 `json:"cache_read"`
	// The cache writes default to 1.25 and 2 times Input.
	CacheWrite5m float64 `json:"cache_write_5m,omitzero"`
	CacheWrite1h float64 `json:"cache_write_1h,omitzero"`
	// A call whose prompt is over LongPrompt tokens costs LongFactor times as much. Zero means no such tier.
	LongPrompt int     `json:"long_prompt,omitzero"`
	LongFactor float64 `json:"long_factor,omitzero"`
	// FastFactor multiplies the price in fast mode. Zero means that it is not known.
	FastFactor float64 `json:"fast_factor,omitzero"`
	// GeoFactors multiply the price by inference_geo, and ToolFees are dollars for a thousand requests
	// of a server tool. Both go over the list prices: 1.1 for "us", 10 for "web_search", 0 for "web_fetch".
	GeoFactors map[string]float64 `json:"geo_factors,omitzero"`
	ToolFees   map[string]float64 `json:"tool_fees,omitzero"`
}

// Tokens counts a call's tokens by the class in which they are billed.
type Tokens struct {
	// Input is the part of the prompt that was neither read from the cache nor written to it.
	Input        int `json:"input"`
	CacheRead    int `json:"cache_read"`
	CacheWrite5m int `json:"cache_write_5m"`
	CacheWrite1h int `json:"cache_write_1h"`
	Output       int `json:"output"`
}

// Prompt returns the size of the whole prompt.
func (t Tokens) Prompt() int { return t.Input + t.CacheRead + t.CacheWrite5m + t.CacheWrite1h }

// Plus returns the sum of two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.CacheRead + u.CacheRead, t.CacheWrite5m + u.CacheWrite5m, t.CacheWrite1h + u.CacheWrite1h, t.Output + u.Output}
}

// At returns the flat price that applies to a prompt of this size.
func (p Price) At(prompt int) Price {
	f := 1.0
	if p.LongPrompt > 0 && prompt > p.LongPrompt {
		f = p.LongFactor
	}
	return Price{
		Input: f * p.Input, Output: f * p.Output, CacheRead: f * p.CacheRead,
		CacheWrite5m: f * cmp.Or(p.CacheWrite5m, 1.25*p.Input), CacheWrite1h: f * cmp.Or(p.CacheWrite1h, 2*p.Input),
	}
}

// Dollars returns what one call costs.
func (p Price) Dollars(t Tokens) float64 {
	p = p.At(t.Prompt())
	return (p.Input*float64(t.Input) + p.CacheRead*float64(t.CacheRead) + p.CacheWrite5m*float64(t.CacheWrite5m) +
		p.CacheWrite1h*float64(t.CacheWrite1h) + p.Output*float64(t.Output)) / 1e6
}

// Table holds prices by model id, without its date. It has an entry named Unknown.
type Table map[string]Price

// Default returns Anthropic's list prices of January 2027.
func Default() Table {
	t := Table{
		// As dear as the dearest current model, so that spend is not understated, and with cheap
		// reads, so that a cut is not made where it might not pay.
		Unknown:            {Input: 10, Output: 50, CacheRead: 0.5},
		"claude-haiku-5-5": {Input: 0.1, Output: 0.5, CacheRead: 0.01, LongPrompt: 100_000, LongFactor: 5},
	}
	add := func(input, output, read float64, models ...string) {
		for _, model := range models {
			t["claude-"+model] = Price{Input: input, Output: output, CacheRead: read}
		}
	}
	add(8, 40, 0.2, "fable-5-2", "mythos-5-2")
	add(10, 50, 0.25, "fable-5-1", "mythos-5-1")
	add(10, 50, 1, "fable-5", "mythos-5")
	add(4, 20, 0.2, "opus-5-6", "opus-5-5")
	add(5, 25, 0.5, "opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5")
	add(2, 10, 0.1, "sonnet-5-6", "sonnet-5-5")
	add(2, 10, 0.2, "sonnet-5")
	add(3, 15, 0.3, "sonnet-4-6", "sonnet-4-5", "sonnet-4")
	add(1, 5, 0.1, "haiku-4-5")
	// Unknown's factor stands in for those that are not published.
	for _, model := range []string{"claude-opus-5-5", "claude-opus-5", "claude-opus-4-8", Unknown} {
		p := t[model]
		p.FastFactor = 2
		t[model] = p
	}
	return t
}

// Family returns a model's id without its date, "-latest" or a suffix in brackets.
func Family(model string) string {
	model, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(model)), "[")
	model = strings.TrimSuffix(model, "-latest")
	if i := strings.LastIndexByte(model, '-'); i >= 0 && len(model)-i == len("-20060102") && strings.Trim(model[i+1:], "0123456789") == "" {
		return model[:i]
	}
	return model
}

// Of returns a model's price, and whether the table has one of its own for it.
func (t Table) Of(model string) (p Price, known bool) {
	if p, known = t[Family(model)]; !known {
		p = t[Unknown]
	}
	return p, known && Family(model) != Unknown
}

// Parse returns the default table overridden by a JSON object of prices by model.
func Parse(data []byte) (Table, error) {
	var overrides Table
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err := json.Unmarshal(data, &overrides, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("prices must be a JSON object of {\"input\", \"output\", \"cache_read\"} by model: %w", err)
	}
	t := Default()
	for _, model := range slices.Sorted(maps.Keys(overrides)) {
		p := overrides[model]
		if err := p.validate(); err != nil {
			return nil, fmt.Errorf("the price of %q: %w", model, err)
		}
		p.FastFactor = cmp.Or(p.FastFactor, t[Family(model)].FastFactor)
		p.GeoFactors, p.ToolFees = byName(p.GeoFactors), byName(p.ToolFees)
		t[Family(model)] = p
	}
	return t, nil
}

// byName returns amounts under the names by which a bill looks them up.
func byName(amounts map[string]float64) map[string]float64 {
	if len(amounts) == 0 {
		return nil
	}
	named := make(map[string]float64, len(amounts))
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		named[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "_requests")] = amounts[name]
	}
	return named
}

func least(amounts map[string]float64) float64 {
	return slices.Min(slices.AppendSeq([]float64{1}, maps.Values(amounts)))
}

func (p Price) validate() error {
	switch flat := p.At(0); {
	case p.Input <= 0 || p.Output <= 0 || p.CacheRead <= 0:
		return errors.New("input, output and cache_read must each be above 0")
	case flat.CacheWrite5m < p.CacheRead || flat.CacheWrite1h < flat.CacheWrite5m:
		return errors.New("cache_read, cache_write_5m and cache_write_1h must be in rising order")
	case p.LongPrompt < 0 || p.LongPrompt > 0 && p.LongFactor <= 0:
		return errors.New("long_prompt needs a long_factor above 0")
	case p.FastFactor < 0 || least(p.GeoFactors) <= 0:
		return errors.New("fast_factor and each of geo_factors must be above 0")
	case least(p.ToolFees) < 0:
		return errors.New("tool_fees must not be below 0")
	}
	return nil
}
