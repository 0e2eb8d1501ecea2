package forward_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func compress(t *testing.T, encoding, body string) string {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch strings.ToLower(encoding) {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	default:
		w, err = zstd.NewWriter(&out)
		require.NoError(t, err)
	}
	_, err = io.WriteString(w, body)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

// padded returns a valid request of exactly size bytes.
func padded(size int, fill string) string {
	return strings.Replace(plain, "Hello", "Hello"+strings.Repeat(fill, size-len(plain)), 1)
}

func TestWhatCannotBeReadPassesUntouched(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	a := r.agent(2)
	a.Prompt("Go on.")
	history := string(a.Body())
	for name, c := range map[string]struct{ body, encoding string }{
		"empty": {}, "no JSON": {body: "hello"}, "an array": {body: "[1]"}, "no messages": {body: `{"model":"m","messages":7}`},
		"cut short":           {body: history[:len(history)/2]},
		"a continued thread":  {body: `{"thread":{"type":"continue","previous_message_id":"msg_1"},` + history[1:]},
		"an unknown encoding": {"\x1b\x00", "br"},
		"no gzip":             {"hello", "gzip"},
		"gzip cut short":      {compress(t, "gzip", history)[:200], "gzip"},
	} {
		header := http.Header{"X-Claude-Code-Session-Id": {a.SessionID}, "Content-Encoding": {c.encoding}}
		reply := r.post(messagesURL, c.body, header)
		call := r.sim.Last()
		assert.Equal(t, c.body, string(call.Body), name)
		assert.Equal(t, c.encoding, call.Header.Get("Content-Encoding"), name)
		assert.Equal(t, call.Status, reply.Status, name)
		assert.Equal(t, engine.ActionPass, noteOf(t, reply.Header).Action, name)
	}
}

func TestCompressedBodies(t *testing.T) {
	t.Parallel()
	for _, encoding := range []string{"gzip", "GZip", "zstd", "deflate"} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			r := setUp(t, options{mode: rewrite.ModeRolling})
			wire := compress(t, encoding, plain)
			r.post(messagesURL, wire, http.Header{"Content-Encoding": {encoding}})
			assert.Equal(t, wire, string(r.sim.Last().Body), "an unedited body goes as it came")
			assert.Equal(t, encoding, r.sim.Last().Header.Get("Content-Encoding"))

			a := r.agent(2)
			a.Prompt("Go on.")
			_, err := a.Post(r.deadline(), simulator.Messages, a.Body())
			require.NoError(t, err)
			folded := r.sim.Last()
			header := folded.Header.Clone()
			header.Set("Content-Encoding", encoding)
			reply := r.post(messagesURL, compress(t, encoding, string(a.Body())), header)
			require.Equal(t, http.StatusOK, reply.Status)
			assert.Equal(t, engine.ActionCompact, noteOf(t, reply.Header).Action)
			assert.Equal(t, string(folded.Body), string(r.sim.Last().Body))
		})
	}
}

func TestSizeLimit(t *testing.T) {
	t.Parallel()
	const limit = 100_000
	r := setUp(t, options{mode: rewrite.ModeRolling, config: forward.Config{MaxBodyBytes: limit}})
	for name, send := range map[string]func(string) (io.Reader, http.Header){
		"of known length": func(body string) (io.Reader, http.Header) { return strings.NewReader(body), nil },
		"chunked":         func(body string) (io.Reader, http.Header) { return io.MultiReader(strings.NewReader(body)), nil },
		"compressed": func(body string) (io.Reader, http.Header) {
			return strings.NewReader(compress(t, "gzip", body)), http.Header{"Content-Encoding": {"gzip"}}
		},
	} {
		body, header := send(padded(limit, "x"))
		assert.Equal(t, http.StatusOK, r.do(http.MethodPost, messagesURL, body, header).Status, name)
		body, header = send(padded(limit+1, "x"))
		assertRefused(t, r.do(http.MethodPost, messagesURL, body, header), http.StatusRequestEntityTooLarge, "false", "100000 bytes")
	}
	assert.Len(t, r.sim.Calls(simulator.Messages), 3)
}

func TestEndlessNestingIsRefused(t *testing.T) {
	t.Parallel()
	r := setUp(t, options{mode: rewrite.ModeRolling})
	body := `{"extra":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "," + plain[1:]
	assertRefused(t, r.post(messagesURL, body, nil), http.StatusBadRequest, "false", "Pleat refused")
	assert.Empty(t, r.sim.Calls())
}

// A transport may still be sending a body after its reply has come. A buffer recycled by then would
// put one user's bytes into another's request.
func TestAnEarlyReplyMixesNoBodies(t *testing.T) {
	t.Parallel()
	const size, clients, rounds = 6 << 20, 3, 3 // a body outgrows socket buffers and flow-control windows
	early := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodPost {
			return
		}
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		_, _ = io.WriteString(w, "early, ")
		_ = control.Flush()
		body, err := io.ReadAll(req.Body)
		_, _ = fmt.Fprint(w, "intact: ", err == nil && string(body) == padded(size, req.Header.Get("X-Fill")))
	})
	o := options{mode: rewrite.ModeRolling, api: func(http.Handler) http.Handler { return early }}
	overBothProtocols(t, o, func(t *testing.T, r *rig) {
		reply := r.post("/v1/files", padded(size, "z"), http.Header{"X-Fill": {"z"}})
		assert.Equal(t, "early, intact: true", string(reply.Body), "a body that is not held")
		var group sync.WaitGroup
		for client := range clients {
			group.Go(func() {
				for round := range rounds {
					fill := string(rune('a' + client*rounds + round))
					reply := r.post(messagesURL, padded(size, fill), http.Header{"X-Fill": {fill}})
					assert.Equal(t, "early, intact: true", string(reply.Body))
				}
			})
		}
		group.Wait()
	})
}

func TestAnUploadOutlastsTheStartOfItsReply(t *testing.T) {
	t.Parallel()
	echo := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		_, _ = io.WriteString(w, "got: ")
		_ = control.Flush()
		_, _ = io.Copy(w, req.Body)
	})
	overBothProtocols(t, options{mode: rewrite.ModeRolling, api: func(http.Handler) http.Handler { return echo }}, func(t *testing.T, r *rig) {
		body, upload := io.Pipe()
		ctx := r.deadline()
		context.AfterFunc(ctx, func() { _ = upload.Close() })
		reply, err := r.open(ctx, http.MethodPost, "/v1/files", io.MultiReader(strings.NewReader("start, "), body), nil)
		require.NoError(t, err)
		defer reply.Body.Close()
		_, err = io.WriteString(upload, "end")
		require.NoError(t, errors.Join(err, upload.Close()))
		got, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		assert.Equal(t, "got: start, end", string(got))
	})
}

func TestConcurrentThreadsKeepTheirOwnBytes(t *testing.T) {
	t.Parallel()
	overBothProtocols(t, options{mode: rewrite.ModeRolling}, func(t *testing.T, r *rig) {
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { r.agent(3) })
		}
		group.Wait()
		assert.Empty(t, r.sim.Rejections())
	})
}
