package forward_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

func (r *rig) head(thread string) engine.Head {
	r.t.Helper()
	head, err := r.store.Head(r.t.Context(), engine.Ref{Owner: r.caller.Owner, Thread: thread})
	require.NoError(r.t, err)
	return head
}

func TestAConversationFoldsAndCountsAsFolded(t *testing.T) {
	t.Parallel()
	overBothProtocols(t, options{mode: rewrite.ModeRolling}, func(t *testing.T, r *rig) {
		a := r.agent(3)
		a.Prompt("Go on.")
		reply, err := a.Post(r.deadline(), simulator.Messages, a.Body())
		require.NoError(t, err)
		assert.Equal(t, engine.ActionCompact, noteOf(t, reply.Header).Action)
		assert.Less(t, len(r.sim.Last().Body), len(reply.Sent))

		reply, err = a.Post(r.deadline(), simulator.CountTokens, a.Body())
		require.NoError(t, err)
		assert.True(t, noteOf(t, reply.Header).Side)
		assert.Equal(t, string(r.sim.Last().Body), string(r.sim.Calls(simulator.CountTokens)[0].Body))
		assert.Len(t, r.sim.Calls(simulator.Models), 1)
	})
}

// slowStore lets a client get ahead of a calibration, if the forwarder allows that.
type slowStore struct{ engine.Store }

func (s slowStore) Calibrate(ctx context.Context, ref engine.Ref, model string, c engine.Calibration) error {
	time.Sleep(50 * time.Millisecond)
	return s.Store.Calibrate(ctx, ref, model, c)
}

func TestCalibrationIsStoredBeforeTheReplyEnds(t *testing.T) {
	t.Parallel()
	o := options{mode: rewrite.ModeOff, sim: simulator.Config{BytesPerToken: 1.2}, store: slowStore{memstore.New()}}
	overBothProtocols(t, o, func(t *testing.T, r *rig) {
		for _, noStream := range []bool{false, true} {
			a := r.bypass(2)
			a.NoStream = noStream
			reply, note := r.ask(a, "Go on.")
			assert.Less(t, note.Estimate, reply.Usage.Prompt()*3/4)
			require.Len(t, r.head(note.Thread).Calibration, 1)

			r.restart()
			reply, note = r.ask(a, "And on.")
			assert.InEpsilon(t, reply.Usage.Prompt(), note.Estimate, 0.05)

			a.SwitchModel("claude-sonnet-5-6")
			r.ask(a, "Again.")
			assert.Len(t, r.head(note.Thread).Calibration, 2, "each model has its own")
		}
	})
}

const smallWindow = 20_000

func TestTooLongIsRetriedAndTheLimitRemembered(t *testing.T) {
	t.Parallel()
	for name, advertised := range map[string]int{"a window advertised too large": 1_000_000, "an unknown window": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := setUp(t, options{mode: rewrite.ModeCompact, sim: simulator.Config{Models: simulator.WithWindow(smallWindow, advertised)}})
			a := r.agent(0)
			var notes []engine.Note
			for turn := range 16 {
				replies, err := a.Turn(r.deadline(), r.work.Prompt(turn, 4), r.work.Run)
				require.NoError(t, err)
				for _, reply := range replies {
					notes = append(notes, noteOf(t, reply.Header))
				}
				r.restart()
				a.BaseURL = r.gateway.URL
			}
			require.Len(t, r.sim.Rejections(), 1)
			assert.Contains(t, r.sim.Rejections()[0], "prompt is too long")
			learned, cuts := false, 0
			for _, note := range notes {
				if !learned && note.Retried == nil {
					assert.Equal(t, engine.ActionFull, note.Action, "nothing is cut against a limit that is not known")
					assert.Equal(t, max(advertised, 0), note.Window)
					continue
				}
				assert.Equal(t, smallWindow, note.Window)
				if !learned {
					assert.Equal(t, []engine.Retry{engine.RetryTooLong}, note.Retried)
				}
				if learned = true; note.Edit != "" {
					cuts++
				}
			}
			assert.Greater(t, cuts, 1, "a later cut comes before the API refuses")
		})
	}
}

