package connect

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/plugin"
)

func withPlugin(t *testing.T, files map[string][]byte) Client {
	t.Helper()
	c := Client{File: filepath.Join(t.TempDir(), ".claude", "settings.json"), Dir: t.TempDir()}
	_, err := c.Connect(t.Context(), Settings("https://pleat.example", "helper"))
	require.NoError(t, err)
	changed, _, err := c.Install(t.Context(), files)
	require.NoError(t, err)
	require.True(t, changed)
	return c
}

func TestThePluginIsUpgradedAndRemovedWithoutATrace(t *testing.T) {
	t.Parallel()
	c := withPlugin(t, map[string][]byte{".mcp.json": []byte("{}"), "old/gone.md": []byte("old")})
	files, err := plugin.Files("https://pleat.example/team", `"my gateway" token`)
	require.NoError(t, err)
	for _, want := range []bool{true, false} {
		changed, kept, err := c.Install(t.Context(), files)
		require.NoError(t, err)
		assert.Equal(t, want, changed)
		assert.Empty(t, kept)
	}
	assert.NoDirExists(t, filepath.Join(c.PluginDir(), "old"))
	connection, err := os.ReadFile(filepath.Join(c.PluginDir(), ".mcp.json"))
	require.NoError(t, err)
	assert.Contains(t, string(connection), `"https://pleat.example/team/mcp"`)
	assert.Contains(t, string(connection), `"\"my gateway\" token"`)

	kept, err := c.Disconnect(t.Context())
	require.NoError(t, err)
	assert.Empty(t, kept)
	assert.NoDirExists(t, filepath.Dir(c.File))
}

func TestAPluginFileThatTheUserChangedStays(t *testing.T) {
	t.Parallel()
	files := map[string][]byte{"commands/pin.md": []byte("pin"), "commands/fold.md": []byte("fold")}
	c := withPlugin(t, files)
	own := filepath.Join(c.PluginDir(), "commands", "pin.md")
	require.NoError(t, os.WriteFile(own, []byte("mine"), 0o600))
	_, kept, err := c.Install(t.Context(), files)
	require.NoError(t, err)
	assert.Equal(t, []string{own}, kept)

	kept, err = c.Disconnect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{own}, kept)
	assert.FileExists(t, own)
	assert.NoFileExists(t, filepath.Join(c.PluginDir(), "commands", "fold.md"))
}
