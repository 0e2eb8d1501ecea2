package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyYesAgrees(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "": false, "yes?\n": false} {
		assert.Equal(t, want, agrees(t.Context(), strings.NewReader(answer)), "%q", answer)
	}
}
