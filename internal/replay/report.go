package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

// MaxProblems is how many problems a report lists. It counts them all.
const MaxProblems = 100

const notice = "These figures are simulated. No model took part: the recorded replies were played back, " +
	"and a real agent may act differently on a folded history."

// Report is the result of a replay. It holds no content.
type Report struct {
	// Notice says that the figures are simulated.
	Notice   string `json:"notice"`
	Files    int    `json:"files"`
	Threads  int    `json:"threads"`
	Requests int    `json:"requests"`
	// RecordedDollars prices the usage that the transcripts report, as a check on the Direct run.
	RecordedDollars float64 `json:"recorded_dollars"`
	// Modes has the Direct run first.
	Modes  []Result `json:"modes"`
	Models []Model  `json:"models"`
	// Skipped counts the lines, files and requests that were left out; Problems lists the first ones.
	Skipped  int                  `json:"skipped"`
	Problems []transcript.Problem `json:"problems"`
}

// Result is what all requests cost in one mode.
type Result struct {
	Mode pleat.Mode `json:"mode"`
	// Ratio is Dollars as a share of the Direct run's.
	Ratio float64 `json:"ratio"`
	Cost
	// Rejected counts the requests that the simulator refused in this mode alone. Each is charged
	// as in the Direct run.
	Rejected int `json:"rejected"`
}

// Cost is a bill. Dollars and Tokens include the re-reads and the allowance for rethinking.
type Cost struct {
	Dollars        float64       `json:"dollars"`
	Tokens         prices.Tokens `json:"tokens"`
	Rereads        int           `json:"rereads"`
	RereadDollars  float64       `json:"reread_dollars"`
	Cuts           int           `json:"cuts"`
	MidTurnCuts    int           `json:"mid_turn_cuts"`
	RethinkDollars float64       `json:"rethink_dollars"`
}

// Model says how a recorded model was treated.
type Model struct {
	ID       string `json:"id"`
	Requests int    `json:"requests"`
	// Priced is false for a model that was charged at the price for unknown ones.
	Priced bool `json:"priced"`
	// SimulatedAs is the model whose rules applied, if the simulator lacks this one.
	SimulatedAs string `json:"simulated_as,omitzero"`
}

// bill adds tokens at a price, and returns what they cost.
func (c *Cost) bill(price prices.Price, t prices.Tokens) float64 {
	dollars := price.Dollars(t)
	c.add(Cost{Dollars: dollars, Tokens: t})
	return dollars
}

func (c *Cost) add(d Cost) {
	c.Dollars += d.Dollars
	c.Tokens.Input += d.Tokens.Input
	c.Tokens.CacheRead += d.Tokens.CacheRead
	c.Tokens.CacheWrite5m += d.Tokens.CacheWrite5m
	c.Tokens.CacheWrite1h += d.Tokens.CacheWrite1h
	c.Tokens.Output += d.Tokens.Output
	c.Rereads += d.Rereads
	c.RereadDollars += d.RereadDollars
	c.Cuts += d.Cuts
	c.MidTurnCuts += d.MidTurnCuts
	c.RethinkDollars += d.RethinkDollars
}

func newReport() *Report {
	r := &Report{Notice: notice}
	for _, mode := range modes() {
		r.Modes = append(r.Modes, Result{Mode: mode})
	}
	return r
}

// add counts a thread, given its outcomes in the order of modes.
func (r *Report) add(s *script, runs [][]outcome, table prices.Table) {
	r.Threads++
	for i, request := range s.Requests {
		direct := runs[0][i]
		if s.copied[i] || direct.refusal != "" {
			continue
		}
		price, priced := table.Of(request.Model)
		r.Requests++
		r.RecordedDollars += price.Dollars(request.Usage)
		at, found := slices.BinarySearchFunc(r.Models, request.Model, func(m Model, id string) int { return cmp.Compare(m.ID, id) })
		if !found {
			r.Models = slices.Insert(r.Models, at, Model{ID: request.Model, Priced: priced, SimulatedAs: s.mapped[request.Model]})
		}
		r.Models[at].Requests++
		for m, run := range runs {
			o := run[i]
			if o.refusal != "" {
				o = direct
				r.Modes[m].Rejected++
			}
			r.Modes[m].add(o.Cost)
		}
	}
}

// finish rounds the sums, whose last digits depend on the order in which threads ended.
func (r *Report) finish() {
	round := func(figures ...*float64) {
		for _, f := range figures {
			*f = math.Round(*f*1e4) / 1e4
		}
	}
	direct := r.Modes[0].Dollars
	for i := range r.Modes {
		m := &r.Modes[i]
		if m.Ratio = 1; direct > 0 {
			m.Ratio = m.Dollars / direct
		}
		round(&m.Ratio, &m.Dollars, &m.RereadDollars, &m.RethinkDollars)
	}
	round(&r.RecordedDollars)
}
