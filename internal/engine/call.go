package engine

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Request is what is known of a request before its body has arrived.
type Request struct {
	Owner    Owner
	Origin   messages.Origin
	Settings rewrite.Settings
	// ThreadSettings replaces Settings for the threads that it names.
	ThreadSettings map[string]rewrite.Settings
	// Now is the time by which fold decisions go.
	Now time.Time
	// Side forces the treatment of a side call, as count_tokens needs.
	Side bool
	// Reranking is the zero value where there is no reranker, and Ask is what a reranker or the librarian
	// calls the API with; purpose is AskRerank or AskLibrarian.
	Reranking Reranking
	Ask       func(ctx context.Context, purpose string, body []byte) ([]byte, error)
	// Sources are what the host knows besides the request.
	Sources Sources
	// Admit, if not nil, may refuse the request before it has any effect. models is empty if they cannot be read.
	Admit func(models []string) error
	// ChooseKey, if not nil, is told the thread's key and returns the one to record; fresh is true for a new thread.
	ChooseKey func(stored rewrite.KeyChoice, fresh bool) rewrite.KeyChoice
	// Window returns a model's context window, or zero if it is unknown. Nil knows none.
	Window func(ctx context.Context, model string) int
}

// The purposes of a Request's Ask.
const (
	AskRerank    = "rerank"
	AskLibrarian = "librarian"
)

// Call is one request on its way through the engine. It is not safe for concurrent use.
type Call struct {
	// Note describes the body as it stands.
	Note Note

	engine  *Engine
	request Request
	ref     Ref
	source  string
	check   *check

	model    string
	models   []string          // all that the request names, if Admit needs them
	key      rewrite.KeyChoice // to be recorded, unless zero
	history  *rewrite.History
	steps    int // of history, which Shed drops
	state    state
	inherit  []rewrite.Record // a fork's chain, until the thread is created
	window   int              // as advertised
	decision *rewrite.Decision
	// cached says that this replica had the thread in memory.
	cached bool
	// suspect is the edit that the current body leaves out.
	suspect int

	// kept is the branch that was given to the archive, and keeping is closed when that is done, if it was not at once.
	kept    Branch
	keeping chan struct{}
	watches bool
}

// Begin starts on a request. If its headers name the thread, the store is asked while the caller
// reads the body.
func (e *Engine) Begin(ctx context.Context, r Request) *Call {
	c := &Call{Note: Note{Action: ActionPass}, engine: e, request: r}
	c.Note.Side = r.Side || r.Origin.HintsSide()
	if c.name(sourceOf(r.Origin)); c.source != "" {
		c.check = &check{done: make(chan struct{}), touched: !c.Note.Side}
		go c.check.run(ctx, e, c.ref, r.Now)
		runtime.Gosched() // or the query would wait for another processor to wake, which takes as long as reading a small body
	}
	return c
}

func (c *Call) name(source string) {
	if source != "" {
		c.source, c.ref = source, RefOf(c.request.Owner, source)
	}
}

// Prepare decides what to send for body, and commits the edit if there is a new one. The body
// must stay unchanged until the call's last AppendBody. The error wraps ErrUnavailable, or is
// messages.ErrTooDeep or that of Admit.
func (c *Call) Prepare(ctx context.Context, body []byte) error {
	r := &c.request
	err := c.parse(body)
	if err == nil && r.Admit != nil {
		err = r.Admit(c.models)
	}
	if err != nil {
		return err
	} else if c.history == nil {
		return c.keepKey(ctx)
	}
	// An opening without a reply and without a name belongs to no thread yet.
	if c.source == "" {
		c.state = state{log: &rewrite.Log{}}
	} else if err := c.open(ctx); err != nil {
		return err
	}
	if r.ChooseKey != nil {
		c.key = r.ChooseKey(c.state.log.Key(), !c.state.exists)
	}
	if r.Window != nil {
		c.window = r.Window(ctx, c.model)
	}
	if c.source == "" {
		c.decide(c.withHelp(ctx, rewrite.Situation{Frozen: true}))
		return nil
	}
	return c.settle(ctx, rewrite.Situation{})
}