func TestAKnownWindowIsNeverOverrun(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeCompact, sim: simulator.Config{Models: simulator.WithWindow(smallWindow, 0)}})
	_, note := r.ask(r.agent(10), "Go on.")
	assert.Equal(t, engine.ActionCompact, note.Action)
	assert.Equal(t, smallWindow, note.Window)
	assert.Empty(t, r.sim.Rejections())
}

func TestAFailedWindowLookupFailsNoRequest(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeCompact})
	r.sim.Inject(simulator.Models, simulator.Status(http.StatusInternalServerError, "down"))
	reply, note := r.ask(r.agent(0), "Hello.")
	assert.Equal(t, http.StatusOK, reply.Status)
	assert.Zero(t, note.Window)
}

func TestTooLongIsRetriedAtMostOnce(t *testing.T) {
	t.Parallel()
	const message = "prompt is too long: 30000 tokens > 20000 maximum"
	for mode, calls := range map[rewrite.Mode]int{rewrite.ModeCompact: 2, rewrite.ModeOff: 1} {
		r := setUp(t, options{mode: mode})
		a := r.agent(4)
		before, fault := len(r.sim.Calls(simulator.Messages)), simulator.Status(http.StatusBadRequest, message)
		r.sim.Inject(simulator.Messages, fault, fault, fault)
		reply, _ := r.ask(a, "Go on.")
		assert.EqualValues(t, message, upstream.ReadRefusal(reply.Body))
		assert.Len(t, r.sim.Calls(simulator.Messages), before+calls, mode)
	}
}

func TestRefusedThinkingIsStrippedForGood(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeCompact})
	a := r.agent(3)
	require.NotEmpty(t, r.sim.Last().Request.Blocks("thinking"))
	a.System = "A system prompt that the thinking is not bound to."
	reply, note := r.ask(a, "Go on.")
	require.Equal(t, http.StatusOK, reply.Status, string(reply.Body))
	assert.Equal(t, []engine.Retry{engine.RetrySignature}, note.Retried)
	assert.Empty(t, r.sim.Last().Request.Blocks("thinking"))

	r.restart()
	reply, note = r.ask(a, "And on.")
	assert.Equal(t, http.StatusOK, reply.Status)
	assert.Empty(t, note.Retried)
	assert.True(t, r.sim.Last().Extends)
	assert.Len(t, r.sim.Rejections(), 1)
}

// dueForASecondCut returns a folded conversation whose next prompt brings a new edit.
func dueForASecondCut(t *testing.T) (*rig, *agent.Agent) {
	t.Helper()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	a := r.agent(2)
	r.caller.Settings.Mode = rewrite.ModeOff
	_, err := a.Turn(r.deadline(), r.work.Prompt(2, 8), r.work.Run)
	require.NoError(t, err)
	r.caller.Settings.Mode = rewrite.ModeRolling
	return r, a
}

func TestARefusedEditIsLeftOutAndRetired(t *testing.T) {
	t.Parallel()
	r, a := dueForASecondCut(t)
	r.sim.Inject(simulator.Messages, simulator.Status(http.StatusBadRequest, "a rule that Pleat does not know"))
	reply, note := r.ask(a, r.work.Prompt(3, 2))
	require.Equal(t, http.StatusOK, reply.Status)
	assert.Equal(t, []engine.Retry{engine.RetryEdit}, note.Retried)
	assert.True(t, note.Retired)
	assert.Equal(t, engine.ActionCompact, note.Action, "the last good form is not the client's own")
	assert.True(t, r.sim.Last().Extends)

	r.restart()
	a.BaseURL = r.gateway.URL
	for _, call := range reply.Calls {
		a.Results(r.work.Run(call))
	}
	reply, err := a.Send(r.deadline())
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, reply.Status)
	assert.Equal(t, note.CutTurn, noteOf(t, reply.Header).CutTurn)
	assert.True(t, r.sim.Last().Extends, "the retired edit is not made again at once")
	assert.Empty(t, r.sim.Rejections())
}

