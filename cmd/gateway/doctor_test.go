package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/doctor"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

// hunter plays a model that follows the clues, and opens its replies with lead.
func hunter(lead ...simulator.Part) func(*simulator.Request) simulator.Reply {
	return func(r *simulator.Request) simulator.Reply {
		last := simulator.ToolUse("", "open_locker", `{"locker":7}`)
		if strings.Contains(r.LastUser().Text(), "rest here") {
			last = simulator.Text("Resting.")
		}
		return simulator.Say(append(slices.Clone(lead), last)...)
	}
}

func startHunt(t *testing.T, config simulator.Config) *gatewaytest.Gateway {
	t.Helper()
	if config.Script == nil {
		config.Script = hunter(simulator.Thinking("", 120))
	}
	return gatewaytest.Start(t, gatewaytest.Options{Simulator: config})
}

func runDoctor(ctx context.Context, env variables, args ...string) (stdout, stderr string, err error) {
	var out, problems bytes.Buffer
	root := newRoot(env.get)
	root.SetArgs(append([]string{"doctor"}, args...))
	root.SetIn(strings.NewReader("y\n"))
	root.SetOut(&out)
	root.SetErr(&problems)
	err = root.ExecuteContext(ctx)
	return out.String(), problems.String(), err
}

func accessTo(g *gatewaytest.Gateway) variables {
	return variables{"GATEWAY_URL": g.URL, "GATEWAY_TOKEN": g.AdminToken}
}

// diagnose returns the report, and a line for each check that is not ok.
func diagnose(t *testing.T, env variables, args ...string) (report doctor.Report, trouble string) {
	t.Helper()
	out, _, err := runDoctor(t.Context(), env, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(out), &report), "%s: %v", out, err)
	assert.Equal(t, report.OK, err == nil, "%v", err)
	for _, c := range report.Checks {
		if c.Status != doctor.OK {
			assert.NotEmpty(t, c.Fix, c.Name)
			trouble += string(c.Status) + " " + c.Name + ": " + c.Detail + "\n"
		}
	}
	assert.Equal(t, report.OK, !strings.Contains("\n"+trouble, "\nfail "))
	return report, trouble
}

func assertNoThreads(t *testing.T, g *gatewaytest.Gateway) {
	t.Helper()
	assert.JSONEq(t, `{"threads":[]}`, g.Do(g.AdminToken, http.MethodGet, "/admin/v1/threads", "").Body)
}

func TestDoctorSpendsNothingUnlessAskedTwice(t *testing.T) {
	t.Parallel()
	g := startHunt(t, simulator.Config{})
	env := variables{"GATEWAY_LISTEN": strings.TrimPrefix(g.URL, "http://"), "GATEWAY_DATA_DIR": g.Config.DataDir}
	out, _, err := runDoctor(t.Context(), env)
	require.NoError(t, err, out)
	assert.Regexp(t, `^ok +transport.*\nok +gateway.*\nok +database.*\nok +token.*\nok +key.*\nok +upstream.*\nok +window.*\nok +settings.*\n$`, out)
	assert.NotContains(t, out, g.AdminToken)

	_, said, err := runDoctor(t.Context(), env, "--live")
	require.ErrorContains(t, err, "add --yes", "a pipe is no terminal, whatever it says")
	assert.Contains(t, said, "at most $0.")
	assert.Empty(t, g.Simulator.Calls(simulator.Messages))
}

func TestDoctorNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	put := func(path, body string) func(*gatewaytest.Gateway, variables) {
		return func(g *gatewaytest.Gateway, _ variables) { g.Do(g.AdminToken, http.MethodPut, "/admin/v1/"+path, body) }
	}
	set := func(name, value string) func(*gatewaytest.Gateway, variables) {
		return func(_ *gatewaytest.Gateway, env variables) { env[name] = value }
	}
	for want, spoil := range map[string]func(*gatewaytest.Gateway, variables){
		"fail token: Pleat refused":          set("GATEWAY_TOKEN", "nonsense"),
		"fail token: no token":               set("GATEWAY_TOKEN", ""),
		"warn window: .*claude-none":         set("GATEWAY_MODEL", " Claude-None "),
		"fail upstream: .*401 to your own":   put("users/admin/key", `{"api_key":"sk-test-revoked"}`),
		"warn settings: mode is observe":     put("settings", `{"mode":"observe"}`),
		"warn settings: mode is off":         put("users/admin/settings", `{"mode":"off"}`),
		"warn settings: .* is paused":        put("settings", `{"paused":true}`),
		"warn settings: keep_turns is 4: .*": put("settings", `{"keep_turns":4}`),
		"fail upstream: Overloaded now": func(g *gatewaytest.Gateway, _ variables) {
			g.Simulator.Inject(simulator.Models, simulator.Status(529, "Overloaded\x1b\nnow"))
		},
		"warn token: .*soon": func(g *gatewaytest.Gateway, env variables) {
			minted, err := g.Admin.CreateTokenWithResponse(t.Context(), "admin", api.NewToken{ExpiresIn: new(int64(3600))})
			require.NoError(t, err)
			env["GATEWAY_TOKEN"] = minted.JSON201.Token
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			g := startHunt(t, simulator.Config{Keys: []string{gatewaytest.TeamKey}})
			env := accessTo(g)
			spoil(g, env)
			_, trouble := diagnose(t, env)
			assert.Regexp(t, "^"+want+".*\n$", trouble)
		})
	}
}

func TestDoctorDoesNotGoLiveWithoutAKey(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{Configure: func(c *gateway.Config) { c.UpstreamKey = "" }})
	report, trouble := diagnose(t, accessTo(g), "--live", "--yes")
	assert.Regexp(t, "^fail key: .*\n$", trouble)
	assert.Nil(t, report.Spend)
}

func TestDoctorOnWhatIsNoWorkingGateway(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"fail gateway: .*status 404": http.NotFound,
		"fail gateway: .*redirects":  func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"fail gateway: .*EOF":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"fail token: .*not Pleat":    func(http.ResponseWriter, *http.Request) {},
		"fail database: .*503": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz/database" {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		},
	} {
		server := httptest.NewServer(handler)
		_, trouble := diagnose(t, variables{"GATEWAY_URL": server.URL, "GATEWAY_TOKEN": "made-up"})
		server.Close()
		assert.Regexp(t, "^"+want+".*\n$", trouble)
	}
}

func TestLiveCheckPassesInEveryModeAndReportsTheBill(t *testing.T) {
	t.Parallel()
	for mode, model := range map[string]string{
		"auto": doctor.DefaultModel, "rolling": "claude-opus-4-6", "compact": "claude-opus-5-6", "observe": "claude-sonnet-5-6", "off": doctor.DefaultModel,
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			g := startHunt(t, simulator.Config{})
			g.Do(g.AdminToken, http.MethodPut, "/admin/v1/settings", `{"mode":"`+mode+`"}`)
			env := variables{"GATEWAY_URL": g.URL, "GATEWAY_TOKEN": g.AddUser("member-a", api.RoleMember).Token}
			report, trouble := diagnose(t, env, "--live", "--yes", "--model", model)
			require.Regexp(t, "^(warn settings: mode .*\n)?$", trouble)
			assert.Empty(t, g.Simulator.Rejections())
			assertNoThreads(t, g)

			calls := g.Simulator.Calls(simulator.Messages)
			require.Len(t, calls, 8)
			for i, call := range calls {
				assert.Equal(t, i != 3 && i != 6, call.Extends, "request %d", i)
			}
			assert.False(t, calls[3].Request.LastUser().Has("tool_result"), "a cut between turns")
			assert.True(t, calls[6].Request.LastUser().Has("tool_result"), "a cut inside a turn")
			assert.Len(t, calls[7].Request.Blocks("thinking"), 1, "thinking made after a cut is resent")

			billed := prices.Tokens(g.Simulator.Ledger()[simulator.Account{Key: gatewaytest.TeamKey, Model: model}])
			assert.Equal(t, billed, report.Spend.Tokens)
			price, _ := prices.Default().Of(model)
			assert.InEpsilon(t, price.At(0).Dollars(billed), report.Spend.Dollars, 1e-9)
			assert.Less(t, report.Spend.Dollars, report.Spend.Limit)
		})
	}
}