// parse reads the body and names its thread. It leaves history nil for a body that must pass untouched.
func (c *Call) parse(body []byte) error {
	cache, r := c.engine.cache, &c.request
	named := c.source != ""
	var g guess
	if named {
		c.state = cache.get(c.ref)
	} else {
		g = guessOf(r.Owner, body)
		c.state = cache.guessed(g)
	}
	request, err := messages.Parse(body, c.state.shape)
	switch {
	case errors.Is(err, messages.ErrTooDeep):
		return err
	case err != nil:
		return nil //nolint:nilerr // what Pleat cannot read is the API's to judge
	}
	if r.Admit != nil {
		c.models = request.Models()
	}
	if c.model = request.Model; request.Continues {
		c.nameContinued(request)
		return nil
	}
	c.history = rewrite.Read(request)
	c.steps = c.history.Steps()
	if !named {
		r.Origin.Session = request.Session()
		if c.name(sourceOf(r.Origin)); c.source == "" && c.history.Root() != 0 {
			c.name("opening:" + strconv.FormatUint(c.history.Root(), 16))
		}
		cache.learn(g, c.ref.Thread)
		c.state = cache.get(c.ref)
	}
	if settings, ok := r.ThreadSettings[c.ref.Thread]; ok {
		r.Settings = settings
	}
	c.Note.Thread, c.Note.Side = c.ref.Thread, c.Note.Side || request.IsSide(r.Origin)
	return nil
}

// decide fills in the rest of a situation and applies the core to it.
func (c *Call) decide(s rewrite.Situation) {
	calibration := c.state.Calibration[c.model]
	s.Settings, s.Thread, s.Side = c.request.Settings, c.ref.Thread, c.Note.Side
	s.Ratio, s.Window, s.Uncached = calibration.Ratio, c.window, c.uncached()
	if calibration.Limit > 0 && (s.Window == 0 || calibration.Limit < s.Window) {
		s.Window = calibration.Limit
	}
	s.ClaudeCode = c.request.Origin.Session != ""
	s.Subagent, s.Compaction = c.request.Origin.Agent != "", s.Side && c.history.Compacts(c.request.Origin)
	s.Frozen = s.Frozen || c.Note.Degraded
	s.LastTurn = c.lastTurn()
	s.Price, _ = c.engine.Prices.Of(c.model)
	if seen := c.state.Seen; !seen.IsZero() {
		s.Idle = max(c.request.Now.Sub(seen), time.Nanosecond)
	}
	log := c.state.log
	if c.suspect > 0 {
		log, s.Frozen = log.With(rewrite.Record{Retire: c.suspect}), true
	}
	if c.decision = c.tryDecide(log, s); c.decision == nil {
		// The thread's last good form needs no decision, only its stored edits.
		c.Note.Fault = true
		c.decision = rewrite.Decide(c.history, log, rewrite.Situation{Settings: s.Settings, Ratio: s.Ratio, Window: s.Window, Price: s.Price, Frozen: true})
	}
	if c.Note.Report = c.decision.Report; c.source != "" {
		c.Note.Action = ActionFull
	}
	if c.Note.Folded+c.Note.Omitted > 0 {
		c.Note.Action = ActionCompact
	}
}

