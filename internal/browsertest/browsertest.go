// Package browsertest drives a headless Chromium for tests. Those tests need a build tag, since
// the browser must be installed; scripts/test-claude-code runs them.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stepTimeout = time.Minute

// Browser is one tab with a profile of its own. A step that fails ends the test.
type Browser struct {
	tb  testing.TB
	ctx context.Context
}

// Start runs the chromium on PATH until the test ends.
func Start(tb testing.TB) *Browser {
	tb.Helper()
	program, err := exec.LookPath("chromium")
	require.NoError(tb, err, "install Chromium")
	// A Chromium that is killed leaves its socket's folder behind. The path of tb.TempDir is too long for a socket.
	temp, err := os.MkdirTemp("", "pleat-") //nolint:usetesting // See above.
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, os.RemoveAll(temp)) })
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Env("TMPDIR="+temp),
		chromedp.WSURLReadTimeout(stepTimeout), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Chromium refuses to run as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tb.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	tb.Cleanup(closeTab)
	// The browser lives as long as the context of its first step, so that one has no deadline.
	require.NoError(tb, chromedp.Do(ctx))
	return &Browser{tb, ctx}
}

// Run returns the result of any chromedp action.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.tb, err)
	return result
}

func (b *Browser) load(action chromedp.Action[chromedp.Void]) (status int) {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	reply, err := chromedp.RunResponse(ctx, action)
	require.NoError(b.tb, err)
	return int(reply.Status)
}

// WatchConsole fails the test for every later message in the browser's console, which includes
// exceptions and breaches of a content security policy. Failed requests are left to the test.
func (b *Browser) WatchConsole() {
	ctx, stop := context.WithCancel(b.ctx)
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err == nil && m.Source != "network" && m.Source != "recommendation" {
				b.tb.Errorf("the browser's console says: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	})
	b.tb.Cleanup(func() { stop(); reading.Wait() })
}

// Open loads a page and returns its status.
func (b *Browser) Open(url string) int {
	b.tb.Helper()
	return b.load(chromedp.Navigate(url))
}

// Follow clicks a link or a button, waits for the page that it leads to, and returns its status.
// Here and below, a selector is CSS.
func (b *Browser) Follow(selector string) int {
	b.tb.Helper()
	return b.load(chromedp.Click(chromedp.CSS(selector)))
}

// Type enters text into a field.
func (b *Browser) Type(selector, text string) {
	b.tb.Helper()
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Text returns the visible text of an element, once it exists.
func (b *Browser) Text(selector string) string {
	b.tb.Helper()
	return Run(b, chromedp.Text(chromedp.CSS(selector)))
}
