package pleat_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// TestInvariants plays generated conversations, with restarts, rewinds, forks, settings changes and
// host folds in between. No request may be rejected (1), each must extend the last unless it says
// that it was edited and must come out the same from a restarted engine (2), and what has to stay
// must be in view (4).
func TestInvariants(t *testing.T) {
	t.Parallel()
	var folded atomic.Int64
	t.Cleanup(func() {
		require.Greater(t, folded.Load(), int64(5**seeds), "too few requests were folded to prove anything")
	})
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, uint64(seed))
			w.play(70)
			folded.Add(int64(w.folded))
		})
	}
}

var seeds = flag.Int("seeds", 40, "how many conversations TestInvariants generates")

// world is a client, an engine and the simulator, and what the model must be able to see.
type world struct {
	*testing.T
	random   *rand.Rand
	sim      *simulator.Simulator
	store    *memstore.Store
	engine   *pleat.Engine
	settings pleat.Settings
	agent    *agent.Agent
	now      time.Time
	serial   int

	// turns holds, for each prompt in the client's history, what must stay of its turn.
	turns []facts
	// steps holds the results of the newest steps.
	steps [][]string
	// open says that the history ends with something that awaits a reply, and system that this is a system message.
	open, system bool
	// broken says that the client itself has changed what it sent before.
	broken, hosted, recapped bool
	thread                   string
	folded                   int
}

type facts struct{ said, replies []string }

var owner = pleat.Owner{Tenant: "tenant", User: "member"}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 1)), store: memstore.New(), now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.sim = simulator.New(simulator.Config{
		Models: simulator.WithWindow(pick(w, 1_000_000, 60_000, 30_000), 0), DateClock: true, BytesPerToken: pick(w, 2.4, 3.0),
	})
	w.agent = agent.New(agent.Config{
		Transport: w, Hints: pick(w, true, false), NoStream: pick(w, false, true), Clock: func() time.Time { return w.now },
		Markers: pick(w, agent.ShortMarkers, agent.LongMarkers, agent.NoMarkers),
		Tools:   []string{`{"name":"Later","defer_loading":true,"input_schema":{"type":"object"}}`},
	})
	w.restart()
	w.changeSettings()
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) must(ok bool, format string, args ...any) {
	if w.Helper(); !ok {
		w.Fatalf(format, args...)
	}
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	w.engine.Forward(recorder, r, pleat.Caller{Owner: owner, Key: pleat.Key{Secret: "key"}, Settings: w.settings})
	return recorder.Result(), nil
}

func (w *world) restart() {
	if w.engine != nil {
		w.engine.Wait()
	}
	var err error
	w.engine, err = pleat.New(pleat.Config{Store: w.store, Archive: w.store, Transport: w.sim, ReplayClock: true})
	w.must(err == nil, "%v", err)
}

func (w *world) changeSettings() {
	w.settings = pleat.DefaultSettings()
	modes := slices.DeleteFunc(pleat.Modes(), func(m pleat.Mode) bool { return m == "off" || m == "observe" })
	w.settings.Mode, w.settings.Keep, w.settings.MidTurn = pick(w, modes...), pick(w, 1, 2, 3), pick(w, true, true, false)
	w.settings.Budget, w.settings.TurnCap, w.settings.KeepTurns = pick(w, 0, 3000), pick(w, 4000, 100_000), pick(w, 0, 0, 0, 0, 0, 2)
}

// unique returns text that occurs nowhere else.
func (w *world) unique(kind string) string {
	w.serial++
	return fmt.Sprintf("%s number %d;", kind, w.serial)
}

func (w *world) say(kind string) string {
	text := w.unique(kind)
	last := &w.turns[len(w.turns)-1]
	last.said = append(last.said, text)
	return text
}

// errOutgrown ends a conversation whose pinned turns have grown past the window.
var errOutgrown = errors.New("the pins no longer fit")

func (w *world) play(requests int) {
	defer func() {
		if r := recover(); r != nil && r != errOutgrown { //nolint:errorlint // never wrapped
			panic(r)
		}
	}()
	for range requests {
		w.act()
	}
}

