//go:build unix

package faults

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

// watched starts a server that keeps no idle connection, and counts the open ones.
func watched(t *testing.T, open *atomic.Int64, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.SetKeepAlivesEnabled(false)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed, http.StateHijacked:
			open.Add(-1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func (r *replica) goroutines(t require.TestingT) int {
	_, text := r.do(r.admin, "GET", "/metrics", "")
	match := regexp.MustCompile(`(?m)^go_goroutines (\d+)$`).FindStringSubmatch(text)
	require.NotNil(t, match, text)
	n, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	return n
}

func TestFaultsHarmNoOtherRequestAndLeakNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, storetest.URL(t))
	// Each user's key leads to an upstream of its own, so that a fault strikes the request that it is meant for.
	faulty := simulator.New(simulator.Config{Script: work().Script})
	var open atomic.Int64
	flooded := make(chan struct{})
	s.upstream = watched(t, &open, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("X-Api-Key") {
		case "sk-test-faulty":
			faulty.ServeHTTP(w, r)
		case "sk-test-flood":
			flood(w, r, flooded)
		default:
			s.sim.ServeHTTP(w, r)
		}
	}).URL
	reranker := watched(t, &open, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server watch for a hang-up.
		<-r.Context().Done()
	})
	r := s.start("--stall-timeout=5s", "--allow-host", reranker.Listener.Addr().String())
	r.foldEagerly()
	unlucky, slow := s.talk(r.addUser("faulty").Token, "unlucky"), r.addUser("flood").Token
	r.manage("PUT", "users/faulty/key", `{"api_key":"sk-test-faulty"}`)
	r.manage("PUT", "users/flood/key", `{"api_key":"sk-test-flood"}`)
	viaFaulty := *r
	viaFaulty.site = &site{t: t, sim: faulty, client: s.client}
	healthy := s.talk(r.admin, "healthy")
	healthy.play(3, r)
	unlucky.play(3, &viaFaulty)
	level := r.goroutines(t)

	// This reader takes the headers and no more, through all that follows.
	request, err := http.NewRequestWithContext(t.Context(), "POST", r.url+"/v1/messages",
		strings.NewReader(`{"model":"claude-opus-5-6","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"Go on."}]}`))
	require.NoError(t, err)
	request.Header.Set("X-Api-Key", slow)
	unread, err := s.client.Transport.RoundTrip(request)
	require.NoError(t, err)
	defer unread.Body.Close()
	require.Equal(t, 200, unread.StatusCode)

	strikeUpstream(t, &viaFaulty, unlucky, func() { healthy.step(r) })

	r.manage("PUT", "reranker", `{"provider":"cohere","endpoint":"`+reranker.URL+`","api_key":"made-up","timeout_ms":100}`)
	for i := 0; healthy.note.Rerank == "" && i < 50; i++ {
		healthy.step(r)
	}
	assert.Equal(t, "timeout", healthy.note.Rerank)
	assert.Positive(t, healthy.note.Recalled)

	select {
	case <-flooded:
	case <-time.After(patience):
		require.FailNow(t, "the slow reader still holds its upstream call")
	}
	assert.Empty(t, s.sim.Rejections())
	assert.Empty(t, faulty.Rejections())
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Zero(t, open.Load(), "connections")
		assert.LessOrEqual(t, r.goroutines(t), level, "goroutines")
	}, patience, tick)
	_, err = io.Copy(io.Discard, unread.Body)
	assert.Error(t, err, "a reply that was cut must not pass for a whole one")
}

// flood streams until its client hangs up, and then closes done.
func flood(w http.ResponseWriter, r *http.Request, done chan<- struct{}) {
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	defer close(done)
	w.Header().Set("Content-Type", "text/event-stream")
	events := strings.Repeat("event: ping\ndata: {\"type\":\"ping\"}\n\n", 1000)
	for err := error(nil); err == nil; {
		_, err = io.WriteString(w, events)
	}
}

// strikeUpstream fails one request in every way, calls beside each time, and then goes on with the conversation.
func strikeUpstream(t *testing.T, r *replica, c *talk, beside func()) {
	t.Helper()
	for status, fault := range map[int]simulator.Fault{
		429: simulator.Status(429, "Slow down.").WithHeader("Retry-After", "7"),
		529: simulator.Status(529, "Overloaded."),
		502: simulator.Reset(),
		200: simulator.Garbage(),
	} {
		r.sim.Inject(simulator.Messages, fault)
		response, err := c.try(r)
		require.Error(t, err, status)
		require.NotNil(t, response, status)
		assert.Equal(t, status, response.Status)
		if status == 429 {
			assert.Equal(t, "7", response.Header.Get("Retry-After"))
		}
		beside()
	}

	for _, stall := range []simulator.Fault{simulator.Stall(nil), simulator.StallAfter(2, nil)} {
		before := r.sim.Last().Seq
		r.sim.Inject(simulator.Messages, stall)
		ctx, leave := context.WithCancel(t.Context())
		var waiting sync.WaitGroup
		waiting.Go(func() {
			_, err := c.Send(ctx)
			assert.Error(t, err)
		})
		require.Eventually(t, func() bool { call := r.sim.Last(); return call.Seq > before && call.Stalled }, patience, tick)
		beside()
		leave()
		waiting.Wait()
		require.Eventually(t, func() bool { return r.sim.Last().ClientLeft }, patience, tick)
	}

	whole, err := c.Post(t.Context(), simulator.Messages, c.Body())
	require.NoError(t, err)
	events := strings.Count(string(whole.Body), "\n\n")
	require.Greater(t, events, 4)
	for n := range events {
		r.sim.Inject(simulator.Messages, simulator.CutAfter(n))
		response, err := c.try(r)
		require.Error(t, err, "cut after %d events", n)
		if n > 0 {
			require.NotNil(t, response)
			assert.Equal(t, 200, response.Status)
			assert.NotContains(t, string(response.Body), "message_stop")
		}
		beside()
	}
	c.play(2, r)
}
