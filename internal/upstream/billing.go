package upstream

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/prices"
)

const (
	kindFallback = "fallback_message"
	// earlyBytes is how far into a stream's content the block of a refusal without output is looked for.
	earlyBytes = 2048
)

// wireRefusal is the stop_details of a refusal, or the trigger of a fallback block.
type wireRefusal struct {
	Type     string `json:"type"`
	Category string `json:"category"`
}

// free reports whether the API waives such a refusal when it comes before any output.
func (r wireRefusal) free() bool {
	return r.Type == "refusal" && slices.Contains([]string{"", "cyber", "cryptanalysis", "general_harms"}, r.Category)
}

// billing is what a reply says about its price, besides its totals.
type billing struct {
	speed, geo string
	tools      map[string]int
	iterations []wireUsage
	// declined says why each attempt but the last was refused, and stop why the last one was.
	declined []wireRefusal
	stop     wireRefusal
}

func (b *billing) take(w *wireUsage) {
	b.speed, b.geo = cmp.Or(w.Speed, b.speed), cmp.Or(w.Geo, b.geo)
	if len(w.Iterations) > 0 {
		b.iterations = w.Iterations
	}
	for field, value := range w.ServerTools {
		tool, counts := strings.CutSuffix(field, "_requests")
		if !counts || value.Kind() != '0' {
			continue
		}
		if n, _ := strconv.Atoi(string(value)); n > 0 {
			if b.tools == nil {
				b.tools = map[string]int{}
			}
			b.tools[tool] = min(n, maxCount)
		}
	}
}

// readFallbacks takes in the fallback blocks of one event, or of a whole message.
func (b *billing) readFallbacks(data []byte) {
	if !bytes.Contains(data, []byte(`"trigger"`)) {
		return
	}
	type block struct {
		Type    string      `json:"type"`
		Trigger wireRefusal `json:"trigger"`
	}
	var event struct {
		Block   block   `json:"content_block"`
		Content []block `json:"content"`
	}
	if json.Unmarshal(data, &event, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return
	}
	for _, c := range append(event.Content, event.Block) {
		if c.Type == "fallback" {
			b.declined = append(b.declined, c.Trigger)
		}
	}
}

// samples reports whether an iteration is part of an attempt to answer.
func (w *wireUsage) samples() bool {
	return w.Type == "" || w.Type == prices.KindMessage || w.Type == kindFallback
}

// runs appends each run of a model to dst. The totals cover only the last attempt, and neither
// advisors nor compactions; they stand in for that attempt where its iterations fall short of them.
func (b *billing) runs(dst []prices.Run, totals Usage) []prices.Run {
	attempts := b.attempts()
	for i := range b.iterations {
		if it := &b.iterations[i]; !it.samples() {
			dst = append(dst, prices.Run{Kind: it.Type, Model: it.Model, Tokens: it.tokens(new(int))})
		}
	}
	for n, attempt := range attempts {
		last, from := n == len(attempts)-1, len(dst)
		kind, model, why, hourly := prices.KindMessage, "", b.stop, totals.CacheWrite1h
		if len(attempt) > 0 {
			// The first attempt is the request's own model, under whatever name, unless it was skipped.
			if end := attempt[len(attempt)-1]; n > 0 || end.Type == kindFallback {
				kind, model = cmp.Or(end.Type, kind), end.Model
			}
		}
		var sum Usage
		for _, it := range attempt {
			run := prices.Run{Kind: cmp.Or(it.Type, prices.KindMessage), Model: model, Tokens: it.tokens(&hourly)}
			dst, sum = append(dst, run), sum.Plus(run.Tokens)
		}
		switch {
		case last && (len(attempt) == 0 || sum.Prompt() < totals.Prompt() || sum.Output < totals.Output):
			dst, sum = append(dst[:from], prices.Run{Kind: kind, Model: model, Tokens: totals}), totals
		case !last && n < len(b.declined):
			why = b.declined[n]
		case !last:
			why = wireRefusal{}
		}
		for i := from; i < len(dst) && sum.Output == 0 && why.free(); i++ {
			dst[i].Waived = true
		}
	}
	return dst
}

// attempts groups the sampling iterations by the model that ran them. It returns at least one group.
func (b *billing) attempts() [][]*wireUsage {
	groups := [][]*wireUsage{nil}
	for i := range b.iterations {
		it, group := &b.iterations[i], &groups[len(groups)-1]
		switch {
		case !it.samples():
		case len(*group) > 0 && it.Model != "" && cmp.Or((*group)[0].Model, it.Model) != it.Model:
			groups = append(groups, []*wireUsage{it})
		default:
			*group = append(*group, it)
		}
	}
	return groups
}

// tokens returns an iteration's counts. Writes of no stated lifetime are taken out of hourly first.
func (w *wireUsage) tokens(hourly *int) (u Usage) {
	if w.overwrite(&u); w.Creation.Hour == nil {
		u.CacheWrite1h = min(u.CacheWrite5m, max(*hourly, 0))
		u.CacheWrite5m -= u.CacheWrite1h
	}
	*hourly -= u.CacheWrite1h
	return u
}

// Use returns all that the reply has reported, with its runs appended to dst.
func (m *Meter) Use(dst []prices.Run) prices.Use {
	b := &m.billing
	return prices.Use{Runs: b.runs(dst, m.totals), Fast: b.speed == "fast", Geo: b.geo, Tools: b.tools}
}

// Answered returns the counts of the attempt that answered, without advisors and compactions.
func (m *Meter) Answered() Usage { return m.totals }
