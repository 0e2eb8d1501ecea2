package prices

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBill(t *testing.T) {
	t.Parallel()
	own, err := Parse([]byte(`{
		"claude-opus-5-6": {"input": 4, "output": 20, "cache_read": 0.2, "fast_factor": 3, "geo_factors": {" EU": 1.5}, "tool_fees": {"maps_requests": 5}},
		"claude-opus-5-5": {"input": 2, "output": 10, "cache_read": 0.1}}`))
	require.NoError(t, err)
	million := Tokens{Input: 1_000_000}
	one := []Run{{Kind: KindMessage, Tokens: million}}
	advised := append([]Run{{Kind: KindAdvisor, Model: "claude-fable-5-2", Tokens: million}}, one...)
	short := Run{Kind: KindMessage, Tokens: Tokens{Input: 100_000}}
	for name, c := range map[string]struct {
		table    Table
		model    string
		use      Use
		dollars  float64
		items    int
		unpriced bool
	}{
		"plain":                         {Default(), "opus-5-5", Use{Runs: one, Geo: "global"}, 4, 0, false},
		"fast in the US":                {Default(), "opus-5-5", Use{Runs: one, Fast: true, Geo: "us"}, 8.8, 1, false},
		"an advisor is not fast":        {Default(), "opus-5-5", Use{Runs: advised, Fast: true}, 8 + 8, 2, false},
		"an unknown advisor":            {Default(), "opus-5-5", Use{Runs: []Run{{Model: "new", Tokens: million}}}, 10, 1, true},
		"a waived refusal":              {Default(), "opus-5-5", Use{Runs: []Run{{Tokens: million, Waived: true}}}, 0, 1, false},
		"each run has its own tier":     {Default(), "haiku-5-5", Use{Runs: []Run{short, short}}, 0.02, 2, false},
		"searches and fetches":          {Default(), "opus-5-5", Use{Runs: one, Tools: map[string]int{"web_search": 3, "web_fetch": 2}}, 4.03, 3, false},
		"fast without a list price":     {Default(), "opus-5-6", Use{Runs: one, Fast: true}, 8, 1, true},
		"a region without a list price": {Default(), "opus-5-6", Use{Runs: one, Geo: "eu"}, 4, 1, true},
		"a tool without a list price":   {Default(), "opus-5-6", Use{Runs: one, Tools: map[string]int{"maps": 2}}, 4, 2, true},
		"the operator's prices":         {own, "opus-5-6", Use{Runs: one, Fast: true, Geo: "eu", Tools: map[string]int{"maps": 2}}, 18.01, 2, false},
		"a discount keeps the factors":  {own, "opus-5-5", Use{Runs: one, Fast: true, Geo: "us"}, 4.4, 1, false},
	} {
		bill := c.table.Bill("claude-"+c.model, c.use)
		assert.InDelta(t, c.dollars, bill.Dollars, 1e-9, name)
		assert.Len(t, bill.Charges, c.items, name)
		assert.Equal(t, c.unpriced, slices.ContainsFunc(bill.Charges, func(c Charge) bool { return c.Unpriced }), name)
	}
}

func TestBadSurchargesAreNamed(t *testing.T) {
	t.Parallel()
	for field, value := range map[string]string{"fast_factor": "-1", "geo_factors": `{"us":0}`, "tool_fees": `{"web_search":-1}`} {
		_, err := Parse([]byte(`{"m":{"input":1,"output":1,"cache_read":1,"` + field + `":` + value + `}}`))
		assert.ErrorContains(t, err, field)
	}
}
