package mcp

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzSplit(f *testing.F) {
	const size = 8
	for _, text := range []string{"", "one\ntwo\nthree\n", "→→→→→→→", strings.Repeat("\x80", 20)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pages := split(text, size)
		require.Equal(t, text, strings.Join(pages, ""))
		for i, page := range pages {
			require.LessOrEqual(t, len(page), size)
			require.True(t, utf8.ValidString(page) || !utf8.ValidString(text))
			require.True(t, i == len(pages)-1 || strings.HasSuffix(page, "\n") || !strings.Contains(page, "\n"))
		}
	})
}
