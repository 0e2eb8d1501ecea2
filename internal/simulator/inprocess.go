package simulator

import (
	"bytes"
	"cmp"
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
	body := &pipe{pieces: make(chan []byte, pipePieces), gone: ctx.Done(), cause: ctx.Err, leave: leave}
	w := newPipeWriter(body)
	failed := make(chan error, 1)
	go func() {
		call, err := s.serve(w, r.WithContext(ctx))
		if r.Body != nil {
			_ = r.Body.Close()
		}
		body.end = cmp.Or(err, io.EOF)
		close(body.pieces)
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
			Header: w.header, Body: body, ContentLength: -1, Request: r,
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

// pipePieces is how many writes a handler may be ahead of its client.
const pipePieces = 256

// pipe carries a response body. Unlike io.Pipe it buffers, as a socket does, so a
// handler reaches a stall whether or not the client has read all before it.
type pipe struct {
	pieces chan []byte
	end    error // set before pieces is closed
	unread []byte

	gone  <-chan struct{}
	cause func() error
	leave func()
}

func (p *pipe) Write(piece []byte) (int, error) {
	if err := p.cause(); err != nil {
		return 0, err
	}
	select {
	case p.pieces <- bytes.Clone(piece):
		return len(piece), nil
	case <-p.gone:
		return 0, p.cause()
	}
}

func (p *pipe) Read(buffer []byte) (int, error) {
	for len(p.unread) == 0 {
		var open bool
		select {
		case p.unread, open = <-p.pieces:
			if !open {
				return 0, p.end
			}
		case <-p.gone:
			return 0, p.cause()
		}
	}
	n := copy(buffer, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipe) Close() error {
	p.leave()
	return nil
}