func (w *world) act() {
	w.serial++
	w.now = w.now.Add(pick(w, time.Second, time.Second, time.Second, time.Second, 10*time.Minute, 2*time.Hour))
	switch pick(w, "restart", "settings", "host", "host", "disturb", "", "", "", "", "", "", "", "", "") {
	case "restart":
		w.restart()
	case "settings":
		w.changeSettings()
	case "host":
		w.host()
	case "disturb":
		w.disturb()
	}
	if !w.open {
		w.prompt()
	}
	if !w.system && pick(w, true, false, false, false, false, false) {
		w.agent.SystemMessage(w.say("hook output"))
		w.system = true
	}
	w.step()
}

func (w *world) prompt() {
	if len(w.turns) > 0 && pick(w, true, false, false, false, false) {
		w.agent.Notify(w.unique("report") + strings.Repeat("A line of a long report.\n", 200))
	} else {
		w.turns = append(w.turns, facts{})
		w.agent.Prompt(w.say("prompt about result"))
	}
	w.open, w.system = true, false
}

func (w *world) host() {
	if w.thread == "" {
		return
	}
	ctx, ref, turn := context.Background(), pleat.Ref{Owner: owner, Thread: w.thread}, pick(w, 0, 1, 2, 3, 5)
	err := pick(w,
		func() error { w.hosted = true; return w.engine.Fold(ctx, ref, pleat.Latest, nil) },
		func() error { w.hosted = true; return w.engine.Fold(ctx, ref, turn+1, []int{turn}) },
		func() error { return w.engine.Pin(ctx, ref, turn) },
		func() error { return w.engine.Release(ctx, ref, turn) },
		func() error { return w.engine.Reset(ctx, ref) },
	)()
	w.must(err == nil || errors.As(err, new(*pleat.FieldError)), "host: %v", err)
}

// disturb does what a client does between turns besides sending a prompt.
func (w *world) disturb() {
	if w.open || len(w.turns) == 0 {
		return
	}
	w.broken = true
	switch pick(w, "rewind", "fork", "side", "switch", "compact") {
	case "rewind":
		if n := len(w.turns) - 1; n > 0 && !w.recapped {
			w.agent.Rewind(n)
			w.turns, w.steps = w.turns[:n], nil
		}
	case "fork":
		w.agent = w.agent.Fork()
	case "side":
		reply, err := w.agent.SideCall(context.Background(), pick(w, agent.Suggestion, agent.Question, agent.Recap))
		w.accepted(reply, err)
	case "switch":
		w.agent.SwitchModel(pick(w, "claude-opus-5-6", "claude-haiku-4-5"))
		w.agent.StripThinking()
	case "compact":
		reply, err := w.agent.Compact(context.Background(), pick(w, 0, 1))
		w.accepted(reply, err)
		w.turns, w.steps, w.recapped = []facts{{}}, nil, true
	}
}

func (w *world) accepted(reply *agent.Response, err error) (note pleat.Note) {
	w.must(err == nil, "request failed: %v; %v", err, w.sim.Rejections())
	w.must(json.Unmarshal([]byte(reply.Header.Get(pleat.NoteHeader)), &note) == nil, "no note")
	for _, rejection := range w.sim.Rejections() {
		w.must(strings.Contains(rejection, "prompt is too long"), "rejected: %s; note %+v", rejection, note)
	}
	if reply.Status != http.StatusOK && note.Fit == "over" && len(note.Pinned) > 0 {
		panic(errOutgrown)
	}
	w.must(reply.Status == http.StatusOK, "status %d: %s; note %+v", reply.Status, reply.Body, note)
	return note
}

