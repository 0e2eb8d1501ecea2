package replay

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

// rethinkTokens is the output charged for a cut inside a turn, which takes away the thinking that
// the model was working from. It is an assumption.
const rethinkTokens = 500

// outcome is what one request cost in one run.
type outcome struct {
	Cost
	// refusal is the error that the request got instead of a reply.
	refusal string
}

// play sends all of a script's requests in one mode, to a gateway and an API of their own.
func play(ctx context.Context, s *script, mode pleat.Mode, table prices.Table, step func()) ([]outcome, error) {
	var current atomic.Pointer[transcript.Request]
	var seen atomic.Pointer[simulator.Request]
	api := simulator.New(simulator.Config{
		Models: s.models, BytesPerToken: s.density, NoRecord: true,
		Clock: func() time.Time { return current.Load().At },
		Script: func(sent *simulator.Request) simulator.Reply {
			seen.Store(sent)
			return scripted(current.Load())
		},
	})
	server, err := front(api, mode, table)
	if err != nil {
		return nil, err
	}
	c := client{script: s, server: server, replies: map[*transcript.Request][]byte{}}
	agent := rereader{script: s}
	outcomes := make([]outcome, len(s.Requests))
	for i, r := range s.Requests {
		current.Store(r)
		a, err := c.send(ctx, r)
		if err != nil {
			return nil, err
		}
		if outcomes[i].refusal = a.Error.Message; a.Error.Message == "" {
			price, _ := table.Of(r.Model)
			outcomes[i].Cost = charge(r, a, seen.Load(), price, &agent)
		}
		step()
	}
	return outcomes, nil
}

// front returns what the client talks to in a mode.
func front(api *simulator.Simulator, mode pleat.Mode, table prices.Table) (http.Handler, error) {
	if mode == Direct {
		return api, nil
	}
	engine, err := pleat.New(pleat.Config{
		Store: memstore.New(), Upstream: "http://simulator.invalid", Transport: api, Prices: table, ReplayClock: true,
	})
	if err != nil {
		return nil, err
	}
	caller := pleat.Caller{Owner: pleat.Owner{Tenant: "replay", User: "replay"}, Key: pleat.Key{Secret: apiKey}, Settings: pleat.DefaultSettings()}
	caller.Settings.Mode = mode
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { engine.Forward(w, r, caller) }), nil
}

// charge prices an answered request, with what folding made the agent do besides.
func charge(r *transcript.Request, a answer, sent *simulator.Request, price prices.Price, agent *rereader) Cost {
	var cost Cost
	usage := a.Usage.Tokens()
	// Transcripts often hold the count from the start of a stream, which is too low.
	usage.Output = max(usage.Output, r.Usage.Output)
	if r.Parent == nil {
		usage = warmed(usage, r.Usage.CacheRead)
	}
	cost.bill(price, usage)
	cut := slices.Contains([]rewrite.Reason{rewrite.ReasonCost, rewrite.ReasonCold, rewrite.ReasonRolling, rewrite.ReasonLimit}, a.note.Edit)
	if cut {
		cost.Cuts = 1
		if r.Prompt[0].Type == transcript.ToolResult && !r.Compaction {
			cost.MidTurnCuts = 1
			cost.RethinkDollars = cost.bill(price.At(usage.Prompt()), prices.Tokens{Output: rethinkTokens})
		}
	}
	if cut || r.Parent == nil {
		agent.forget()
	}
	if a.note.Folded+a.note.Omitted > 0 {
		var extra prices.Tokens
		cost.Rereads, extra = agent.catchUp(r, sent, usage)
		cost.RereadDollars = cost.bill(price, extra)
	}
	return cost
}

// warmed bills up to cached tokens of a first request as read, not written: other conversations
// had left its system prompt in the cache.
func warmed(usage prices.Tokens, cached int) prices.Tokens {
	for _, written := range []*int{&usage.CacheWrite1h, &usage.CacheWrite5m} {
		n := min(*written, max(cached-usage.CacheRead, 0))
		*written, usage.CacheRead = *written-n, usage.CacheRead+n
	}
	return usage
}
