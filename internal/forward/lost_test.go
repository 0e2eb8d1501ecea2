package forward_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// Lost edits look like a history that the client broke, so a mode without edits passes the refusal on.
func TestOneRequestInModeCompactHealsAThreadWhoseEditsWereLost(t *testing.T) {
	t.Parallel()
	for _, mode := range []rewrite.Mode{rewrite.ModeObserve, rewrite.ModeOff} {
		r := setUp(t, options{mode: rewrite.ModeRolling})
		a := r.agent(4)
		r.store, r.caller.Settings.Mode = memstore.New(), mode
		r.restart()
		reply, note := r.ask(a, "Go on.")
		require.True(t, upstream.ReadRefusal(reply.Body).BadSignature(), mode)
		assert.Empty(t, note.Retried)

		r.caller.Settings.Mode = rewrite.ModeCompact
		reply, note = r.ask(a, "Try again.")
		require.Equal(t, http.StatusOK, reply.Status)
		assert.Equal(t, []engine.Retry{engine.RetrySignature}, note.Retried)

		r.caller.Settings.Mode = mode
		reply, note = r.ask(a, "And on.")
		assert.Equal(t, http.StatusOK, reply.Status)
		assert.Empty(t, note.Retried)
	}
}
