package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryStopWorks(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.NotContains(t, out.String(), "false")
	for _, want := range []string{"turn [0] pinned", "reranker ok", "exact detail", "transcript: 6 turns", "of 50000", "subagent recalled: true"} {
		assert.Contains(t, out.String(), want)
	}
}