func TestLiveCheckWithOtherModelsAndUpstreams(t *testing.T) {
	t.Parallel()
	think, call, chat := simulator.Thinking("", 120), simulator.ToolUse("", "open_locker", `{}`), simulator.Say(simulator.Text("Shall I?"))
	uncached := simulator.DefaultModels()
	for i := range uncached {
		uncached[i].MinCache = 1 << 30
	}
	faultAt := func(n int, f simulator.Fault) []simulator.Fault { return append(make([]simulator.Fault, n), f) }
	refusal := simulator.Status(http.StatusBadRequest, "messages.1: not like this")
	badSignature := simulator.Status(http.StatusBadRequest, "The block is bound to a different conversation.")
	for name, c := range map[string]struct {
		config simulator.Config
		queued []simulator.Reply
		faults []simulator.Fault
		want   string
	}{
		"parallel calls": {config: simulator.Config{Script: func(r *simulator.Request) simulator.Reply {
			if strings.Contains(r.LastUser().Text(), "rest here") {
				return chat
			}
			return simulator.Say(think, simulator.Text("Both."), call, call)
		}}},
		"stops early":      {queued: []simulator.Reply{chat, simulator.Say(think, call), chat, chat}},
		"never thinks":     {config: simulator.Config{Script: hunter()}, want: "warn thinking: .*\n"},
		"never calls":      {queued: slices.Repeat([]simulator.Reply{chat}, 15), want: "fail conversation: .*did not use its tool.*\n"},
		"runs out":         {queued: []simulator.Reply{{Content: []simulator.Part{think}, StopReason: "max_tokens"}}, want: "fail conversation: .*max_tokens.*\n"},
		"no cache":         {config: simulator.Config{Models: uncached}, want: "(fail cache after the cut: the next request read 0 .*\n){2}"},
		"refused cut":      {faults: faultAt(3, refusal), want: "fail cut between turns: .*without_edit.*\n"},
		"refused mid-turn": {faults: faultAt(6, refusal), want: "fail cut inside a turn: .*without_edit.*\n"},
		"refused thinking": {faults: faultAt(4, badSignature), want: "fail cache after the cut: .*signature.*\n"},
		"refused key":      {faults: faultAt(0, simulator.Status(http.StatusUnauthorized, "no")), want: "fail conversation: .*team's API key.*\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startHunt(t, c.config)
			g.Simulator.Queue(c.queued...)
			g.Simulator.Inject(simulator.Messages, c.faults...)
			report, trouble := diagnose(t, accessTo(g), "--live", "--yes")
			assert.Regexp(t, "^"+c.want+"$", trouble)
			assert.LessOrEqual(t, report.Spend.Requests, 14)
			assert.Empty(t, g.Simulator.Rejections())
			assertNoThreads(t, g)
		})
	}
}

func TestAnInterruptedLiveCheckDeletesItsThread(t *testing.T) {
	t.Parallel()
	g := startHunt(t, simulator.Config{})
	g.Simulator.Inject(simulator.Messages, simulator.Fault{}, simulator.Stall(nil))
	ctx, interrupt := context.WithTimeout(t.Context(), patience)
	go func() {
		defer interrupt()
		_, _ = g.Simulator.Wait(ctx, func(c simulator.Call) bool { return c.Stalled })
	}()
	out, _, err := runDoctor(ctx, accessTo(g), "--live", "--yes")
	require.Error(t, err)
	assert.Contains(t, out, "interrupted")
	assertNoThreads(t, g)
}
