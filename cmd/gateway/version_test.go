package main

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersionCommandAndFlagAgree(t *testing.T) {
	t.Parallel()
	printed := func(arg string) string {
		var out strings.Builder
		root := newRoot(variables{}.get)
		root.SetOut(&out)
		root.SetArgs([]string{arg})
		require.NoError(t, root.Execute())
		return out.String()
	}
	assert.Regexp(t, `^gateway \S+ \(go.+, \w+/\w+\)\n$`, printed("version"))
	assert.Equal(t, printed("version"), printed("--version"))
}

func TestReleaseOf(t *testing.T) {
	t.Parallel()
	built := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	assert.Equal(t, "v2.0.0", releaseOf("v2.0.0", built("v1.0.0")))
	assert.Equal(t, "v1.0.0", releaseOf("", built("v1.0.0")))
	assert.Equal(t, "devel", releaseOf("", built("(devel)")))
	assert.Equal(t, "devel", releaseOf("", nil))
}