// reply makes up the model's next reply; text is set for a final one.
func (w *world) reply() (parts []simulator.Part, text string) {
	if w.agent.Model == "claude-haiku-4-5" || pick(w, true, false, false) {
		parts = append(parts, simulator.Thinking("", 600))
	}
	switch pick(w, "server", "unknown", "", "", "", "", "", "", "", "") {
	case "server":
		id := fmt.Sprint("srvtoolu_", w.serial)
		parts = append(parts,
			simulator.Raw(`{"type":"server_tool_use","id":"`+id+`","name":"web_search","input":{"query":"q"}}`),
			simulator.Raw(`{"type":"web_search_tool_result","tool_use_id":"`+id+`","content":[]}`))
	case "unknown":
		parts = append(parts, simulator.Raw(`{"type":"novelty","n":1}`))
	}
	calls := pick(w, 0, 1, 1, 1, 2)
	if calls == 0 {
		text = strings.Repeat("So far so good. ", pick(w, 0, 200)) + w.unique("reply")
		return append(parts, simulator.Text(text)), text
	}
	if pick(w, true, false) {
		parts = append(parts, simulator.Text(w.unique("narration")))
	}
	for range calls {
		parts = append(parts, pick(w,
			simulator.ToolUse("", "Bash", `{"command":"make test"}`),
			simulator.ToolUse("", "Bash", `{"command":"make all"}`),
			simulator.ToolUse("", "Read", `{"file_path":"/src/main.go"}`),
			simulator.ToolUse("", "Edit", `{"file_path":"/src/main.go","new_string":"`+strings.Repeat("text ", 500)+`"}`),
			simulator.ToolUse("", pick(w, "AskUserQuestion", "ToolSearch", "Grep"), `{}`),
		))
	}
	return parts, ""
}

func (w *world) step() {
	parts, text := w.reply()
	if pick(w, true, false, false, false) {
		w.compareWithRestart()
	}
	w.sim.Queue(simulator.Say(parts...))
	reply, err := w.agent.Send(context.Background())
	w.check(w.accepted(reply, err))
	w.open, w.system, w.broken = text == "", false, false
	if last := &w.turns[len(w.turns)-1]; text != "" {
		last.replies, w.steps = append(last.replies, text), append(w.steps, nil)
		return
	}
	if pick(w, true, false, false, false, false, false, false, false, false, false) {
		w.agent.Interrupt()
		w.turns, w.steps = append(w.turns, facts{}), append(w.steps, nil)
		w.agent.Prompt(w.say("prompt after an interrupt"))
		return
	}
	w.answer(reply.Calls)
}

func (w *world) answer(calls []agent.ToolCall) {
	var results []agent.Result
	var texts []string
	for _, call := range calls {
		result := agent.Result{ID: call.ID}
		switch call.Name {
		case "AskUserQuestion":
			result.Text = w.say("answer")
		case "ToolSearch":
			result.Content = `[{"type":"tool_reference","tool_name":"Later"}]`
		default:
			result.Text = strings.Repeat("error: some \"output\" ```\n", pick(w, 1, 30, 200)) + w.unique("result")
			result.IsError, texts = pick(w, true, false, false), append(texts, result.Text)
		}
		results = append(results, result)
	}
	w.agent.Results(results...)
	w.steps = append(w.steps, texts)
	if pick(w, true, false, false, false, false, false) {
		w.agent.MidWork(w.say("mid-work message"))
	}
}

// compareWithRestart sends the request twice, with a restart in between, as a client that retries would.
func (w *world) compareWithRestart() {
	send := func() (pleat.Note, string) {
		note := w.accepted(w.agent.Post(context.Background(), simulator.Messages, w.agent.Body()))
		return note, string(w.sim.Last().Body)
	}
	note, first := send()
	w.check(note)
	w.restart()
	w.broken = false
	note, second := send()
	w.must(first == second || note.Edit != "", "a restart changed the body; note %+v", note)
}

func (w *world) check(note pleat.Note) {
	call := w.sim.Last()
	w.thread = note.Thread
	if note.Action == "compact" {
		w.folded++
	}
	w.must(call.Extends || w.broken || note.Edit != "", "the request does not extend the last; note %+v", note)
	text := call.Request.Text()
	sees := func(texts []string) {
		for _, want := range texts {
			w.must(strings.Contains(text, want), "lost %.60q; note %+v", want[max(0, len(want)-40):], note)
		}
	}
	if note.Omitted == 0 {
		var replies []string
		for _, turn := range w.turns {
			sees(turn.said)
			replies = append(replies, turn.replies...)
		}
		sees(replies[max(0, len(replies)-10):])
	} else {
		sees([]string{"left out the oldest"})
	}
	if w.hosted || note.Fit == "bare" {
		w.steps, w.hosted = w.steps[max(0, len(w.steps)-1):], note.Edit == ""
	}
	sees(slices.Concat(w.steps[max(0, len(w.steps)-3):]...))
	const reference = `"tool_reference"`
	w.must(strings.Count(string(call.Body), reference) == strings.Count(string(w.agent.Body()), reference), "lost a tool reference")
}
