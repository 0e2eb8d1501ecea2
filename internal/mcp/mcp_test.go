package mcp_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	session = "3f0c9d52-6b1e-4c7a-9a55-0d8e2f7b1c44"
	value   = "the walrus sleeps in bay nineteen"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	r.Close = true // another test's server closes the idle connections of this transport when it stops
	return http.DefaultTransport.RoundTrip(r)
}

type client struct {
	*sdk.ClientSession
	t *testing.T
	// from is the id of the model's call.
	from string
}

func dial(t *testing.T, g *gatewaytest.Gateway, token string) *client {
	t.Helper()
	s, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: g.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return &client{ClientSession: s, t: t}
}

func (c *client) call(failed bool, tool, input string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: jsontext.Value(input), Meta: sdk.Meta{"claudecode/toolUseId": c.from}})
	require.NoError(c.t, err)
	text, ok := result.Content[0].(*sdk.TextContent)
	require.True(c.t, ok)
	require.Equal(c.t, failed, result.IsError, text.Text)
	return text.Text
}

func (c *client) ok(tool, format string, args ...any) string {
	c.t.Helper()
	return c.call(false, tool, fmt.Sprintf(format, args...))
}

func (c *client) refused(tool, format string, args ...any) string {
	c.t.Helper()
	return c.call(true, tool, fmt.Sprintf(format, args...))
}

// world has a thread whose first turn printed output, and is folded.
type world struct {
	*gatewaytest.Gateway
	*client
	agent                       *agent.Agent
	token, output, thread, fold string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Gateway: gatewaytest.Start(t, gatewaytest.Options{})}
	w.token = w.AddUser("member-a", api.RoleMember).Token
	w.client, w.agent = dial(t, w.Gateway, w.token), w.Agent(w.token)
	w.agent.SessionID = session
	w.agent.Tools = []string{`{"name":"mcp__pleat__unfold_section","input_schema":{"type":"object"}}`}
	filler := strings.Repeat("a worker took some time → ok\n", 1500)
	w.output = filler + value + "\n" + filler
	w.turn("toolu_print", "Bash", w.output)
	for i := range 3 {
		w.turn(fmt.Sprint("toolu_", i), "Bash", "fine")
	}
	w.ok("change_folds", `{"action":" Fold ","thread":%q}`, strings.ToUpper(session))
	require.False(t, w.turn("toolu_calling", "mcp__pleat__search_history", "fine").Sees(value))
	w.from = "toolu_calling"
	ids := regexp.MustCompile(`(?s)Thread (\w+),.*?\n(\w+-\d+): turn 0, folded`).FindStringSubmatch(w.ok("list_folds", `{}`))
	require.NotNil(t, ids)
	w.thread, w.fold = ids[1], ids[2]
	return w
}

func (w *world) turn(id, tool, output string) simulator.Call {
	w.t.Helper()
	w.Simulator.Queue(simulator.Say(simulator.ToolUse(id, tool, `{"command":"run"}`)), simulator.Say(simulator.Text("Done.")))
	_, err := w.agent.Turn(w.t.Context(), "Go on.", func(c agent.ToolCall) agent.Result { return agent.Result{ID: c.ID, Text: output} })
	require.NoError(w.t, err)
	return w.Simulator.Last()
}

func TestDetailComesBackExactlyFromAnyReplica(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other := dial(t, w.Replica(), w.token)
	var detail strings.Builder
	for i, c := range []*client{w.client, other, w.client} {
		page := c.ok("unfold_section", `{"foldId":" %s ","page":"%d"}`, strings.ToUpper(w.fold), i+1)
		assert.Less(t, len(page), 50_000)
		head, text, _ := strings.Cut(page, "\n")
		assert.Equal(t, i < 2, strings.Contains(head, fmt.Sprint("again with page ", i+2)), head)
		detail.WriteString(text)
	}
	assert.Contains(t, detail.String(), w.output)

	assert.Contains(t, other.refused("search_history", `{"query":"walrus"}`), "thread: is needed")
	for _, thread := range []string{w.thread, w.thread[:6], session} {
		assert.Contains(t, other.ok("search_history", `{"query":"walrus","thread":%q}`, thread), value)
	}
	other.from = w.from
	assert.Contains(t, other.ok("search_history", `{"query":"walrus","thread":null}`), w.fold)
	assert.Contains(t, other.ok("search_history", `{"query":"zeppelin"}`), "Nothing matches")
}

