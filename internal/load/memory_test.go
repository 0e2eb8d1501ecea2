package load

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// openStreams opens 1,000 streams, atOnce at a time, and keeps them open. Each is of a thread that the gateway has not seen.
func openStreams(tb testing.TB, users, atOnce int) *gateway {
	tb.Helper()
	s, g := ordinary(mb/2), startGateway(tb, setup{})
	tokens := g.members(users)
	replies := make([]*http.Response, 1000)
	var opening errgroup.Group
	opening.SetLimit(atOnce)
	var repeats atomic.Int64
	for i := range replies {
		opening.Go(func() error {
			th := s.thread(tokens[i%users], mb/2)
			n, err := insist(func() (err error) {
				replies[i], err = th.hold(tb.Context(), g.process)
				return err
			})
			repeats.Add(int64(n))
			return err
		})
	}
	require.NoError(tb, opening.Wait())
	tb.Logf("sent again after a 503: %d", repeats.Load())
	close(g.stub.release)
	for _, reply := range replies {
		require.NoError(tb, finish(reply))
	}
	return g
}

func TestOpenStreams(t *testing.T) {
	for _, users := range []int{100, 1} {
		t.Run(fmt.Sprint(users, " users"), func(t *testing.T) { openStreams(t, users, 32).requirePeakUnder(500) })
	}
}

// BenchmarkBurst is no test because its peak depends on how fast the machine works the burst off.
func BenchmarkBurst(b *testing.B) {
	for _, users := range []int{100, 1} {
		b.Run(fmt.Sprint(users, " users"), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(openStreams(b, users, 1000).peak(), "peak-MB")
			}
		})
	}
}

// longHistories make a history at full size, or at a part of it.
var longHistories = []struct {
	name   string
	script func(divisor int) *script
}{
	{"64MB", func(divisor int) *script { return ordinary(64 * mb / divisor) }},
	{"5000turns", func(divisor int) *script { return newScript(0, 5000/divisor, 1, 1000) }},
}

// nearEnd returns a new thread that has two requests left.
func (s *script) nearEnd(token string) *thread {
	th := s.thread(token, 0)
	th.at = len(s.ends) - 2
	return th
}

func TestLongHistoryFirstSeen(t *testing.T) {
	t.Parallel()
	for _, history := range longHistories {
		s := history.script(1)
		for _, window := range []int64{200_000, 1_000_000} {
			t.Run(fmt.Sprint(history.name, " at ", window), func(t *testing.T) {
				t.Parallel()
				g := startGateway(t, setup{window: window})
				for th := s.nearEnd(g.members(1)[0]); th.at < len(s.ends); th.at++ {
					note, err := th.send(t.Context(), g.process) // the stub refuses what is over the window
					require.NoError(t, err)
					require.Positive(t, note.Folded+note.Omitted)
					require.False(t, note.Fault || note.Degraded, "%+v", note)
					require.EqualValues(t, window, note.Window)
				}
				g.requirePeakUnder(500)
			})
		}
	}
}
