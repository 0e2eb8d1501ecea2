package demo

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const (
	resultBytes = 4000
	stepTime    = 12 * time.Second
	lunchTime   = 75 * time.Minute
	pinnedTurn  = 1
)

var failedTest = regexp.MustCompile(`--- FAIL: (\w+)`)

func newSimulator(clock func() time.Time) *simulator.Simulator {
	return simulator.New(simulator.Config{Script: agent.Work{}.Script, Clock: clock, NoRecord: true})
}

// world is a simulator with a clock that moves only when it is told to.
type world struct {
	*simulator.Simulator
	seconds atomic.Int64
}

func newWorld() *world {
	w := &world{}
	w.Simulator = newSimulator(w.now)
	return w
}

func (w *world) now() time.Time { return time.Unix(w.seconds.Load(), 0) }

func (w *world) wait(d time.Duration) { w.seconds.Add(int64(d / time.Second)) }

// playAll plays each session twice, through the team's gateway and straight to a simulator.
func playAll(ctx context.Context, sessions []session, t *team, through, direct *world, r *report) error {
	present, table := time.Now(), prices.Default()
	for i, s := range sessions {
		client, err := t.client(ctx, s.user)
		if err != nil {
			return err
		}
		work := agent.Work{Seed: uint64(i), ResultBytes: resultBytes}
		price, _ := table.Of(s.model)
		folded := &player{session: s, work: work, price: price, world: through, team: t}
		plain := &player{session: s, work: work, price: price, world: direct}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return folded.play(ctx, present, client) })
		group.Go(func() error { return plain.play(ctx, present, agent.Config{Transport: direct, Token: teamKey}) })
		if err := group.Wait(); err != nil {
			return fmt.Errorf("play conversation %d: %w", i+1, err)
		}
		r.add(i, len(sessions), s, folded.outcome, plain.outcome)
	}
	return nil
}

// outcome is what the simulator billed for a session, and what the gateway's notes said.
type outcome struct {
	requests int
	dollars  float64
	// prompt and note are those of the main thread's last request.
	prompt   int
	note     pleat.Note
	recalled int
}

// player plays one session once.
type player struct {
	session
	outcome
	work  agent.Work
	price prices.Price
	world *world
	// team is nil if there is no gateway.
	team *team
	// failure names the first test that failed.
	failure string
}

func (p *player) play(ctx context.Context, present time.Time, config agent.Config) error {
	p.world.seconds.Store(present.Add(-p.ago).Unix())
	config.Model, config.Hints, config.Clock = p.model, true, p.world.now
	main := agent.New(config)
	for turn, steps := range p.steps {
		if p.lunch && turn == len(p.steps)/2 {
			p.world.wait(lunchTime)
		}
		if p.pin && p.team != nil && turn == len(p.steps)-1 {
			if err := p.team.pin(ctx, p.note.Thread, pinnedTurn); err != nil {
				return err
			}
		}
		if err := p.turn(ctx, main, p.work.Prompt(turn, steps)); err != nil {
			return err
		}
		if p.subagent > 0 && turn == 0 {
			if err := p.turn(ctx, main.Subagent("explorer"), p.work.Prompt(len(p.steps), p.subagent)); err != nil {
				return err
			}
		}
		// The user reads and types: mostly within the five-minute cache, and every third time not.
		p.world.wait([]time.Duration{time.Minute, 3 * time.Minute, 8 * time.Minute}[turn%3])
	}
	if p.recall {
		return p.turn(ctx, main, fmt.Sprintf("%s failed earlier. What total did it report? (2 steps)", p.failure))
	}
	return nil
}

func (p *player) turn(ctx context.Context, a *agent.Agent, prompt string) error {
	a.Prompt(prompt)
	for {
		response, err := a.Step(ctx, p.runTool)
		if err != nil {
			return err
		}
		p.world.wait(stepTime)
		p.requests++
		p.dollars += p.price.Dollars(prices.Tokens(response.Usage))
		if a.AgentID == "" {
			if err := p.observe(response.Usage, response.Header); err != nil {
				return err
			}
		}
		if len(response.Calls) == 0 {
			return nil
		}
	}
}

func (p *player) observe(usage simulator.Usage, header http.Header) error {
	if p.prompt = usage.Prompt(); p.team == nil {
		return nil
	}
	p.note = pleat.Note{}
	if err := json.Unmarshal([]byte(header.Get(pleat.NoteHeader)), &p.note); err != nil {
		return fmt.Errorf("read the note: %w", err)
	}
	p.recalled = max(p.recalled, p.note.Recalled)
	return nil
}

func (p *player) runTool(call agent.ToolCall) agent.Result {
	result := p.work.Run(call)
	if p.failure == "" {
		if match := failedTest.FindStringSubmatch(result.Text); match != nil {
			p.failure = match[1]
		}
	}
	return result
}
