package forward_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestRepliesArriveAsTheAPIWroteThem(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{"streamed": streamed, "plain": plain} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			written := make(chan string, 1)
			copying := func(sim http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					if req.Method == http.MethodPost {
						copied := httptest.NewRecorder()
						defer func() { written <- copied.Body.String() }()
						w = tee{w, copied}
					}
					sim.ServeHTTP(w, req)
				})
			}
			r := setUp(t, options{mode: rewrite.ModeRolling, api: copying})
			reply := r.post(messagesURL+"?beta=true", body, nil)
			require.Equal(t, http.StatusOK, reply.Status)
			assert.Equal(t, <-written, string(reply.Body))
			assert.Equal(t, body, string(r.sim.Last().Body))
			assert.Equal(t, "beta=true", r.sim.Last().Query)
		})
	}
}

type tee struct {
	http.ResponseWriter
	copied io.Writer
}

func (w tee) Write(p []byte) (int, error) { return io.MultiWriter(w.ResponseWriter, w.copied).Write(p) }

func TestEachEventIsFlushedBeforeTheNextExists(t *testing.T) {
	t.Parallel()
	events := []string{
		"event: message_start\ndata: {\"message\":{\"usage\":{\"input_tokens\":9}}}\n\n",
		"event: ping\r\ndata: {\"type\": \"ping\"}\r\n\r\n",
		": a comment\n\n",
		"event: unknown\ndata: \xff\\ud800 <&>",
		" and its second half\n\n",
		"event: error\ndata: {\"type\":\"error\"}\n\n",
	}
	for _, http2 := range []bool{false, true} {
		seen := make(chan struct{}, 1)
		lockstep := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(t, http2, req.ProtoMajor == 2)
			if req.Method != http.MethodPost {
				return
			}
			_, _ = io.Copy(io.Discard, req.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range events {
				_, _ = io.WriteString(w, event)
				_ = http.NewResponseController(w).Flush()
				select {
				case <-seen:
				case <-req.Context().Done():
				}
			}
		})
		r := setUp(t, options{mode: rewrite.ModeRolling, http2: http2, api: func(http.Handler) http.Handler { return lockstep }})
		reply, err := r.open(r.deadline(), http.MethodPost, messagesURL, strings.NewReader(streamed), nil)
		require.NoError(t, err)
		for _, event := range events {
			got := make([]byte, len(event))
			_, err := io.ReadFull(reply.Body, got)
			require.NoError(t, err)
			assert.Equal(t, event, string(got))
			seen <- struct{}{}
		}
		rest, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		assert.Empty(t, rest)
		require.NoError(t, reply.Body.Close())
	}
}

func TestAClientThatLeavesCancelsTheCall(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]simulator.Fault{"before the reply": simulator.Stall(nil), "during it": simulator.StallAfter(2, nil)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			overBothProtocols(t, options{mode: rewrite.ModeRolling}, func(t *testing.T, r *rig) {
				r.sim.Inject(simulator.Messages, fault)
				ctx, leave := context.WithCancel(t.Context())
				defer leave()
				failed := make(chan error, 1)
				go func() {
					reply, err := r.open(ctx, http.MethodPost, messagesURL, strings.NewReader(streamed), nil)
					if err == nil {
						defer reply.Body.Close()
						_, err = io.ReadAll(reply.Body)
					}
					failed <- err
				}()
				r.wait(func(c simulator.Call) bool { return c.Stalled })
				leave()
				r.wait(func(c simulator.Call) bool { return c.ClientLeft })
				require.ErrorIs(t, <-failed, context.Canceled)
			})
		})
	}
}

func TestACutReplyIsCutForTheClient(t *testing.T) {
	t.Parallel()
	overBothProtocols(t, options{mode: rewrite.ModeRolling}, func(t *testing.T, r *rig) {
		for _, body := range []string{streamed, plain} {
			r.sim.Inject(simulator.Messages, simulator.CutAfter(1))
			reply, err := r.open(r.deadline(), http.MethodPost, messagesURL, strings.NewReader(body), nil)
			require.NoError(t, err)
			part, err := io.ReadAll(reply.Body)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
			assert.Contains(t, string(part), "msg_sim")
			require.NoError(t, reply.Body.Close())
		}
	})
}

func TestNoReplyIsA502(t *testing.T) {
	t.Parallel()
	overBothProtocols(t, options{mode: rewrite.ModeRolling}, func(t *testing.T, r *rig) {
		r.sim.Inject(simulator.Messages, simulator.Reset(), simulator.CutAfter(0))
		for range 2 {
			assertRefused(t, r.post(messagesURL, streamed, nil), http.StatusBadGateway, "true", "could not reach")
		}
		assert.Len(t, r.sim.Calls(simulator.Messages), 2, "a call that may have been billed is not repeated")
	})
}

func TestAnUnreachableAPIIsA502(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	// A closed server's port may go to another test. The near end of a connection is taken, and refuses others.
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.api.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	r.api.URL = "http://" + conn.LocalAddr().String()
	r.restart()
	for _, path := range []string{messagesURL, countURL, "/v1/files"} {
		assertRefused(t, r.post(path, plain, nil), http.StatusBadGateway, "true", "could not reach")
	}
}

func TestTheAPIsErrorsPassUnchanged(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	const envelope = `{"type": "error", "error": {"type":"new_error","message":"no","details":{"error_code":"x"}}}`
	for _, body := range []string{envelope, "<html>" + strings.Repeat("long ", 40_000), ""} {
		for _, status := range []int{400, 403, 404, 413, 429, 500, 529} {
			r.sim.Inject(simulator.Messages, simulator.Respond(status, body).WithHeader("Retry-After", "7").WithHeader("X-Should-Retry", "true"))
			reply := r.post(messagesURL, streamed, nil)
			assert.Equal(t, status, reply.Status)
			assert.Equal(t, body, string(reply.Body))
			assert.Equal(t, "7", reply.Header.Get("Retry-After"))
			assert.Equal(t, "true", reply.Header.Get("X-Should-Retry"))
			assert.Empty(t, noteOf(t, reply.Header).Retried)
		}
	}
}
