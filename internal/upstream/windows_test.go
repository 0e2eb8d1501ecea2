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

// withWindows runs a test on a fake clock, against an API that advertises the given window.
func withWindows(t *testing.T, advertised int, test func(*testing.T, *simulator.Simulator, *upstream.Windows)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := simulator.New(simulator.Config{Keys: []string{"key"}, Models: simulator.WithWindow(window, advertised)})
		client, err := upstream.New("http://api.test", sim)
		require.NoError(t, err)
		test(t, sim, upstream.NewWindows(client, time.Now))
	})
}

func TestOneLookupServesAllWhoWait(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows *upstream.Windows) {
		release := make(chan struct{})
		sim.Inject(simulator.Models, simulator.Stall(release))
		first, leave := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		callers.Go(func() { assert.Zero(t, windows.Of(first, model, upstream.Account{Key: "key"})) })
		synctest.Wait()
		for range 8 {
			callers.Go(func() { assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"})) })
		}
		leave() // the lookup outlives the caller who began it
		synctest.Wait()
		assert.Equal(t, window, windows.Of(t.Context(), "claude-haiku-4-5", upstream.Account{Key: "key"}), "another model does not wait")
		close(release)
		callers.Wait()
		assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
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
			withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows *upstream.Windows) {
				sim.Inject(simulator.Models, fault)
				assert.Zero(t, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
				assert.Zero(t, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
				assert.Len(t, sim.Calls(), 1)
				time.Sleep(time.Minute)
				assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
			})
		})
	}
}

func TestABadKeyHidesNoWindowFromOthers(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, _ *simulator.Simulator, windows *upstream.Windows) {
		assert.Zero(t, windows.Of(t.Context(), model, upstream.Account{Key: "revoked"}))
		assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
	})
}

func TestAnOldWindowServesWhileItsRefreshFails(t *testing.T) {
	t.Parallel()
	withWindows(t, window, func(t *testing.T, sim *simulator.Simulator, windows *upstream.Windows) {
		assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
		time.Sleep(2 * time.Hour)
		sim.Inject(simulator.Models, simulator.Stall(nil))
		asked := time.Now()
		assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
		assert.Zero(t, time.Since(asked))
		time.Sleep(10 * time.Second)
		assert.Equal(t, window, windows.Of(t.Context(), model, upstream.Account{Key: "key"}))
		assert.Len(t, sim.Calls(), 2)
	})
}

func TestUnknownWindows(t *testing.T) {
	t.Parallel()
	withWindows(t, -1, func(t *testing.T, sim *simulator.Simulator, windows *upstream.Windows) {
		for _, name := range []string{model, model, "", "..", "a/b", `a\b`, strings.Repeat("m", 300)} {
			assert.Zero(t, windows.Of(t.Context(), name, upstream.Account{Key: "key"}))
		}
		assert.Len(t, sim.Calls(), 1, "a null window is remembered, and what is no model's name is not looked up")
	})
}
