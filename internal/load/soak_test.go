package load

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	soakClients = 4
	// soakPause is between one client's requests.
	soakPause = 100 * time.Millisecond
	// soakLeast is how many requests each client makes however slow the machine is, enough for every kind.
	soakLeast   = 30
	soakSamples = 120
)

type tally struct{ requests, threads, cuts, disconnects atomic.Int64 }

// TestSoak sends mixed traffic with a cache that is soon full. A leak shows as growth from the
// second quarter of the run to the last; the longer the run, the smaller the leak that shows.
func TestSoak(t *testing.T) {
	t.Parallel()
	g := startGateway(t, setup{flags: []string{"--cache-mb", "4"}})
	tokens, s := g.members(soakClients), ordinary(mb)
	idle := g.metric("go_goroutines")

	var seen tally
	clients, ctx := errgroup.WithContext(t.Context())
	end := time.Now().Add(*soakFor)
	for i, token := range tokens {
		clients.Go(func() error { return mixedTraffic(ctx, g, s, token, uint64(i), end, &seen) })
	}
	// The collector's goal follows the live heap, and unlike the heap in use it has no sawtooth.
	var heap, goroutines []float64
	for tick := time.Tick(max(*soakFor/soakSamples, soakPause)); len(heap) < 8 || time.Now().Before(end) && ctx.Err() == nil; <-tick {
		heap, goroutines = append(heap, g.metric("go_memstats_next_gc_bytes")/mb), append(goroutines, g.metric("go_goroutines"))
	}
	require.NoError(t, clients.Wait())

	t.Logf("%d requests, %d threads, %d cuts, %d disconnects", seen.requests.Load(), seen.threads.Load(), seen.cuts.Load(), seen.disconnects.Load())
	heap, goroutines = quarters(heap), quarters(goroutines)
	t.Logf("medians by quarter: heap goal %.1f MB, goroutines %.0f", heap, goroutines)
	require.Positive(t, seen.cuts.Load())
	require.Positive(t, seen.disconnects.Load())
	// Caches and pools take a while to fill, which a short run must allow for.
	filling := 60 * min(1, float64(30*time.Second)/float64(*soakFor))
	require.Less(t, heap[3], 1.25*heap[1]+filling, "heap goal in MB")
	g.requirePeakUnder(200)

	// What stays is a pair of goroutines for each idle connection to the stub.
	g.client.CloseIdleConnections()
	for deadline := time.Now().Add(patience); g.metric("go_goroutines") > idle+4*soakClients; time.Sleep(soakPause) {
		require.True(t, time.Now().Before(deadline), "goroutines outlive their requests")
	}
}

// mixedTraffic is one user who starts threads of all sizes, continues them, counts tokens and hangs up.
func mixedTraffic(ctx context.Context, g *gateway, s *script, token string, seed uint64, end time.Time, seen *tally) error {
	dice, tick := rand.New(rand.NewPCG(seed, 1)), time.Tick(soakPause)
	var threads [3]*thread
	for n := 0; n < soakLeast || time.Now().Before(end); n++ {
		<-tick
		slot := dice.IntN(len(threads))
		if th := threads[slot]; th == nil || th.at >= len(s.ends) || dice.IntN(40) == 0 {
			threads[slot] = s.thread(token, dice.IntN(mb/2))
			seen.threads.Add(1)
		}
		th := threads[slot]
		seen.requests.Add(1)
		switch n % 15 {
		case 4: // leaves during the reply
			reply, err := th.hold(ctx, g.process)
			if err != nil {
				return err
			}
			_ = reply.Body.Close()
			seen.disconnects.Add(1)
		case 9: // leaves during the upload
			r := th.request(ctx, g.url+messagesPath)
			r.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Body, r.ContentLength/2), iotest.ErrReader(io.ErrClosedPipe)))
			if _, err := g.client.Do(r); err != nil {
				seen.disconnects.Add(1)
			}
		case 14:
			reply, err := g.client.Do(th.request(ctx, g.url+messagesPath+"/count_tokens"))
			if err != nil {
				return err
			}
			_ = reply.Body.Close()
		default:
			note, err := th.send(ctx, g.process)
			if err != nil {
				return err
			}
			if th.at++; isCut(note) {
				seen.cuts.Add(1)
			}
		}
	}
	return nil
}

func isCut(note pleat.Note) bool {
	return note.Edit != "" && note.Edit != rewrite.ReasonRecall && note.Folded > 0
}

// quarters returns the median of each quarter of a series.
func quarters(series []float64) (medians []float64) {
	for i := range 4 {
		medians = append(medians, quantile(series[i*len(series)/4:(i+1)*len(series)/4], 0.5))
	}
	return medians
}

func quantile(series []float64, q float64) float64 {
	return slices.Sorted(slices.Values(series))[int(q*float64(len(series)))]
}
