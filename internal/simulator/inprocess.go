package simulator

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
)

// Do makes one call without a socket and returns its record, even with
// Config.NoRecord. The header may be nil; the key and a version are added to it.
func (s *Simulator) Do(ctx context.Context, endpoint Endpoint, key string, header http.Header, body []byte) Call {
	r := &http.Request{
		Method: http.MethodPost, URL: &url.URL{Path: string(endpoint)},
		Header: http.Header{"Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {key}},
		Body:   io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
	if endpoint == Models {
		r.Method = http.MethodGet
	}
	maps.Copy(r.Header, header)
	call, _ := s.serve(newPipeWriter(io.Discard), r.WithContext(ctx)) // the record says how it ended
	return call
}

// RoundTrip serves a request without a socket, whatever its host. Replies stream
// and faults show as they do over a connection.
func (s *Simulator) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, leave := context.WithCancel(r.Context())
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.CloseWithError(ctx.Err()) })
	w := newPipeWriter(writer)
	failed := make(chan error, 1)
	go func() {
		call, err := s.serve(w, r.WithContext(ctx))
		if r.Body != nil {
			_ = r.Body.Close()
		}
		_ = writer.CloseWithError(err)
		if call.Status == 0 {
			failed <- err
		}
	}()
	select {
	case err := <-failed:
		leave()
		return nil, err
	case status := <-w.status:
		return &http.Response{
			Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), StatusCode: status,
			Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
			Header: w.header, Body: responseBody{reader, leave}, ContentLength: -1, Request: r,
		}, nil
	}
}

// pipeWriter is a response writer whose status is announced on a channel.
type pipeWriter struct {
	io.Writer
	header http.Header
	status chan int
}

func newPipeWriter(body io.Writer) *pipeWriter {
	return &pipeWriter{body, http.Header{}, make(chan int, 1)}
}

func (w *pipeWriter) Header() http.Header    { return w.header }
func (w *pipeWriter) WriteHeader(status int) { w.status <- status }

// responseBody tells the handler when the client closes it.
type responseBody struct {
	io.Reader
	leave context.CancelFunc
}

func (b responseBody) Close() error {
	b.leave()
	return nil
}
