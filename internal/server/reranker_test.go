package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/recall/rerank"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const (
	rerankerPath = "/admin/v1/reranker"
	rerankerKey  = "key-of-the-reranker"
)

// rerankMock reverses the documents, or fails in the way that the path names.
type rerankMock struct {
	*httptest.Server
	mu    sync.Mutex
	calls []string // path, key and the number of documents
}

func (m *rerankMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct{ Documents []string }
	_ = json.Unmarshal(body, &request)
	m.mu.Lock()
	m.calls = append(m.calls, fmt.Sprint(r.URL.Path, " ", r.Header.Get("Authorization"), " ", len(request.Documents)))
	m.mu.Unlock()
	switch r.URL.Path {
	case "/hang":
		<-r.Context().Done()
	case "/500":
		http.Error(w, r.Header.Get("Authorization")+string(body), http.StatusInternalServerError)
	case "/garbage":
		_, _ = w.Write(body[1:])
	case "/index":
		_, _ = io.WriteString(w, `{"results":[{"index":1,"relevance_score":1},{"index":99,"relevance_score":0.5}]}`)
	default:
		var results []string
		for i := range request.Documents {
			results = append(results, fmt.Sprintf(`{"index":%d,"relevance_score":%[1]d}`, i))
		}
		_, _ = io.WriteString(w, `{"results":[`+strings.Join(results, ",")+`]}`)
	}
}

// take returns the calls since the last take.
func (m *rerankMock) take() (calls []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls, m.calls = m.calls, nil
	return calls
}

// at is a reranker at a path of the mock, with more fields.
func (m *rerankMock) at(path, more string) string {
	return `{"provider":"cohere","endpoint":"` + m.URL + path + `"` + more + `}`
}

const withKey = `,"api_key":"` + rerankerKey + `"`

func startWithRerankMock(t *testing.T) (*gatewaytest.Gateway, *rerankMock) {
	t.Helper()
	mock := &rerankMock{}
	mock.Server = httptest.NewServer(mock)
	t.Cleanup(mock.Close)
	host, err := egress.ParseHost(mock.Listener.Addr().String())
	require.NoError(t, err)
	return gatewaytest.Start(t, gatewaytest.Options{Configure: func(c *gateway.Config) { c.Egress.Allowed = []egress.Host{host} }}), mock
}

func setReranker(t *testing.T, g *gatewaytest.Gateway, body string) api.Reranker {
	t.Helper()
	return decode[api.Reranker](t, g.Do(g.AdminToken, "PUT", rerankerPath, body), 200)
}

func tryReranker(t *testing.T, g *gatewaytest.Gateway) api.RerankerTest {
	t.Helper()
	return decode[api.RerankerTest](t, g.Do(g.AdminToken, "POST", rerankerPath+"/test", ""), 200)
}

// recallAfterFold has three tool results folded, asks about them, and returns the order in which the
// model got them, and the note's verdict. The replies are for upstream calls from that prompt on.
func recallAfterFold(t *testing.T, g *gatewaytest.Gateway, token string, replies ...simulator.Reply) (order []string, verdict string) {
	t.Helper()
	a := g.Agent(token)
	turn := func(prompt string, tools func(agent.ToolCall) agent.Result) (note pleat.Note) {
		responses, err := a.Turn(t.Context(), prompt, tools)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(responses[len(responses)-1].Header.Get(pleat.NoteHeader)), &note))
		return note
	}
	colours := []string{"amber", "indigo", "violet"}
	for _, colour := range colours {
		g.Simulator.Queue(simulator.Say(simulator.ToolUse("", "Bash", `{"command":"./report `+colour+`"}`)))
	}
	turn("Run the reports for "+a.SessionID, func(call agent.ToolCall) agent.Result {
		filler := strings.Repeat("nothing of interest happened on this day\n", 300)
		line := "the walrus left its lantern by the harbour near " + colours[0] + " street\n"
		colours = colours[1:]
		return agent.Result{ID: call.ID, Text: filler + line + filler}
	})
	thread := turn("Thanks.", nil).Thread
	require.Equal(t, 200, g.Do(token, "POST", "/admin/v1/threads/"+thread+"/fold", "").Status)

	g.Simulator.Queue(replies...)
	note := turn("Where did the walrus leave its lantern by the harbour?", nil)
	order = regexp.MustCompile(`\w+ street`).FindAllString(g.Simulator.Last().Request.Text(), -1)
	require.Len(t, order, 3)
	require.Empty(t, g.Simulator.Rejections())
	return order, note.Rerank
}

