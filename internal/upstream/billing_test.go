package upstream_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat/internal/prices"
)

func iteration(kind, model string, input, output int) string {
	return fmt.Sprintf(`{"type":%q,"model":%q,"input_tokens":%d,"output_tokens":%d}`, kind, model, input, output)
}

func iterated(input, output int, iterations ...string) string {
	return fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d,"iterations":[%s]}`, input, output, strings.Join(iterations, ","))
}

func TestEachRunIsReadWithItsModel(t *testing.T) {
	t.Parallel()
	run := func(kind, model string, input, output int, waived bool) prices.Run {
		return prices.Run{Kind: kind, Model: model, Tokens: prices.Tokens{Input: input, Output: output}, Waived: waived}
	}
	refusal := func(category string) string { return `{"type":"refusal","category":` + category + `}` }
	handOver := func(category string) string { return `{"type":"fallback","trigger":` + refusal(category) + `}` }
	fellBack := func(output int) string {
		return iterated(40, 4, iteration("message", "a", 50, output), iteration("fallback_message", "b", 40, 4))
	}
	answer := run("fallback_message", "b", 40, 4, false)
	for name, c := range map[string]struct {
		block, stop, usage string
		want               []prices.Run
	}{
		"no iterations": {usage: iterated(10, 1), want: []prices.Run{run("message", "", 10, 1, false)}},
		"an advisor": {
			usage: iterated(30, 3, iteration("message", "a", 10, 1), iteration("advisor_message", "b", 70, 7), iteration("message", "a", 20, 2)),
			want:  []prices.Run{run("advisor_message", "b", 70, 7, false), run("message", "", 10, 1, false), run("message", "", 20, 2, false)},
		},
		"a compaction": {
			usage: iterated(10, 1, iteration("compaction", "", 90, 9), iteration("message", "a", 10, 1)),
			want:  []prices.Run{run("compaction", "", 90, 9, false), run("message", "", 10, 1, false)},
		},
		"iterations short of the totals": {usage: iterated(30, 3, iteration("message", "a", 10, 1)), want: []prices.Run{run("message", "", 30, 3, false)}},
		"routed straight to a fallback":  {usage: iterated(40, 4, iteration("fallback_message", "b", 40, 4)), want: []prices.Run{answer}},
		"declined partway":               {block: handOver(`"cyber"`), usage: fellBack(5), want: []prices.Run{run("message", "", 50, 5, false), answer}},
		"declined at once, free":         {block: handOver(`null`), usage: fellBack(0), want: []prices.Run{run("message", "", 50, 0, true), answer}},
		"declined at once, billed":       {block: handOver(`"bio"`), usage: fellBack(0), want: []prices.Run{run("message", "", 50, 0, false), answer}},
		"declined for no stated reason":  {usage: fellBack(0), want: []prices.Run{run("message", "", 50, 0, false), answer}},
		"refused, free":                  {stop: refusal(`"cyber"`), usage: iterated(10, 0), want: []prices.Run{run("message", "", 10, 0, true)}},
		"refused in a new category":      {stop: refusal(`"other"`), usage: iterated(10, 0), want: []prices.Run{run("message", "", 10, 0, false)}},
		"a lifetime only in the totals": {
			usage: `{"cache_creation_input_tokens":8,"cache_creation":{"ephemeral_1h_input_tokens":5},"iterations":[{"cache_creation_input_tokens":8}]}`,
			want:  []prices.Run{{Kind: "message", Tokens: prices.Tokens{CacheWrite5m: 3, CacheWrite1h: 5}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			block, stop := cmp.Or(c.block, `{"type":"text","text":""}`), cmp.Or(c.stop, "null")
			whole := `{"content":[` + block + `],"stop_details":` + stop + `,"usage":` + c.usage + `}`
			stream := events(`{"message":{"usage":{}}}`, `{"content_block":`+block+`}`, `{"delta":{"stop_details":`+stop+`},"usage":`+c.usage+`}`)
			assert.Equal(t, c.want, meter(false, whole, 7).Use(nil).Runs)
			assert.Equal(t, c.want, meter(true, stream, 7).Use(nil).Runs)
		})
	}
}

func TestSpeedAndRegionLastFromTheStartOfAStream(t *testing.T) {
	t.Parallel()
	use := meter(true, events(
		`{"message":{"usage":{"speed":"fast","inference_geo":"us","server_tool_use":{"web_search_requests":1}}}}`,
		`{"usage":{"speed":null,"server_tool_use":{"web_search_requests":3,"web_fetch_requests":0,"other_requests":-1}}}`,
	), 7).Use(nil)
	assert.True(t, use.Fast)
	assert.Equal(t, "us", use.Geo)
	assert.Equal(t, map[string]int{"web_search": 3}, use.Tools)
}
