//go:build claudecode

package console_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestBrowserShowsEveryPage(t *testing.T) {
	t.Parallel()
	g := start(t, nil)
	b := signIn(t, g, g.AdminToken)
	b.see("No calls in this period")
	b.look("empty")

	other := g.Agent(g.AddUser("member-a", api.RoleMember).Token)
	theirs := talk(t, g, other, 3, 5)
	own := g.Agent(g.AdminToken)
	id := talk(t, g, own, 9, 4, 14, 6, 11)
	admin(t, g, http.MethodPut, "/threads/"+id+"/pins/1", "")
	talk(t, g, own, 16, 7, 12, 9, 15, 5, 3)
	admin(t, g, http.MethodPut, "/users/member-a/limits", `{"daily_dollars":2}`)

	for _, page := range []struct{ name, address, shows string }{
		{"overview", "overview", "By user"},
		{"threads", "threads", "% smaller"},
		{"thread", "threads/" + id, "1 pinned"},
		{"their-thread", "threads/" + theirs, "Only member-a"},
		{"users", "users", "member-a"},
		{"user", "users/member-a", "of $2.00"},
		{"keys", "keys", "••••"},
		{"limits", "limits", "of $2.00"},
		{"settings", "settings", "Reranker"},
		{"audit", "audit", "pinTurn"},
		{"account", "account", "this session"},
	} {
		b.visit(page.address)
		b.see(page.shows)
		b.look(page.name)
	}

	b.visit("threads/" + id)
	const notes = `document.querySelectorAll('section[aria-label=Notes] tbody tr').length`
	assert.Equal(t, "10", b.eval(notes))
	b.press("Show more")
	assert.Equal(t, "20", b.eval(notes))
	b.visit("threads/missing")
	b.see("Not found")
	b.visit("%zz")
	b.see("No such page")
	g.Stop()
	b.visit("threads")
	b.see("The gateway does not answer")
}

