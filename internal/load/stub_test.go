package load

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

const (
	bytesPerToken = 3
	// holdHeader makes the stub keep its reply open after the first event, until it is released.
	holdHeader = "X-Stub-Hold"
)

// stub is an API that looks only at a request's size. The simulator would cost more than what is measured.
type stub struct {
	url     string
	window  int64
	release chan struct{}
}

func startStub(tb testing.TB, window int64) *stub {
	s := &stub{window: window, release: make(chan struct{})}
	server := httptest.NewServer(s)
	tb.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	tokens := size / bytesPerToken
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"type":"model","id":%q,"max_input_tokens":%d,"max_tokens":128000}`, model, s.window)
	case r.URL.Path != messagesPath:
		fmt.Fprintf(w, `{"input_tokens":%d}`, tokens)
	case tokens > s.window && r.Header.Get("X-Api-Key") != "": // the bare proxy sends no key, and cannot fold
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: %d tokens > %d maximum"}}`, tokens, s.window)
	default:
		s.stream(w, r, tokens)
	}
}

func (s *stub) stream(w http.ResponseWriter, r *http.Request, tokens int64) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, members string) {
		fmt.Fprintf(w, "event: %[1]s\ndata: {\"type\":%[1]q%s}\n\n", name, members)
	}
	written := min(tokens, 1500)
	event("message_start", fmt.Sprintf(`,"message":{"id":"msg_stub","type":"message","role":"assistant","model":%q,"content":[],`+
		`"usage":{"input_tokens":3,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":1}}`, model, written, tokens-written))
	if r.Header.Get(holdHeader) != "" {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-s.release:
		case <-r.Context().Done():
			return
		}
	}
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Done."}`)
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":150}`)
	event("message_stop", "")
}