func TestAnEditThatWasNotAtFaultStays(t *testing.T) {
	t.Parallel()
	r, a := dueForASecondCut(t)
	fault := simulator.Status(http.StatusBadRequest, "the client's own mistake")
	r.sim.Inject(simulator.Messages, fault, fault)
	reply, note := r.ask(a, "Go on.")
	assert.EqualValues(t, "the client's own mistake", upstream.ReadRefusal(reply.Body))
	assert.Equal(t, []engine.Retry{engine.RetryEdit}, note.Retried)
	assert.False(t, note.Retired)

	reply, err := a.Send(r.deadline())
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, reply.Status)
	calls := r.sim.Calls(simulator.Messages)
	assert.Equal(t, string(calls[len(calls)-3].Body), string(r.sim.Last().Body))
}

func TestAStalledCountIsSentAgain(t *testing.T) {
	t.Parallel()
	// The first try must reach the simulator within the stall, or its fault would strike the second.
	overBothProtocols(t, options{mode: rewrite.ModeRolling, config: forward.Config{CountStall: 4 * time.Second}}, func(t *testing.T, r *rig) {
		r.sim.Inject(simulator.CountTokens, simulator.Stall(nil))
		reply := r.post(countURL, strings.Replace(plain, `"max_tokens":64,`, "", 1), nil)
		assert.Contains(t, string(reply.Body), "input_tokens")
		assert.Equal(t, []engine.Retry{engine.RetryStalled}, noteOf(t, reply.Header).Retried)
		r.wait(func(c simulator.Call) bool { return c.ClientLeft })
	})
}

func TestOnlyCountsTimeOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		sim := simulator.New(simulator.Config{})
		forwarder := newForwarder(t, forward.Config{}, memstore.New(), "http://api.test", sim)
		caller := forward.Caller{Key: forward.Key{Secret: apiKey}, Settings: rewrite.DefaultSettings()}
		caller.Settings.Mode = rewrite.ModeRolling
		post := func(path, body string) *agent.Response {
			w, request := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body))
			request.Header.Set("Anthropic-Version", upstream.Version)
			forwarder.Forward(w, request, caller, forward.Hooks{})
			return &agent.Response{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}
		}
		stallFor := func(d time.Duration) simulator.Fault {
			release := make(chan struct{})
			time.AfterFunc(d, func() { close(release) })
			return simulator.Stall(release)
		}
		count := strings.Replace(plain, `"max_tokens":64,`, "", 1)

		sim.Inject(simulator.CountTokens, simulator.StallAfter(1, nil), simulator.Stall(nil))
		assertRefused(t, post(countURL, count), http.StatusGatewayTimeout, "true", "in time")
		assert.Len(t, sim.Calls(simulator.CountTokens), 2)

		sim.Inject(simulator.CountTokens, simulator.Stall(nil), stallFor(40*time.Second))
		assert.Equal(t, http.StatusOK, post(countURL, count).Status, "the second try may be slow")

		sim.Inject(simulator.Messages, stallFor(time.Hour))
		assert.Equal(t, http.StatusOK, post(messagesURL, plain).Status)
	})
}

type downStore struct{ engine.Store }

func (downStore) Touch(context.Context, engine.Ref, time.Time) (engine.Head, error) {
	return engine.Head{}, errors.New("connection refused")
}

func TestAnUnknownThreadWithoutTheStoreIsARetryable503(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling, store: downStore{}})
	reply, _ := r.ask(r.agent(0), "Hello.")
	assertRefused(t, reply, http.StatusServiceUnavailable, "true", "database")
	assert.Empty(t, r.sim.Calls(simulator.Messages))
}

func TestOnlyTheReplayClockReadsTheDateHeader(t *testing.T) {
	t.Parallel()
	date := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, replay := range []bool{false, true} {
		r := setUp(t, options{mode: rewrite.ModeRolling, config: forward.Config{ReplayClock: replay}})
		reply := r.post(messagesURL, plain, http.Header{"X-Thread-Id": {"a"}, "Date": {date.Format(http.TimeFormat)}})
		assert.Equal(t, replay, r.head(noteOf(t, reply.Header).Thread).Seen.Equal(date))
	}
}