func TestWhatAnotherUserMayNotReadDoesNotExist(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := dial(t, w.Gateway, w.AddUser("member-b", api.RoleMember).Token)
	const input = `{"fold_id":%q,"thread":%q,"query":"walrus","summary":"x","action":"reset","now":true}`
	for _, c := range []*client{b, dial(t, w.Gateway, w.AdminToken)} {
		c.from = w.from
		absent := c.refused("unfold_section", `{"fold_id":"abcdef-1"}`)
		assert.Contains(t, absent, "not found")
		for _, tool := range []string{"unfold_section", "fold_section", "write_summary", "list_folds", "search_history", "change_folds"} {
			assert.Equal(t, absent, c.refused(tool, input, w.fold, w.thread), tool)
			assert.Equal(t, absent, c.refused(tool, input, w.fold, session), tool)
			assert.Equal(t, c.refused(tool, input, "abcdef-1", ""), c.refused(tool, input, w.fold, ""), tool)
		}
	}

	require.Equal(t, http.StatusOK, w.Do(w.token, http.MethodPut, "/admin/v1/threads/"+w.thread+"/shares/teammates/member-b", "").Status)
	assert.Contains(t, b.ok("search_history", input, w.fold, w.thread), value)
	assert.Contains(t, b.ok("list_folds", input, w.fold, w.thread), w.fold)
	for _, tool := range []string{"fold_section", "write_summary", "change_folds"} {
		assert.Contains(t, b.refused(tool, input, w.fold, w.thread), "for reading only", tool)
	}
}

func TestChangesTakeEffectAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i, step := range []struct {
		action, turn string
		whole        bool
	}{{"pin", w.fold, true}, {"release", "Turn 0", false}, {"pin", w.thread[:6] + "-t0", true}, {"reset", "", true}, {"fold", "2", false}} {
		w.ok("change_folds", `{"action":%q,"turn":%q}`, step.action, step.turn)
		assert.Equal(t, step.whole, w.turn(fmt.Sprint("toolu_after", i), "Bash", "fine").Sees(value), "%+v", step)
	}
}

func TestASummaryShowsFromTheCutThatTheUserAsksFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const summary = "Found the bay."
	w.ok("write_summary", `{"fold_id":%q,"summary":%q}`, w.fold, summary)
	assert.Contains(t, w.ok("list_folds", `{}`), summary)
	w.ok("fold_section", `{"fold_id":%q}`, w.fold)
	assert.False(t, w.turn("toolu_a", "Bash", "fine").Sees(summary))
	w.ok("fold_section", `{"fold_id":%q,"now":"True"}`, w.fold)
	assert.True(t, w.turn("toolu_b", "Bash", "fine").Sees(summary))
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, c := range [][3]string{
		{"unfold_section", `{}`, "fold_id: must be"},
		{"unfold_section", `{"fold_id":["a"]}`, "arguments: must be"},
		{"list_folds", `{"page":0}`, "page: must be"},
		{"list_folds", `{"page":2}`, "the last page is 1"},
		{"search_history", `{"query":" "}`, "query: must be"},
		{"fold_section", `{"now":"soon"}`, "now: must be"},
		{"write_summary", `{"summary":""}`, "summary: must be"},
		{"change_folds", `{"action":"delete"}`, "action: must be"},
		{"change_folds", `{"action":"pin"}`, "turn: is needed"},
		{"change_folds", `{"action":"fold","turn":-1}`, "turn: must be"},
		{"change_folds", `{"action":"pin","turn":99}`, "turn 99 does not exist"},
	} {
		assert.Contains(t, w.call(true, c[0], c[1]), c[2])
	}
}

func TestTheEndpoint(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{})
	post := func(token, body string) gatewaytest.Reply {
		return g.Do(token, http.MethodPost, "/mcp", body, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	}
	refusal := post("", `{}`)
	assert.Equal(t, http.StatusUnauthorized, refusal.Status)
	assert.Contains(t, refusal.Header.Get("WWW-Authenticate"), "Bearer")
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(g.AdminToken, strings.Repeat(" ", 65<<10)).Status)
	assert.Contains(t, post(g.AdminToken, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fold_guide"}}`).Body, "write_summary")

	c := dial(t, g, g.AdminToken)
	assert.Contains(t, c.InitializeResult().Instructions, "unfold_section")
	list, err := c.ListTools(t.Context(), nil)
	require.NoError(t, err)
	var readOnly []string
	for _, tool := range list.Tools {
		assert.Equal(t, true, tool.Meta["anthropic/alwaysLoad"], tool.Name)
		if tool.Annotations.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		}
	}
	assert.ElementsMatch(t, []string{"list_folds", "unfold_section", "search_history", "fold_guide"}, readOnly)
}
