package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBodyMemoryAndStallReachTheEngine(t *testing.T) {
	t.Parallel()
	unset := func(string) string { return "" }
	o := serveOptions{dataDir: t.TempDir(), cacheMB: 1, maxBodyMB: 2, bodyMemoryMB: 3, stall: time.Minute}
	config, err := o.config(unset, false)
	require.NoError(t, err)
	assert.EqualValues(t, 3<<20, config.Engine.BodyBytes)
	assert.Equal(t, time.Minute, config.Engine.Stall)

	o.bodyMemoryMB, o.stall = 0, 0
	_, err = o.config(unset, false)
	assert.ErrorContains(t, err, "--body-memory-mb")
	assert.ErrorContains(t, err, "--stall-timeout")
}
