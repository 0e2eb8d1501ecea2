package prices

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDollars(t *testing.T) {
	t.Parallel()
	opus, known := Default().Of(" Claude-Opus-5-6-20261101[1m]")
	require.True(t, known)
	const m = 1_000_000
	assert.InDelta(t, 4+0.2+5+8+20, opus.Dollars(Tokens{Input: m, CacheRead: m, CacheWrite5m: m, CacheWrite1h: m, Output: m}), 1e-9)

	haiku, _ := Default().Of("claude-haiku-5-5")
	assert.InDelta(t, 0.01, haiku.Dollars(Tokens{Input: 100_000}), 1e-9)
	assert.InDelta(t, 0.1, haiku.Dollars(Tokens{Input: 200_000}), 1e-9)
}

func TestANewerModelIsNotTakenForAnOlderOne(t *testing.T) {
	t.Parallel()
	price, known := Default().Of("claude-opus-5-9")
	assert.False(t, known)
	assert.Equal(t, Default()[Unknown], price)
}

func TestParse(t *testing.T) {
	t.Parallel()
	table, err := Parse([]byte("\ufeff{\r\n\"Claude-New-1\": {\"Input\": 1, \"output\": 2, \"cache_read\": 0.1}}"))
	require.NoError(t, err)
	price, known := table.Of("claude-new-1")
	assert.True(t, known)
	assert.Equal(t, Price{Input: 1, Output: 2, CacheRead: 0.1}, price)
	assert.Len(t, table, len(Default())+1)

	for text, want := range map[string]string{
		`{"m":{"input":1,"output":2}}`:                `"m": input, output and cache_read`,
		`{"m":{"input":1,"output":2,"cache_read":9}}`: "rising order",
		`{"m":{"inptu":1}}`:                           "inptu",
		`[]`:                                          "JSON object",
	} {
		_, err := Parse([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}
