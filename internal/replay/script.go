package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

const (
	// Bytes of text to a token: for a thread that reports too little to tell, and the credible range.
	usualDensity, leastDensity, mostDensity = 2.4, 1.5, 4.5
	signatureDensity                        = 3.6
	mediaTokens                             = 1500

	// usualHead is the size in tokens of a system prompt with tools, for a thread that reports no usage.
	usualHead = 20_000
	// largestWindow also bounds what is believed of reported usage.
	largestWindow = 1_000_000
)

// script is a thread with all that its transcript leaves out. Its runs share it and do not change it.
type script struct {
	*transcript.Thread
	copied []bool
	// density is bytes of text to a token, fitted to the reported usage.
	density float64
	// marker is the client's cache marker.
	marker jsontext.Value
	tools  []byte
	models []simulator.Model
	// mapped names, for each model that the simulator lacks, the one whose rules it gets.
	mapped map[string]string
}

func newScript(t *transcript.Thread, copied []bool) *script {
	s := &script{Thread: t, copied: copied, density: fitDensity(t), tools: declareTools(t), mapped: map[string]string{}}
	peaks := map[string]int{}
	var short, long int
	for _, r := range t.Requests {
		peaks[r.Model] = max(peaks[r.Model], r.Usage.Prompt())
		short, long = short+r.Usage.CacheWrite5m, long+r.Usage.CacheWrite1h
	}
	s.marker = jsontext.Value(`{"type":"ephemeral"}`)
	if long > short {
		s.marker = jsontext.Value(`{"type":"ephemeral","ttl":"1h"}`)
	}
	for _, id := range slices.Sorted(maps.Keys(peaks)) {
		model, known := simulator.FindModel(simulator.DefaultModels(), id)
		if !known {
			model = nearestModel(id)
			s.mapped[id] = model.ID
		}
		if peaks[id] > model.Window {
			model.Window = largestWindow
		}
		// The gateway is told the true window. The simulator enforces none, since the API did take
		// these requests and simulated sizes are estimates.
		model.ID, model.Advertised, model.Window = id, model.Window, 100*largestWindow
		s.models = append(s.models, model)
	}
	return s
}

// nearestModel picks the simulated model for an id that it lacks: the one that the id contains, as
// a cloud provider's ids do; else the oldest of its line for an old generation; else the newest.
func nearestModel(id string) simulator.Model {
	id = strings.ToLower(id)
	models := simulator.DefaultModels() // newest first
	if i := slices.IndexFunc(models, func(m simulator.Model) bool { return strings.Contains(id, m.ID) }); i >= 0 {
		return models[i]
	}
	line := slices.DeleteFunc(slices.Clone(models), func(m simulator.Model) bool {
		return !strings.Contains(id, strings.Split(m.ID, "-")[1])
	})
	if len(line) == 0 {
		return models[0]
	}
	if generation := strings.IndexAny(id, "0123456789"); generation >= 0 && id[generation] < '5' {
		return line[len(line)-1]
	}
	return line[0]
}

// size is the bulk of some blocks: bytes of text, and tokens that do not depend on its density.
type size struct{ bytes, tokens int }

func (z *size) add(blocks []transcript.Block) {
	for i := range blocks {
		b := &blocks[i]
		z.bytes += len(b.Text) + len(b.Name) + len(b.Input)
		z.tokens += 3 + int(float64(max(len(b.Signature)+len(b.Data), len(b.Thinking)))/signatureDensity)
		if b.Source != nil {
			z.tokens += mediaTokens
		}
		z.add(b.Content)
	}
}

func (s *script) tokens(blocks ...transcript.Block) int {
	var z size
	z.add(blocks)
	return z.tokens + int(float64(z.bytes)/s.density)
}

// fitDensity compares what each request added with how much its reported prompt grew.
func fitDensity(t *transcript.Thread) float64 {
	var added size
	grown := 0
	for _, r := range t.Requests {
		if p := r.Parent; p != nil && p.Usage.Prompt() > 0 && r.Usage.Prompt() > p.Usage.Prompt() {
			added.add(p.Reply)
			added.add(r.Prompt)
			grown += r.Usage.Prompt() - p.Usage.Prompt()
		}
	}
	if grown <= added.tokens {
		return usualDensity
	}
	return min(max(float64(added.bytes)/float64(grown-added.tokens), leastDensity), mostDensity)
}

// headBytes sizes the stand-in for the system prompt of a request without a parent: it is all that
// the API counted and the transcript does not show.
func (s *script) headBytes(r *transcript.Request) int {
	tokens := min(cmp.Or(r.Usage.Prompt(), usualHead), largestWindow) - s.tokens(r.Prompt...)
	return max(int(float64(tokens)*s.density)-len(s.tools), 1)
}

// declareTools returns a definition for each tool that the thread calls or loads.
func declareTools(t *transcript.Thread) []byte {
	deferred := map[string]bool{}
	for _, r := range t.Requests {
		for _, b := range slices.Concat(r.Prompt, r.Reply) {
			if b.Type == transcript.ToolUse && !deferred[b.Name] {
				deferred[b.Name] = false
			}
			for _, inner := range b.Content {
				if inner.Type == transcript.Reference {
					deferred[inner.ToolName] = true
				}
			}
		}
	}
	deferred["Read"] = false // the API wants one tool that is not deferred
	type tool struct {
		Name     string         `json:"name"`
		Schema   jsontext.Value `json:"input_schema"`
		Deferred bool           `json:"defer_loading,omitzero"`
	}
	var tools []tool
	for _, name := range slices.Sorted(maps.Keys(deferred)) {
		tools = append(tools, tool{name, jsontext.Value(`{"type":"object"}`), deferred[name]})
	}
	return encode(tools)
}

// encode marshals what came from a transcript, whose reader leaves nothing that JSON cannot hold.
func encode(value any) []byte {
	raw, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return raw
}
