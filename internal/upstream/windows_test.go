package upstream_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

const (
	model  = "claude-opus-5-6"
	window = 50_000
)

// lookups asks one Windows through one client.
type lookups struct {
	windows *upstream.Windows
	client  *upstream.Client
}

func (l lookups) Of(ctx context.Context, model, key string) int {
	return l.windows.Of(ctx, model, upstream.Account{Client: l.client, Key: key})
}

// withWindows runs a test on a fake clock, against an API that advertises the given window.
func withWindows(t *testing.T, advertised int, test func(*testing.T, *simulator.Simulator, lookups)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := simulator.New(simulator.Config{Keys: []string{"key"}, Models: simulator.WithWindow(window, advertised)})
		client, err := upstream.New("http://api.test", sim)
		require.NoError(t, err)
		test(t, sim, lookups{upstream.NewWindows(time.Now), client})
	})
}

func TestOneLookupServesAllWhoWait(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows lookups) {
		release := make(chan struct{})
		sim.Inject(simulator.Models, simulator.Stall(release))
		first, leave := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		callers.Go(func() { assert.Zero(t, windows.Of(first, model, "key")) })
		synctest.Wait()
		for range 8 {
			callers.Go(func() { assert.Equal(t, window, windows.Of(t.Context(), model, "key")) })
		}
		leave() // the lookup outlives the caller who began it
		synctest.Wait()
		assert.Equal(t, window, windows.Of(t.Context(), "claude-haiku-4-5", "key"), "another model does not wait")
		close(release)
		callers.Wait()
		assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
		assert.Len(t, sim.Calls(), 2)
	})
}

func TestFailedLookupsAreRememberedBriefly(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]simulator.Fault{
		"an error": simulator.Status(http.StatusInternalServerError, "down"),
		"a reset":  simulator.Reset(), "garbage": simulator.Garbage(), "silence": simulator.Stall(nil),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows lookups) {
				sim.Inject(simulator.Models, fault)
				assert.Zero(t, windows.Of(t.Context(), model, "key"))
				assert.Zero(t, windows.Of(t.Context(), model, "key"))
				assert.Len(t, sim.Calls(), 1)
				time.Sleep(time.Minute)
				assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
			})
		})
	}
}

func TestABadKeyHidesNoWindowFromOthers(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, _ *simulator.Simulator, windows lookups) {
		assert.Zero(t, windows.Of(t.Context(), model, "revoked"))
		assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
	})
}

func TestAnOldWindowServesWhileItsRefreshFails(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows lookups) {
		assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
		time.Sleep(2 * time.Hour)
		sim.Inject(simulator.Models, simulator.Stall(nil))
		asked := time.Now()
		assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
		assert.Zero(t, time.Since(asked))
		time.Sleep(10 * time.Second)
		assert.Equal(t, window, windows.Of(t.Context(), model, "key"))
		assert.Len(t, sim.Calls(), 2)
	})
}

func TestUnknownWindows(t *testing.T) {
	t.Parallel()
	withWindows(t, -1, func(t *testing.T, sim *simulator.Simulator, windows lookups) {
		for _, name := range []string{model, model, "", "..", "a/b", `a\b`, strings.Repeat("m", 300)} {
			assert.Zero(t, windows.Of(t.Context(), name, "key"))
		}
		assert.Len(t, sim.Calls(), 1, "a null window is remembered, and what is no model's name is not looked up")
	})
}
