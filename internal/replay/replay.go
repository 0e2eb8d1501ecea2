// Package replay estimates what Claude Code sessions would have cost through Pleat. It plays their
// recorded requests through the library and the simulator, with no network and no database.
package replay

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

// Direct names the run without a gateway.
const Direct pleat.Mode = "no gateway"

// modes lists the runs of each thread, Direct first.
func modes() []pleat.Mode {
	return []pleat.Mode{Direct, pleat.ModeAuto, pleat.ModeRolling, pleat.ModeCompact}
}

// Config describes a replay. Its functions may be nil, and are called one at a time.
type Config struct {
	// Paths names transcripts, and folders that hold them.
	Paths []string
	// Prices is what models cost. Nil means the list prices.
	Prices prices.Table
	// OnProblem is told of the problems that the report lists, as they are found.
	OnProblem func(transcript.Problem)
	// OnProgress is given the share of the work that is done, up to 1, after each request.
	OnProgress func(done float64)
}

// Run replays the transcripts on all cores. It holds only the files that are being played, and
// one hash for each request of the others. It fails if the paths hold no request at all.
func Run(ctx context.Context, c Config) (*Report, error) {
	if c.Prices == nil {
		c.Prices = prices.Default()
	}
	r := &runner{Config: c, report: newReport(), seen: map[uint64]bool{}}
	files, err := transcript.Find(c.Paths, r.problem)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("found no .jsonl or .jsonl.gz file; Claude Code keeps its transcripts in ~/.claude/projects")
	}
	var size int64
	for _, f := range files {
		size += f.Size + 1
	}
	group, playing := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		if playing.Err() == nil {
			r.file(playing, group, f, float64(f.Size+1)/float64(size))
		}
	}
	if err := group.Wait(); err != nil || ctx.Err() != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	if r.report.Requests == 0 {
		return nil, errors.New("found no request to replay: the files hold no readable reply of a model")
	}
	r.report.Files = len(files)
	r.report.finish()
	return r.report, nil
}

type runner struct {
	Config
	seen map[uint64]bool // the requests of the files so far

	mu     sync.Mutex
	report *Report
	done   float64
}

// file reads a file and starts its runs, waiting for a free core for each.
func (r *runner) file(ctx context.Context, group *errgroup.Group, f transcript.File, share float64) {
	var scripts []*script
	requests := 0
	for _, t := range f.Read(r.problem) {
		if copied := r.copies(t); slices.Contains(copied, false) {
			scripts, requests = append(scripts, newScript(t, copied)), requests+len(t.Requests)
		}
	}
	if requests == 0 {
		r.advance(share)
		return
	}
	step := func() { r.advance(share / float64(requests*len(modes()))) }
	for _, s := range scripts {
		runs := make([][]outcome, len(modes()))
		var finished atomic.Int32
		for i, mode := range modes() {
			group.Go(func() (err error) {
				if runs[i], err = play(ctx, s, mode, r.Prices, step); err == nil && int(finished.Add(1)) == len(runs) {
					r.tally(f.Path, s, runs)
				}
				return err
			})
		}
	}
}

// copies marks the requests that an earlier thread holds too, as a resumed or forked session's
// first ones are. They are played, to reach the same state, but were paid for only once.
func (r *runner) copies(t *transcript.Thread) []bool {
	copied := make([]bool, len(t.Requests))
	for i, request := range t.Requests {
		if request.ID != "" {
			id := xxh3.HashString(request.ID)
			copied[i], r.seen[id] = r.seen[id], true
		}
	}
	return copied
}

func (r *runner) tally(path string, s *script, runs [][]outcome) {
	for i, direct := range runs[0] {
		if direct.refusal != "" && !s.copied[i] {
			r.problem(transcript.Problem{File: path, Line: s.Requests[i].Line, Cause: "the simulator refuses this request: " + direct.refusal})
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.add(s, runs, r.Prices)
}

func (r *runner) problem(p transcript.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.report.Skipped++; len(r.report.Problems) < MaxProblems {
		r.report.Problems = append(r.report.Problems, p)
		if r.OnProblem != nil {
			r.OnProblem(p)
		}
	}
}

func (r *runner) advance(share float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done += share; r.OnProgress != nil {
		r.OnProgress(min(r.done, 1))
	}
}
