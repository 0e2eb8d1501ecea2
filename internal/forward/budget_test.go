package forward_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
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

// On a fake clock, a request gives up its wait for memory only when nothing is left that could free any.
func TestOneUserCannotExhaustTheMemoryForBodies(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		sim := simulator.New(simulator.Config{})
		f := newForwarder(t, forward.Config{BodyBytes: 400_000}, memstore.New(), "http://simulator.invalid", sim)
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
	})
}

// Each upload holds a part of the user's half before any asks for the rest of what it needs.
func TestGrowingUploadsDoNotWaitForOneAnother(t *testing.T) {
	t.Parallel()
	const uploads, start = 4, 32 << 10
	f := newForwarder(t, forward.Config{BodyBytes: 2 * uploads * start}, memstore.New(), "http://simulator.invalid", simulator.New(simulator.Config{}))
	text := strings.Replace(plain, "Hello", strings.Repeat("x", 3*start), 1)
	var begun, ended sync.WaitGroup
	begun.Add(uploads)
	for range uploads {
		body, upload := io.Pipe()
		ended.Go(func() {
			_, _ = io.WriteString(upload, text[:1])
			begun.Done()
			begun.Wait()
			_, _ = io.WriteString(upload, text[1:])
			_ = upload.Close()
		})
		ended.Go(func() {
			defer body.Close()
			request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodPost, messagesURL, body), httptest.NewRecorder()
			request.Header.Set("Anthropic-Version", "2023-06-01")
			f.Forward(recorder, request, forward.Caller{Key: key("a")}, forward.Hooks{})
			assert.Equal(t, http.StatusOK, recorder.Code)
		})
	}
	ended.Wait()
}

func TestALargeBodyArrivesWhole(t *testing.T) {
	t.Parallel()
	text := padded(21<<20, "x") // more than the memory that is given on trust
	var got []byte
	keep := forward.Hooks{Rewrite: func(_ context.Context, original, _ []byte, _ engine.Note) ([]byte, error) {
		got = bytes.Clone(original)
		return []byte(plain), nil
	}}
	f := newForwarder(t, forward.Config{}, memstore.New(), "http://simulator.invalid", simulator.New(simulator.Config{}))
	for _, c := range []struct {
		name, encoding string
		body           io.Reader
	}{
		{"of known length", "", strings.NewReader(text)},
		{"chunked", "", io.MultiReader(strings.NewReader(text))},
		{"compressed", "zstd", strings.NewReader(compress(t, "zstd", text))},
	} {
		got = nil
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, messagesURL, c.body)
		request.Header.Set("Content-Encoding", c.encoding)
		f.Forward(httptest.NewRecorder(), request, forward.Caller{Key: key("a")}, keep)
		assert.True(t, string(got) == text, c.name)
	}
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
