package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePromptStaysSmallAndThePlanPinned(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{}
	for i := range 6 {
		files[fmt.Sprintf("part%d.txt", i)] = &fstest.MapFile{Data: []byte(strings.Repeat("some more of the same text\n", 700))}
	}
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, files, "What is this?", simulated(files)...))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	require.Len(t, lines, 2+7+1, "a call for each step, none of them sent twice, and the answer")
	var sent, original int
	_, err := fmt.Sscanf(lines[8], "sent %d of %d tokens, pinned [0]", &sent, &original)
	require.NoError(t, err)
	assert.Less(t, sent, original/3)
}