func TestRerankerOrdersRecallAndEachFailureKeepsTheKeywordOrder(t *testing.T) {
	t.Parallel()
	g, mock := startWithRerankMock(t)
	keyword, verdict := recallAfterFold(t, g, g.AdminToken)
	assert.Empty(t, verdict)
	expect := func(want []string, wantVerdict string) {
		t.Helper()
		order, verdict := recallAfterFold(t, g, g.AdminToken)
		assert.Equal(t, want, order)
		assert.Equal(t, wantVerdict, verdict)
	}

	setReranker(t, g, mock.at("", withKey))
	expect([]string{keyword[2], keyword[1], keyword[0]}, "ok")
	setReranker(t, g, mock.at("", `,"candidates":2`))
	expect([]string{keyword[1], keyword[0], keyword[2]}, "ok")
	assert.Equal(t, []string{"/v2/rerank Bearer " + rerankerKey + " 3", "/v2/rerank Bearer " + rerankerKey + " 2"}, mock.take())

	for _, c := range []struct{ path, more, verdict, cause string }{
		{"/hang", `,"timeout_ms":100`, "timeout", "within the timeout of 100 ms"},
		{"/500", "", "failed", "answered 500"},
		{"/garbage", "", "failed", "not JSON"},
		{"/index", "", "failed", "was not sent"},
	} {
		setReranker(t, g, mock.at(c.path, withKey+c.more))
		expect(keyword, c.verdict)
		result := tryReranker(t, g)
		assert.False(t, result.Ok)
		assert.Contains(t, result.Error, c.cause)
	}
	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", rerankerPath, "").Status)
	expect(keyword, "")
	assert.Contains(t, g.Log(), "answered 500")
	assert.NotRegexp(t, "walrus|"+rerankerKey, g.Log())
}

func TestClaudeReranksUnderTheUsersOwnKey(t *testing.T) {
	t.Parallel()
	g, _ := startWithRerankMock(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	require.Equal(t, 204, g.Do(member, "PUT", "/admin/v1/users/member-a/key", `{"api_key":"sk-own"}`).Status)
	keyword, _ := recallAfterFold(t, g, member)

	setReranker(t, g, `{"provider":"claude"}`)
	order, verdict := recallAfterFold(t, g, member, simulator.Say(simulator.Text("[2]")))
	assert.Equal(t, []string{keyword[2], keyword[0], keyword[1]}, order)
	assert.Equal(t, "ok", verdict)
	calls := g.Simulator.Calls(simulator.Messages)
	asked := calls[len(calls)-2]
	assert.Equal(t, []any{"sk-own", "claude-haiku-5-5", false}, []any{asked.Key, asked.Request.Model, asked.Request.Stream})

	g.Simulator.Queue(simulator.Say(simulator.Text("[2]")))
	assert.Equal(t, []int{2}, tryReranker(t, g).Order)
	assert.Equal(t, gatewaytest.TeamKey, g.Simulator.Last().Key)
}

func TestRerankersKeyIsWriteOnlyAndStaysWithItsEndpoint(t *testing.T) {
	t.Parallel()
	g, mock := startWithRerankMock(t)
	member, outsider := g.AddUser("member-a", api.RoleMember).Token, otherTenantsAdmin(t, g)
	const off = `{"provider":"off","has_key":false}`
	refused(t, g.Do(g.AdminToken, "POST", rerankerPath+"/test", ""), 409, "no reranker is set")

	set := setReranker(t, g, `{"provider":" Jina ","endpoint":" `+strings.ToUpper(mock.URL)+`/ ","api_key":" '`+rerankerKey+`'\r\n"}`)
	assert.Equal(t, api.Reranker{
		Provider: api.RerankerProviderJina, Model: "jina-reranker-v3", Endpoint: mock.URL + "/v1/rerank", HasKey: true,
		TimeoutMs: 4000, Candidates: 30, UpdatedBy: "admin", UpdatedAt: set.UpdatedAt,
	}, set)
	shown := g.Do(member, "GET", rerankerPath, "")
	assert.Equal(t, set, decode[api.Reranker](t, shown, 200))
	assert.NotContains(t, shown.Body, rerankerKey)
	assert.JSONEq(t, off, g.Do(outsider, "GET", rerankerPath, "").Body)
	require.Equal(t, 204, g.Do(outsider, "DELETE", rerankerPath, "").Status)
	var stored []byte
	require.NoError(t, connect(t, g, "").QueryRow(t.Context(), "SELECT sealed_key || config::text::bytea FROM rerankers").Scan(&stored))
	assert.NotContains(t, string(stored), rerankerKey)

	assert.True(t, setReranker(t, g, shown.Body).HasKey, "a reply can be sent back")
	for _, moved := range []string{mock.at("/v1/rerank", ""), strings.Replace(shown.Body, "/v1/", "/v9/", 1)} {
		refused(t, g.Do(g.AdminToken, "PUT", rerankerPath, moved), 422, "api_key: must be given again")
	}
	assert.Equal(t, []int{2, 1, 0}, tryReranker(t, g).Order)
	assert.False(t, setReranker(t, g, mock.at("/open", `,"api_key":""`)).HasKey)
	assert.True(t, tryReranker(t, g).Ok)
	assert.Equal(t, []string{"/v1/rerank Bearer " + rerankerKey + " 3", "/open  3"}, mock.take())

	setReranker(t, g, mock.at("", withKey))
	_, err := connect(t, g, "").Exec(t.Context(), `UPDATE rerankers SET config = config || jsonb_build_object('endpoint', $1::text)`, mock.URL+"/moved")
	require.NoError(t, err)
	assert.Contains(t, tryReranker(t, g).Error, "damaged")
	assert.Empty(t, mock.take())
	assert.JSONEq(t, off, g.Do(g.AdminToken, "PUT", rerankerPath, off).Body)
	assert.JSONEq(t, off, g.Do(member, "GET", rerankerPath, "").Body)
}

func TestRerankerReachesOtherReplicasUnderTheirOwnAllowedHosts(t *testing.T) {
	t.Parallel()
	g, mock := startWithRerankMock(t)
	g.Config.Egress.Allowed = nil
	strict := g.Replica()
	_, verdict := recallAfterFold(t, strict, g.AdminToken)
	require.Empty(t, verdict)
	setReranker(t, g, mock.at("", withKey))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, verdict := recallAfterFold(t, strict, g.AdminToken)
		assert.Equal(c, "failed", verdict)
	}, patience, tick)
	assert.Contains(t, tryReranker(t, strict).Error, "--allow-host")
	assert.Empty(t, mock.take())
}

func TestBadRerankerIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	g, mock := startWithRerankMock(t)
	before := setReranker(t, g, mock.at("", ""))
	for body, message := range map[string]string{
		`{}`:                                   "provider: must be one of jev, cohere",
		`{"provider":"jev"}`:                   "api_key: is required",
		`{"provider":"claude"` + withKey + `}`: "api_key: must be left out",
		`{"provider":"claude","endpoint":"` + mock.URL + `"}`: "endpoint: must be left out",
		`{"provider":"jina","endpoint":"http://other.test"}`:  "--allow-host other.test:80",
		`{"provider":"jina","endpoint":"other.test"}`:         "endpoint: must be a URL",
		mock.at("/?key=1", ""):                                "endpoint: must have no query",
		mock.at("", `,"model":"a\u0000"`):                     "model: ",
		mock.at("", `,"timeout_ms":4`):                        "timeout_ms: must be from 100",
		mock.at("", `,"candidates":101`):                      "candidates: must be from 2 to 100",
		mock.at("", `,"api_key":"a b"`):                       "api_key: has a space",
		mock.at("", `,"api_key":"sk-ant-api03-x"`):            "the reranker's own key",
		mock.at("", `,"api_key":"`+g.AdminToken+`"`):          "the reranker's own key",
	} {
		refused(t, g.Do(g.AdminToken, "PUT", rerankerPath, body), 422, message)
	}
	assert.Equal(t, before, decode[api.Reranker](t, g.Do(g.AdminToken, "GET", rerankerPath, ""), 200))
	assert.False(t, slices.ContainsFunc(rerank.Providers(), func(p rerank.Provider) bool { return !api.RerankerProvider(p.Name).Valid() }),
		"the contract names every provider")
}

func TestAHangingRerankerIsSkippedForTheWholeTenantButNotByTheTest(t *testing.T) {
	t.Parallel()
	g, mock := startWithRerankMock(t)
	setReranker(t, g, mock.at("/hang", `,"timeout_ms":100`))
	for i := range 3 { // Each new user also voids the cached callers.
		_, verdict := recallAfterFold(t, g, g.AddUser(fmt.Sprint("member-", i), api.RoleMember).Token)
		require.Equal(t, "timeout", verdict)
	}
	_, verdict := recallAfterFold(t, g, g.AdminToken)
	assert.Equal(t, "skipped", verdict)
	assert.Contains(t, tryReranker(t, g).Error, "no reply within the timeout")

	setReranker(t, g, mock.at("/rerank", `,"timeout_ms":20000`))
	_, verdict = recallAfterFold(t, g, g.AdminToken)
	assert.Equal(t, "ok", verdict)
}
