package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyYesAgrees(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "": false, "yes?\n": false} {
		assert.Equal(t, want, agrees(t.Context(), strings.NewReader(answer)), "%q", answer)
	}
}

func TestASecretsFileMayComeFromWindows(t *testing.T) {
	t.Parallel()
	for _, content := range []string{"\ufeffab\r\n", "\xff\xfea\x00b\x00\r\x00\n\x00", "\xfe\xff\x00a\x00b"} {
		path := filepath.Join(t.TempDir(), "secret")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		secret, err := Environment(variables{"GATEWAY_TOKEN_FILE": path}.get).Secret("GATEWAY_TOKEN")
		require.NoError(t, err)
		assert.Equal(t, "ab", secret)
	}
}
