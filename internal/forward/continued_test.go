package forward_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestAContinuedThreadKeepsItsKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		header   http.Header
		metadata string
	}{
		"a thread id":      {header: http.Header{"X-Thread-Id": {"one"}}},
		"a session header": {header: http.Header{"X-Claude-Code-Session-Id": {"one"}}},
		"metadata":         {metadata: `"metadata":{"user_id":"{\"session_id\":\"one\"}"},`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := pooled(t, "a", "b")
			opening := `{"tools":[{"name":"look","input_schema":{"type":"object"}}],` + c.metadata + plain[1:]
			continued := `{"thread":{"type":"continue"},` + opening[1:]
			// The thread leaves the key that its user prefers.
			r.sim.Inject(simulator.Messages, simulator.Status(http.StatusUnauthorized, "invalid x-api-key"))
			first := noteOf(t, r.post(messagesURL, opening, c.header).Header)
			require.Equal(t, "refused", first.Failover)
			moved := r.sim.Last().Key

			r.restart()
			for range 2 { // from the store, then from memory
				note := noteOf(t, r.post(messagesURL, continued, c.header).Header)
				assert.Equal(t, moved, r.sim.Last().Key)
				assert.Equal(t, continued, string(r.sim.Last().Body))
				assert.Equal(t, first.Thread, note.Thread)
			}
			r.post(messagesURL, continued, http.Header{"X-Thread-Id": {"never seen"}})
			assert.Equal(t, continued, string(r.sim.Last().Body))
			assert.NotEqual(t, moved, r.sim.Last().Key)
		})
	}
}
