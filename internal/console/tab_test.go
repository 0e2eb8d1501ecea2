//go:build claudecode

package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/browsertest"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const patience = 30 * time.Second

func work() agent.Work { return agent.Work{Seed: 7, ResultBytes: 6000} }

func start(t *testing.T, configure func(*gateway.Config)) *gatewaytest.Gateway {
	t.Helper()
	return gatewaytest.Start(t, gatewaytest.Options{Simulator: simulator.Config{Script: work().Script}, Configure: configure})
}

// talk plays one turn for each number of steps, and returns the thread's id once its calls are on record.
func talk(t *testing.T, g *gatewaytest.Gateway, a *agent.Agent, steps ...int) string {
	t.Helper()
	var last *agent.Response
	for turn, n := range steps {
		replies, err := a.Turn(t.Context(), work().Prompt(turn, n), work().Run)
		require.NoError(t, err)
		last = replies[len(replies)-1]
	}
	var id string
	require.Eventually(t, func() bool {
		request := last.Header.Get("Request-Id")
		reply, err := g.Admin.ListCallsWithResponse(t.Context(), &api.ListCallsParams{RequestID: &request})
		if err == nil && len(reply.JSON200.Calls) > 0 {
			id = reply.JSON200.Calls[0].Thread
		}
		return id != ""
	}, patience, 50*time.Millisecond)
	return id
}

// admin calls the admin API, and returns the body of a successful reply.
func admin(t *testing.T, g *gatewaytest.Gateway, method, path, body string) string {
	t.Helper()
	reply := g.Do(g.AdminToken, method, "/admin/v1"+path, body)
	require.Less(t, reply.Status, http.StatusMultipleChoices, reply.Body)
	return reply.Body
}

// tab is the console in a browser. Any message in the browser's console fails the test.
type tab struct {
	*browsertest.Browser
	t *testing.T
}

func open(t *testing.T, url string) tab {
	t.Helper()
	b := tab{browsertest.Start(t), t}
	b.WatchConsole()
	b.resize(1280, 900)
	require.Equal(t, http.StatusOK, b.Open(url))
	b.settle()
	return b
}

func signIn(t *testing.T, g *gatewaytest.Gateway, token string) tab {
	t.Helper()
	return open(t, g.URL+"/console#token="+token)
}

func (b tab) resize(width, height int64) {
	browsertest.Run(b.Browser, chromedp.EmulateViewport(width, height))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	return browsertest.Run(b.Browser, chromedp.Evaluate[string]("String("+expression+")"))
}

func (b tab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.eval("Boolean("+condition+")") != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(b.t, "never true: "+condition, b.text())
		}
	}
}

func (b tab) text() string { return b.eval("document.body.innerText") }

func (b tab) settle() {
	b.t.Helper()
	b.await(`document.querySelector('h1') && !document.querySelector('[aria-busy], [aria-disabled]')`)
}

func (b tab) see(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	b.settle()
}

// visit goes to an address of the console, other than the current one.
func (b tab) visit(address string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("(window.left = document.querySelector('main'), location.hash = %q)", "#/"+address))
	b.await("!left.isConnected")
	b.settle()
}

// inReach is what the user can act on.
const inReach = `(document.querySelector('dialog[open]') ?? document)`

// press activates the first button of that name from the keyboard.
func (b tab) press(name string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(window.found = [...%s.querySelectorAll('button')].find((c) => (c.ariaLabel ?? c.textContent) === %q && c.checkVisibility()))`, inReach, name))
	b.eval("found.focus()")
	b.keys("\r")
	b.settle()
}

func (b tab) keys(keys string) { browsertest.Run(b.Browser, chromedp.KeyEvent(keys)) }

func (b tab) set(name, value string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`%s.querySelector('[name=%s]').value = %q`, inReach, name, value))
}

// look checks the page in both themes and on a narrow screen. With -test.artifacts the pictures are kept.
func (b tab) look(name string) {
	b.t.Helper()
	assert.NotRegexp(b.t, `did not load|Not found|undefined|NaN|\[object|Infinity`, b.text(), name)
	assert.Empty(b.t, b.eval(`[...document.querySelectorAll('input, select')].filter((c) => !c.labels.length).map((c) => c.name)`), "fields without a label")
	for _, view := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 375}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.resize(view.width, 900)
		b.eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", view.theme))
		assert.Equal(b.t, "true", b.eval("document.documentElement.scrollWidth <= innerWidth"), "%s scrolls sideways when %s", name, view.name)
		picture := browsertest.Run(b.Browser, chromedp.FullScreenshot(100))
		require.NoError(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+"-"+view.name+".png"), picture, 0o600))
	}
}