// tryDecide returns nil if deciding panics.
func (c *Call) tryDecide(log *rewrite.Log, s rewrite.Situation) *rewrite.Decision {
	defer func() {
		if cause := recover(); cause != nil {
			c.engine.Logger.Error("deciding panicked; sending the thread's last good form", "thread", c.ref.Thread, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	return rewrite.Decide(c.history, log, s)
}

func (c *Call) lastTurn() rewrite.TurnRef {
	return rewrite.TurnRef{Number: c.state.LastTurn, Anchor: c.state.LastAnchor}
}

// withHelp gives a situation what the core may ask for that takes I/O.
func (c *Call) withHelp(ctx context.Context, s rewrite.Situation) rewrite.Situation {
	if c.Note.Degraded {
		return s
	}
	s.Recall = func(q *rewrite.Question) []rewrite.Excerpt { return c.recall(ctx, q) }
	host := &c.request.Sources
	s.Guide, s.Elsewhere = host.Guide, host.History != nil || len(host.Subagents) > 0
	if c.engine.Archive != nil || host.Handoff != nil {
		s.Handoff = func(id string) rewrite.Handoff { return c.handoff(ctx, id) }
	}
	if c.engine.Archive != nil {
		s.Earlier = func() []rewrite.Past { return c.earlier(ctx) }
	}
	if c.request.Ask != nil {
		s.Librarian = func(shelf rewrite.Shelf) rewrite.Verdict { return c.librarian(ctx, shelf) }
	}
	return s
}

// settle decides, and commits the decision. After losing to another writer it reloads and decides again.
func (c *Call) settle(ctx context.Context, s rewrite.Situation) (err error) {
	s = c.withHelp(ctx, s)
	for range attempts {
		if c.state.index == nil {
			c.state.index = &index{}
		}
		if c.state.keeper == nil {
			c.state.keeper = &keeper{}
			c.state.keeper.known.Store(!c.state.exists)
		}
		if c.decide(s); c.Note.Side || c.Note.Degraded {
			return nil
		}
		if err = c.save(ctx); !errors.Is(err, ErrConflict) {
			break
		}
		if !c.state.exists {
			c.state = state{}
		}
		seen := c.state.Seen
		if c.state, err = c.engine.load(ctx, c.ref, c.state); err != nil {
			break
		}
		c.state.Seen, c.inherit, err = seen, nil, ErrConflict
	}
	if err != nil {
		if err = c.degrade(ctx, err); err == nil {
			c.decide(rewrite.Situation{BadSignature: s.BadSignature}) // without the help that leads to new edits
		}
		return err
	}
	if c.worthKeeping() || len(c.history.Body) > quickParse {
		c.state.shape = c.history.Shape
	}
	c.engine.cache.put(c.ref, c.state)
	c.engine.Store.SaveOutline(c.ref, c.outline())
	return nil
}

func (c *Call) save(ctx context.Context) (err error) {
	records := c.decision.Records
	if key := c.key; key.ID != "" && key != c.state.log.Key() {
		records = append(slices.Clip(records), rewrite.Record{Key: &key})
	}
	if c.state.exists {
		if len(records) > 0 {
			c.state, err = c.engine.commit(ctx, c.ref, c.state, records)
		}
		return err
	}
	entries, err := encode(slices.Concat(c.inherit, records))
	if err != nil {
		return err
	}
	seed := Seed{Source: c.source, Seen: c.request.Now, Calibration: c.state.Calibration, Entries: entries}
	if err := c.engine.Store.Create(ctx, c.ref, seed); err != nil {
		return err
	}
	c.state, c.inherit = c.state.with(records, entries), nil
	c.state.exists = true
	return nil
}

func (c *Call) outline() Outline {
	o, n := c.decision.Outline(c.lastTurn()), &c.Note
	turns := make([]Turn, len(o.Turns))
	for i, t := range o.Turns {
		turns[i] = Turn{Number: t.Number, Anchor: t.Anchor, At: c.request.Now, Steps: t.Steps, Tokens: t.Tokens, Tools: t.Tools}
	}
	return Outline{Turns: turns, Summary: Summary{
		Model: c.model, Turns: turns[len(turns)-1].Number + 1, FirstTurn: o.FirstTurn, KeptTurn: o.KeptTurn,
		CutTurn: n.CutTurn, Pinned: n.Pinned, MidTurn: o.MidTurn, Original: n.Original, Estimate: n.Estimate, Fixed: o.Fixed, Window: n.Window,
	}}
}

// Model returns the model that the body names; empty if the body was not read.
func (c *Call) Model() string { return c.model }

// Mode returns the mode in force for the thread.
func (c *Call) Mode() rewrite.Mode { return c.request.Settings.Mode }

// Expected estimates how the prompt will be billed; zero if the body was not read.
func (c *Call) Expected() prices.Tokens {
	if c.decision == nil {
		return prices.Tokens{}
	}
	return c.decision.Expected
}

// Direct estimates how the prompt would have been billed with no gateway; zero if it goes as it came.
func (c *Call) Direct() prices.Tokens {
	if c.decision == nil || c.history != nil && !c.Rewrites() {
		return prices.Tokens{}
	}
	return c.decision.Direct
}

// Rewrites reports whether the body has to change. If not, the client's goes byte for byte.
func (c *Call) Rewrites() bool { return c.decision != nil && c.decision.Rewrites() }

// AppendBody appends the body to send, if Rewrites.
func (c *Call) AppendBody(dst []byte) []byte { return c.decision.AppendBody(dst) }
