package forward_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestOneUserCannotExhaustTheMemoryForBodies(t *testing.T) {
	t.Parallel()
	sim := simulator.New(simulator.Config{})
	f := newForwarder(t, forward.Config{BodyBytes: 400_000, Stall: 50 * time.Millisecond}, memstore.New(), "http://simulator.invalid", sim)
	post := func(user string, size int) int {
		body := strings.Replace(plain, "Hello", strings.Repeat("x", size), 1)
		request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodPost, messagesURL, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Anthropic-Version", "2023-06-01")
		f.Forward(recorder, request, forward.Caller{Owner: engine.Owner{User: user}, Key: key("a")}, forward.Hooks{})
		return recorder.Code
	}
	release, first := make(chan struct{}), make(chan int)
	sim.Inject(simulator.Messages, simulator.Stall(release))
	go func() { first <- post("a", 900_000) }() // over the budget, so it takes the user's whole half
	_, err := sim.Wait(t.Context(), func(c simulator.Call) bool { return c.Stalled })
	require.NoError(t, err)

	assert.Equal(t, http.StatusServiceUnavailable, post("a", 10))
	assert.Equal(t, http.StatusOK, post("b", 150_000))
	close(release)
	assert.Equal(t, http.StatusOK, <-first)
	assert.Equal(t, http.StatusOK, post("a", 150_000))
}

func TestAStalledUploadIsRefused(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeOff, config: forward.Config{Stall: 50 * time.Millisecond}})
	conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", r.gateway.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gateway\r\nContent-Length: 1000\r\n\r\n{", messagesURL)
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(answer), "408 Request Timeout")
	assert.Contains(t, string(answer), "stalled")
}

type panicking struct{}

func (panicking) Rerank(context.Context, recall.Ranking) ([]int, error) { panic("a fault") }

func TestAPanicWhileDecidingSendsTheLastGoodForm(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	a := r.agent(4)
	r.caller.Reranking.Reranker = panicking{}
	reply, note := r.ask(a, r.work.Prompt(0, 0)+r.work.Prompt(1, 0)+" Which error did the tests report in which file?")
	assert.Equal(t, http.StatusOK, reply.Status)
	assert.True(t, note.Fault)
	assert.Positive(t, note.Folded)
	assert.True(t, r.sim.Last().Extends)
}
