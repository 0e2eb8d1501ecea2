package load

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const (
	clients = 16
	// spread is how far a thread grows on either side of the size that is measured, as a part of it.
	spread = 0.25
	// maxSteps bounds a thread's requests, so that a run sees several first ones.
	maxSteps = 100
	// warmUps is how many requests it takes to index and archive the long threads that a rush starts with.
	warmUps = 3
	// timedFor is how long requests go one at a time, and rushFor how long all clients send at once.
	timedFor, rushFor = 5 * time.Second, 1500 * time.Millisecond
)

// BenchmarkProxy sends the same requests to the gateway and to a bare reverse proxy. Units that end in
// "/bare" are ratios of the two. It runs for a fixed time, whatever -benchtime says.
func BenchmarkProxy(b *testing.B) {
	for _, size := range []int{mb / 10, mb / 2, 2 * mb, 8 * mb} {
		b.Run(fmt.Sprintf("%gMB", float64(size)/mb), func(b *testing.B) {
			g := startGateway(b, setup{})
			self, err := os.Executable()
			require.NoError(b, err)
			c := contest{b: b, g: g, bare: start(b, exec.Command(self, "-proxy-to", g.stub.url)), tokens: g.members(clients), size: size}
			c.script = ordinary(2 * size)
			c.steps = min(c.script.thread("", size+int(spread*float64(size))).at-c.script.thread("", size).at, maxSteps/2) * 2
			c.latency()
			c.rate()
			b.ReportMetric(g.peak(), "peak-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// contest is a gateway and a bare proxy at one size of request.
type contest struct {
	b           *testing.B
	g           *gateway
	bare        *process
	tokens      []string
	script      *script
	size, steps int
}

// thread returns a new thread that has the contest's size halfway through its steps.
func (c *contest) thread(client int) *thread {
	th := c.script.thread(c.tokens[client%clients], c.size)
	th.at -= c.steps / 2
	return th
}

// timed returns how many milliseconds a thread's next request takes.
func (c *contest) timed(th *thread, to *process) float64 {
	began := time.Now()
	note, err := th.send(c.b.Context(), to)
	took := time.Since(began)
	require.NoError(c.b, err)
	require.False(c.b, note.Fault || note.Degraded)
	return took.Seconds() * 1000
}

// latency sends each request to both servers in turn. The costs that it reports are per request
// too, and include the background work and a share of each thread's first request.
func (c *contest) latency() {
	for i := range clients { // connections, tokens and allowances
		warm := c.script.thread(c.tokens[i], 0)
		c.timed(warm, c.g.process)
		c.timed(warm, c.bare)
	}
	var first, ours, floor []float64
	before := c.g.spent()
	for end := time.Now().Add(timedFor); time.Now().Before(end) || len(first) < 3; {
		th := c.thread(len(first))
		first = append(first, c.timed(th, c.g.process))
		for range c.steps {
			th.at++
			floor, ours = append(floor, c.timed(th, c.bare)), append(ours, c.timed(th, c.g.process))
		}
	}
	after, requests := c.g.spent(), float64(len(first)+len(ours))
	c.b.ReportMetric(quantile(floor, 0.5), "bare-p50-ms")
	c.b.ReportMetric(quantile(ours, 0.5)/quantile(floor, 0.5), "p50/bare")
	c.b.ReportMetric(quantile(ours, 0.99)/quantile(floor, 0.99), "p99/bare")
	c.b.ReportMetric(quantile(first, 0.5)/quantile(floor, 0.5), "first/bare")
	c.b.ReportMetric((after.gateway-before.gateway)*1000/requests, "gateway-cpu-ms")
	c.b.ReportMetric((after.stored-before.stored)/requests, "stored-B")
	var postgres float64
	for pid, seconds := range after.postgres {
		postgres += seconds - before.postgres[pid]
	}
	if len(after.postgres) > 0 {
		c.b.ReportMetric(postgres*1000/requests, "postgres-cpu-ms")
	}
}

func (c *contest) rate() {
	before, ours, after := c.rush(c.bare, 1), c.rush(c.g.process, warmUps), c.rush(c.bare, 1)
	floor := (before + after) / 2
	c.b.ReportMetric(ours, "req/s")
	c.b.ReportMetric(ours/floor, "rate/bare")
}

// rush returns the requests a second that all clients get from a server. Each client's thread has
// begun beforehand; one that runs out of steps begins another, on the clock.
func (c *contest) rush(to *process, warmUps int) float64 {
	var threads [clients]*thread
	for i := range threads {
		threads[i] = c.thread(i)
	}
	for range warmUps {
		for _, th := range threads {
			c.timed(th, to)
		}
		c.g.settle()
	}
	var done [clients]int
	var group errgroup.Group
	began := time.Now()
	for i, th := range threads {
		group.Go(func() (err error) {
			for ; err == nil && time.Since(began) < rushFor; done[i]++ {
				if th.at++; (done[i]+1)%(c.steps+1) == 0 {
					th = c.thread(i)
				}
				_, err = th.send(c.b.Context(), to)
			}
			return err
		})
	}
	require.NoError(c.b, group.Wait())
	var total int
	for _, n := range done {
		total += n
	}
	return float64(total) / time.Since(began).Seconds()
}

// settle waits for the gateway's background work, which is over when it uses next to no CPU.
func (g *gateway) settle() {
	for last := -1.0; ; time.Sleep(150 * time.Millisecond) {
		now := g.metric("process_cpu_seconds_total")
		if now-last < 0.025 {
			return
		}
		last = now
	}
}

// spending is what has been used so far: seconds of CPU, and bytes of tables and indexes.
type spending struct {
	gateway, stored float64
	// postgres is by process, and empty outside Linux.
	postgres map[int]float64
}

func (g *gateway) spent() spending {
	g.settle()
	ctx, cancel := context.WithTimeout(g.tb.Context(), patience)
	defer cancel()
	s := spending{gateway: g.metric("process_cpu_seconds_total"), postgres: map[int]float64{}}
	require.NoError(g.tb, g.db.QueryRow(ctx, "SELECT pg_database_size(current_database())::float8").Scan(&s.stored))
	if runtime.GOOS != "linux" {
		return s
	}
	rows, _ := g.db.Query(ctx, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()") // CollectRows has the error
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	require.NoError(g.tb, err)
	for _, pid := range pids {
		if proc, err := procfs.NewProc(pid); err == nil { // it may have ended
			if stat, err := proc.Stat(); err == nil {
				s.postgres[pid] = stat.CPUTime()
			}
		}
	}
	return s
}

// BenchmarkHistory times the first request of a very long history at a 200k window, and the one
// after it. Time is linear in size if "half" and "full" have the same MB/s.
func BenchmarkHistory(b *testing.B) {
	for _, history := range longHistories {
		for i, part := range []string{"full", "half"} {
			b.Run(history.name+"/"+part, func(b *testing.B) {
				g, s := startGateway(b, setup{window: 200_000}), history.script(i+1)
				c := contest{b: b, tokens: g.members(1)}
				var next []float64
				b.SetBytes(int64(len(s.messages)))
				for b.Loop() {
					th := s.nearEnd(c.tokens[0])
					c.timed(th, g.process)
					b.StopTimer()
					g.settle()
					th.at++
					next = append(next, c.timed(th, g.process))
					g.settle()
					b.StartTimer()
				}
				b.ReportMetric(quantile(next, 0.5), "next-ms")
				b.ReportMetric(g.peak(), "peak-MB")
			})
		}
	}
}