func TestBrowserFoldsAndPinsAndShowsMarkupAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b id=planted>zebrafish</b></pre>`
	g := start(t, nil)
	token, reader := g.AddUser("member-a", api.RoleMember).Token, g.AddUser("member-b", api.RoleMember).Token
	a := g.Agent(token)
	_, err := a.Turn(t.Context(), markup+" (3 steps)", func(call agent.ToolCall) agent.Result {
		result := work().Run(call)
		result.Text = "error: " + markup + "\n" + result.Text
		return result
	})
	require.NoError(t, err)
	id := talk(t, g, a, 3, 3, 3)
	require.Eventually(t, func() bool {
		return strings.Contains(g.Do(token, http.MethodGet, "/admin/v1/threads?prompts=true", "").Body, "zebrafish")
	}, patience, 50*time.Millisecond, "the archive is written in the background")
	b := signIn(t, g, token)
	seeAsText := func() {
		t.Helper()
		b.see(markup)
		assert.Equal(t, "null", b.eval("document.querySelector('#planted, [onerror]')"))
	}

	b.visit("threads/" + id)
	b.press("Pin turn 1")
	b.see("Waiting for the next request: pin turn 1")
	assert.Equal(t, "Release turn 1", b.eval("document.activeElement.ariaLabel"), "the focus keeps its place")
	b.press("Fold now")
	b.see("fold all finished work")
	talk(t, g, a, 1)
	b.visit("threads")
	seeAsText()
	b.visit("threads/" + id)
	b.see("1 pinned")
	assert.Contains(t, b.Text("section[aria-label=Turns] tbody tr:last-child"), "folded")

	b.eval(`document.querySelector('section[aria-label=Folds] button').click()`)
	b.settle()
	assert.Contains(t, b.Text("dialog pre"), markup)
	b.look("detail")
	b.keys(kb.Escape)
	b.press("Read turn 0")
	assert.Contains(t, b.Text("dialog[open] pre"), markup)
	b.press("Close")
	b.set("q", "zebrafish")
	b.press("Search")
	assert.Contains(t, b.Text("section[aria-label=Search] pre"), markup)
	seeAsText()

	b.press("Share")
	b.set("name", "member-b")
	b.press("Share")
	b.see("Take back")
	b.visit("audit?actor=" + markup)
	assert.Equal(t, "null", b.eval("document.querySelector('#planted')"))
	b.eval(`location.hash = 'token=` + reader + `'`)
	b.see("member-b")
	b.visit("threads")
	b.visit(strings.TrimPrefix(b.eval(`document.querySelector('section[aria-label="Shared with you"] a').hash`), "#/"))
	b.set("q", "zebrafish")
	b.press("Search")
	seeAsText()
}

func TestBrowserManagesTheTeam(t *testing.T) {
	t.Parallel()
	reranker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"results":[{"index":2,"relevance_score":1},{"index":0,"relevance_score":0.5},{"index":1,"relevance_score":0}]}`)
	}))
	t.Cleanup(reranker.Close)
	host, err := egress.ParseHost(reranker.Listener.Addr().String())
	require.NoError(t, err)
	g := start(t, func(c *gateway.Config) { c.Egress.Allowed = []egress.Host{host} })
	b := signIn(t, g, g.AdminToken)
	stored := func(path string) string { return admin(t, g, http.MethodGet, path, "") }

	b.visit("users")
	b.press("Add user")
	b.set("name", "no spaces")
	b.press("Add")
	assert.Contains(t, b.Text("dialog [role=alert]"), "name")
	assert.Equal(t, "no spaces", b.eval("document.activeElement.value"), "the field at fault has the focus and its text")
	b.look("dialog")
	b.set("name", " Member+C@pleat.example ")
	b.press("Add")
	b.see("No tokens")
	const user = "/users/member+c@pleat.example"

	b.press("Mint token")
	b.set("label", "<i>laptop</i>")
	b.press("Mint")
	token := b.Text("dialog[open] pre")
	assert.Contains(t, g.Do(token, http.MethodGet, "/admin/v1/me", "").Body, "member+c@pleat.example")
	b.press("Done")
	b.see("<i>laptop</i>")
	b.press("Revoke")
	b.press("Revoke")
	b.see("revoked")
	assert.Equal(t, http.StatusUnauthorized, g.Do(token, http.MethodGet, "/admin/v1/me", "").Status)

	b.press("Set own key")
	b.set("api_key", "sk-test-own-key")
	b.press("Save key")
	b.see("own key.")
	b.press("Edit: Limits")
	b.set("daily_dollars", "12.5")
	b.set("models", "claude-opus-*, claude-haiku-*")
	b.press("Save limits")
	b.see("of $12.50")
	assert.Contains(t, stored(user+"/limits"), `"claude-haiku-*"`)

	b.visit("users")
	b.press("Invite")
	b.set("name", "member-d")
	b.press("Create invite")
	assert.Contains(t, b.Text("dialog[open] pre"), "gateway connect "+g.URL+" --invite pleat_inv_")
	b.visit("keys")
	b.press("Add key")
	b.set("api_key", "sk-test-second-key-1234")
	b.press("Add")
	b.see("••••1234")

	b.visit("settings")
	b.set("librarian", "true")
	b.set("mode", "rolling")
	b.set("keep", "0")
	b.set("mid_turn", "false")
	b.press("Save settings")
	for _, want := range []string{`"mode":"rolling"`, `"keep":0`, `"mid_turn":false`, `"librarian":true`, `"budget":"default"`} {
		assert.Contains(t, stored("/settings"), want)
	}
	b.set("keep", "")
	b.press("Save settings")
	assert.Contains(t, stored("/settings"), `"keep":"default"`)
	b.press("Pause folding")
	b.see("paused folding for everybody")
	b.see(g.URL + "/oauth/callback/")
	b.press("Change retention")
	b.set("idle_days", "45")
	b.press("Save retention")
	b.see("after 45 days")

	b.press("Choose a reranker")
	b.set("provider", "cohere")
	b.set("endpoint", reranker.URL)
	b.set("api_key", "key-of-the-reranker")
	b.press("Save reranker")
	b.press("Test")
	b.see("It works")
	reranker.Close()
	b.press("Test")
	b.see("The test failed")
}

func TestBrowserShowsAMemberOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	g := start(t, nil)
	theirs := talk(t, g, g.Agent(g.AdminToken), 1)
	token := g.AddUser("member-a", api.RoleMember).Token
	talk(t, g, g.Agent(token), 1)
	b := signIn(t, g, token)

	b.keys(kb.Tab)
	assert.Equal(t, "Skip to content", b.eval("document.activeElement.textContent"))
	b.keys("\r")
	assert.Equal(t, "MAIN", b.eval("document.activeElement.tagName"))

	assert.Equal(t, "Overview,Threads,Limits,Settings,Audit log,Account", b.eval(`[...document.querySelectorAll('.rail a')].map((a) => a.textContent)`))
	for _, address := range []string{"overview", "threads", "limits", "audit", "account", "settings"} {
		b.visit(address)
		assert.NotRegexp(t, "did not load|Not found|By user|Edit|Make admin|Pause folding|Choose a reranker|"+theirs[:8], b.text(), address)
	}
	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.eval(background)
	b.press("Theme")
	assert.NotEqual(t, before, b.eval(background))
	b.set("mode", "observe")
	b.press("Save settings")
	assert.Contains(t, admin(t, g, http.MethodGet, "/users/member-a/settings", ""), `"mode":"observe"`)
	b.visit("users")
	b.see("For admins only")
	b.visit("threads/" + theirs)
	b.see("Not found")
}
