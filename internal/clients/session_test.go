package clients_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// session is one member's conversation through a gateway. A proxy in front collects the notes,
// because a real client shows no headers and hides rejections by retrying.
type session struct {
	*gatewaytest.Gateway
	t *testing.T
	// baseURL and token are for the client, and dir holds the files that it reads.
	baseURL, token, dir string
	// ask has the client take a prompt to its final reply, which it returns.
	ask   func(prompt string) string
	turns int
	// rejections counts those that the test expects of the simulator.
	rejections int

	mu    sync.Mutex
	notes []engine.Note
}

func newSession(t *testing.T) *session { return newSessionWith(t, nil) }

func newSessionWith(t *testing.T, configure func(*gateway.Config)) *session {
	t.Helper()
	s := &session{t: t, dir: t.TempDir()}
	s.Gateway = gatewaytest.Start(t, gatewaytest.Options{
		Simulator: simulator.Config{Keys: []string{gatewaytest.TeamKey}, Script: script(s.dir)}, Configure: configure,
	})
	s.token = s.AddUser("member-a", api.RoleMember).Token
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: s.observe}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, http.NewResponseController(w).EnableFullDuplex()) // else a quick reply may be cut: go.dev/issue/15527
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	t.Cleanup(func() { assert.Len(t, s.Simulator.Rejections(), s.rejections) })
	s.baseURL = proxy.URL
	return s
}

func (s *session) observe(reply *http.Response) error {
	var note engine.Note
	assert.Equal(s.t, http.StatusOK, reply.StatusCode, reply.Request.URL.Path)
	assert.NoError(s.t, json.Unmarshal([]byte(reply.Header.Get(forward.NoteHeader)), &note)) //nolint:testifylint // not the test's goroutine
	assert.Empty(s.t, note.Retried)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, note)
	return nil
}

// takeNotes returns the notes since it was last called.
func (s *session) takeNotes() (notes []engine.Note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes, s.notes = s.notes, nil
	return notes
}

func (s *session) admin(method, path, body string) {
	s.t.Helper()
	reply := s.Do(s.AdminToken, method, "/admin/v1"+path, body, "Content-Type", "application/json")
	require.Less(s.t, reply.Status, http.StatusMultipleChoices, reply.Body)
}

// turn runs the next turn and returns its last note. Only an edit may break the cached prefix.
func (s *session) turn() engine.Note {
	s.t.Helper()
	before := len(s.Simulator.Calls(simulator.Messages))
	require.Equal(s.t, finalReply(s.turns), s.ask(prompt(s.turns)))
	notes, calls := s.takeNotes(), s.Simulator.Calls(simulator.Messages)[before:]
	require.Len(s.t, notes, stepsPerTurn+1)
	require.Len(s.t, calls, len(notes))
	for i, call := range calls {
		assert.False(s.t, notes[i].Side)
		assert.Empty(s.t, call.Dropped)
		assert.True(s.t, call.Extends || notes[i].Edit != "", "turn %d, request %d: %+v", s.turns, i, notes[i])
	}
	s.turns++
	return notes[stepsPerTurn]
}

// assertWhole checks that the last request held exactly these turns with their tool work, and the
// words of all turns from first on.
func (s *session) assertWhole(first int, whole ...int) {
	s.t.Helper()
	last := s.Simulator.Last()
	for turn := first; turn < s.turns; turn++ {
		want := 0
		if slices.Contains(whole, turn) {
			want = stepsPerTurn
		}
		assert.Equal(s.t, want, wholeSteps(last.Request, turn), "whole steps of turn %d", turn)
		assert.True(s.t, last.Sees(prompt(turn)), "prompt of turn %d", turn)
		assert.True(s.t, turn == s.turns-1 || last.Sees(finalReply(turn)), "reply of turn %d", turn)
	}
}

func (s *session) rolling() {
	s.t.Helper()
	s.admin(http.MethodPut, "/settings", `{"mode":"rolling","keep":2,"budget":1000}`)
}

// foldAndPin holds a conversation across an automatic cut, an admin's fold with a pin, a pin of a
// turn that is already folded, and a release.
func (s *session) foldAndPin() {
	s.rolling()
	s.turn()
	assert.Equal(s.t, engine.ActionFull, s.turn().Action)
	note := s.turn()
	assert.Equal(s.t, engine.ActionCompact, note.Action)
	s.assertWhole(0, 1, 2)

	s.admin(http.MethodPut, "/settings", `{"mode":"off"}`)
	thread := "/threads/" + note.Thread
	s.admin(http.MethodPost, thread+"/fold", `{"at":"latest","pin":[1]}`)
	assert.Equal(s.t, []int{1}, s.turn().Pinned)
	s.assertWhole(0, 1, 3)

	s.admin(http.MethodPut, thread+"/pins/0", "")
	s.admin(http.MethodDelete, thread+"/pins/1", "")
	assert.Equal(s.t, []int{0}, s.turn().Pinned)
	s.assertWhole(0, 0, 3, 4)
	assert.Equal(s.t, "[pinned folded folded whole live]", s.states())
}

// states returns the state of each turn of the one thread that the admin sees.
func (s *session) states() string {
	s.t.Helper()
	list, err := s.Admin.ListThreadsWithResponse(s.t.Context(), nil)
	require.NoError(s.t, err)
	require.NotNil(s.t, list.JSON200, "%s", list.Body)
	require.Len(s.t, list.JSON200.Threads, 1)
	thread, err := s.Admin.GetThreadWithResponse(s.t.Context(), list.JSON200.Threads[0].ID)
	require.NoError(s.t, err)
	require.NotNil(s.t, thread.JSON200, "%s", thread.Body)
	var states []api.TurnState
	for _, turn := range thread.JSON200.Turns {
		states = append(states, turn.State)
	}
	return fmt.Sprint(states)
}
