package prices

import (
	"cmp"
	"maps"
	"slices"
)

// Use is all that the API reported of one call.
type Use struct {
	// Runs lists each time that a model ran.
	Runs []Run
	// Fast says that the call ran in fast mode, and Geo is its inference_geo.
	Fast bool
	Geo  string
	// Tools counts the requests of server tools by name, such as "web_search".
	Tools map[string]int
}

// The kinds of Run that are not named by the API alone.
const (
	KindMessage = "message"
	KindAdvisor = "advisor_message"
)

// Run is one entry of usage.iterations, or all of a call that has none.
type Run struct {
	// Kind is the entry's type. Model is empty for the request's own.
	Kind, Model string
	Tokens      Tokens
	// Waived marks a refusal that the API does not bill.
	Waived bool
}

// Charge is one item of a call's bill: a run of a model, or the fees of a server tool.
type Charge struct {
	// Kind is the type of an entry of usage.iterations, or the name of a server tool.
	Kind   string `json:"kind"`
	Model  string `json:"model,omitzero"`
	Tokens Tokens `json:"tokens,omitzero"`
	// Factor is what fast mode and the region multiply the model's price by.
	Factor float64 `json:"factor,omitzero"`
	// Requests counts those of a server tool.
	Requests int     `json:"requests,omitzero"`
	Dollars  float64 `json:"dollars"`
	// Unpriced says that the table lacks a price which Dollars needs.
	Unpriced bool `json:"unpriced,omitzero"`
}

// Bill is what one call costs.
type Bill struct {
	Dollars float64
	// Charges is nil if Dollars is just the call's tokens at the price of the request's model.
	Charges []Charge
}

// Bill prices a call that asked for model: each run as its own model and by its own prompt's size.
func (t Table) Bill(model string, u Use) (b Bill) {
	for _, run := range u.Runs {
		c := Charge{Kind: run.Kind, Model: cmp.Or(run.Model, model), Tokens: run.Tokens}
		price, known := t.Of(c.Model)
		// The API reports one speed, that of the model which answers.
		factor, listed := t.Factor(price, u.Fast && run.Kind != KindAdvisor, u.Geo)
		if c.Factor = factor; !run.Waived {
			c.Dollars, c.Unpriced = factor*price.Dollars(run.Tokens), !known || !listed
		}
		if b.Dollars += c.Dollars; len(u.Runs) > 1 || run.Model != "" || run.Waived || factor != 1 || !listed || len(u.Tools) > 0 {
			b.Charges = append(b.Charges, c)
		}
	}
	if len(u.Tools) == 0 {
		return b
	}
	price, _ := t.Of(model)
	for _, tool := range slices.Sorted(maps.Keys(u.Tools)) {
		fee, listed := price.toolFee(tool)
		c := Charge{Kind: tool, Requests: u.Tools[tool], Dollars: fee * float64(u.Tools[tool]) / 1000, Unpriced: !listed}
		b.Dollars, b.Charges = b.Dollars+c.Dollars, append(b.Charges, c)
	}
	return b
}

// Factor returns what a speed and a region multiply p by, and whether p has a price for both.
func (t Table) Factor(p Price, fast bool, geo string) (factor float64, listed bool) {
	if factor, listed = p.geoFactor(geo); fast {
		return factor * cmp.Or(p.FastFactor, t[Unknown].FastFactor, 1), listed && p.FastFactor > 0
	}
	return factor, listed
}

func (p Price) geoFactor(geo string) (factor float64, listed bool) {
	if factor, listed = p.GeoFactors[geo]; listed {
		return factor, true
	}
	switch geo {
	case "", "global", "not_available": // the last is what models without the choice report
		return 1, true
	case "us":
		return 1.1, true
	}
	return 1, false
}

func (p Price) toolFee(tool string) (perThousand float64, listed bool) {
	if perThousand, listed = p.ToolFees[tool]; listed {
		return perThousand, true
	}
	if tool == "web_search" {
		return 10, true
	}
	return 0, tool == "web_fetch"
}
