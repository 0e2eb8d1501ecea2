package upstream_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/upstream"
)

const started = `{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":200,` +
	`"cache_creation_input_tokens":70,"cache_creation":{"ephemeral_1h_input_tokens":30},"output_tokens":1}}}`

func events(data ...string) string {
	return "event: e\ndata: " + strings.Join(data, "\n\nevent: e\ndata: ") + "\n\n"
}

// meter feeds a reply in pieces of the given size.
func meter(stream bool, reply string, piece int) *upstream.Meter {
	h := http.Header{"Content-Type": {"application/json"}}
	if stream {
		h.Set("Content-Type", "text/event-stream; charset=utf-8")
	}
	m := upstream.NewMeter(h)
	for p := range slices.Chunk([]byte(reply), piece) {
		m.Feed(p, false)
		clear(p) // the caller reuses its buffer
	}
	m.Feed(nil, true)
	return m
}

type meterCase struct {
	stream bool
	reply  string
	usage  upstream.Usage
	prompt int
}

func meterCases() map[string]meterCase {
	first := upstream.Usage{Input: 10, CacheRead: 200, CacheWrite5m: 40, CacheWrite1h: 30, Output: 1}
	final := first
	final.Output = 55
	grown := final
	grown.Input = 900
	delta := `{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":55}}`
	return map[string]meterCase{
		"a stream":               {true, events(started, `{"type":"ping"}`, delta), final, 280},
		"CRLF":                   {true, strings.ReplaceAll(events(started, delta), "\n", "\r\n"), final, 280},
		"no space after data":    {true, "data:" + started + "\n\n", first, 280},
		"a cut stream":           {true, events(started) + "data: " + delta[:40], first, 280},
		"a broken event":         {true, events(started, `{"usage":`, delta), final, 280},
		"text that quotes usage": {true, events(started, `{"delta":{"text":"\"usage\":{\"output_tokens\":9}"}}`), first, 280},
		"a prompt that grows":    {true, events(started, `{"usage":{"input_tokens":900,"output_tokens":55}}`), grown, 280},
		"a whole message": {
			false, "{\n" + `"content":[{"input":{"usage":1,"usage":"\ud800"}}],"usage":{"input_tokens":7,"output_tokens":3}}`,
			upstream.Usage{Input: 7, Output: 3}, 7,
		},
		"writes with no lifetime": {false, `{"usage":{"cache_creation_input_tokens":8}}`, upstream.Usage{CacheWrite5m: 8}, 8},
		"a sum over server tools": {
			false, `{"usage":{"input_tokens":900,"server_tool_use":{"web_search_requests":2}}}`, upstream.Usage{Input: 900}, 0,
		},
		"server tools unused or unknown": {
			false, `{"usage":{"input_tokens":9,"server_tool_use":{"web_search_requests":0,"other":null,"more":{}}}}`, upstream.Usage{Input: 9}, 9,
		},
		"iterations": {
			false, `{"usage":{"input_tokens":900,"iterations":[{"input_tokens":400},{"input_tokens":500}]}}`, upstream.Usage{Input: 900}, 400,
		},
		"negative counts": {false, `{"usage":{"input_tokens":-4,"output_tokens":2}}`, upstream.Usage{Output: 2}, 0},
		"no usage":        {false, `{"input_tokens":12}`, upstream.Usage{}, 0},
		"no JSON":         {false, `<html>"usage"</html>`, upstream.Usage{}, 0},
	}
}

func TestMeter(t *testing.T) {
	t.Parallel()
	for name, c := range meterCases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, piece := range []int{1, 7, len(c.reply)} {
				m := meter(c.stream, c.reply, piece)
				assert.Equal(t, c.usage, m.Usage)
				assert.Equal(t, c.prompt, m.Prompt)
			}
		})
	}
}

func TestMeterSkipsAnEventTooLargeToHold(t *testing.T) {
	t.Parallel()
	huge := `{"usage":{"input_tokens":1},"text":"` + strings.Repeat("x", 33<<20) + `"}`
	assert.Equal(t, 280, meter(true, events(huge, started), 1<<20).Prompt)
}

func FuzzMeter(f *testing.F) {
	for _, c := range meterCases() {
		f.Add(c.stream, c.reply, uint8(3))
	}
	f.Add(false, `{"usage":{"input_tokens":9223372036854775807,"cache_read_input_tokens":9}}`, uint8(0))
	f.Fuzz(func(t *testing.T, stream bool, reply string, piece uint8) {
		whole, split := meter(stream, reply, len(reply)+1), meter(stream, reply, int(piece)+1)
		require.Equal(t, whole.Usage, split.Usage)
		require.Equal(t, whole.Prompt, split.Prompt)
		u := whole.Usage
		require.GreaterOrEqual(t, min(u.Input, u.CacheRead, u.CacheWrite5m, u.CacheWrite1h, u.Output, u.Prompt(), whole.Prompt), 0)
	})
}
