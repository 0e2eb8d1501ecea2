package simulator

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"syscall"
)

// ServeHTTP serves the API.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, err := s.serve(w, r)
	if errors.Is(err, syscall.ECONNRESET) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			if tcp, ok := conn.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0) // closing then sends a reset
			}
			_ = conn.Close()
			return
		}
	}
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
}

// exchange is one call in progress.
type exchange struct {
	sim   *Simulator
	w     http.ResponseWriter
	r     *http.Request
	call  Call
	fault Fault
}

// serve handles a request. An error means that the connection must be dropped.
func (s *Simulator) serve(w http.ResponseWriter, r *http.Request) (Call, error) {
	x := &exchange{sim: s, w: w, r: r, call: Call{
		Endpoint: route(r.Method, r.URL.Path), Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery,
		Key: apiKey(r.Header), Header: r.Header.Clone(), Time: s.now(r.Header),
	}}
	var err error
	if r.Body != nil {
		x.call.Body, err = readAll(r.Body, r.ContentLength)
	}
	x.call.ClientLeft = err != nil
	s.record(&x.call)
	if err == nil {
		err = x.run()
	}
	x.call.Done = true
	s.record(&x.call)
	return x.call, err
}

func (x *exchange) requestID() string { return fmt.Sprintf("req_sim_%08d", x.call.Seq) }

func (x *exchange) run() error {
	if rej := x.sim.admit(&x.call); rej != nil {
		return x.reject(rej)
	}
	x.fault = x.sim.nextFault(x.call.Endpoint)
	switch x.fault.kind {
	case faultStatus:
		return x.sendJSON(x.fault.status, x.faultEnvelope())
	case faultBody:
		return x.sendJSON(x.fault.status, x.fault.body)
	case faultReset:
		return syscall.ECONNRESET
	case faultStall:
		if err := x.stall(); err != nil {
			return err
		}
	default:
	}
	return x.answer()
}

func (x *exchange) answer() error {
	var body []byte
	var rej *rejection
	switch x.call.Endpoint {
	case Models:
		body, rej = x.sim.describeModels(x.r.URL)
	case CountTokens:
		body, rej = x.sim.countTokens(&x.call)
	case Messages:
		var message *wireMessage
		if message, rej = x.sim.createMessage(&x.call); rej == nil && x.call.Request.Stream {
			x.w.Header().Set("Cache-Control", "no-cache")
			return x.send(http.StatusOK, "text/event-stream; charset=utf-8", message.events())
		}
		body = encode(message)
	}
	switch {
	case rej != nil:
		return x.reject(rej)
	case x.fault.kind == faultEvent:
		return x.sendJSON(x.fault.status, x.faultEnvelope())
	}
	return x.sendJSON(http.StatusOK, body)
}

func (x *exchange) faultEnvelope() []byte {
	return (&rejection{status: x.fault.status, message: x.fault.message}).envelope(x.requestID())
}

func (x *exchange) reject(rej *rejection) error {
	x.call.Rejection, x.fault = rej.message, Fault{}
	x.w.Header().Set("X-Should-Retry", "false")
	return x.sendJSON(rej.status, rej.envelope(x.requestID()))
}

func (x *exchange) sendJSON(status int, body []byte) error {
	pieces := [][]byte{body}
	if x.fault.kind == faultCut || x.fault.kind == faultStallAfter {
		pieces = [][]byte{body[:len(body)/2], body[len(body)/2:]}
	} else {
		x.fault.kind = faultNone
	}
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	return x.send(status, "application/json", pieces)
}

// send writes and flushes each piece, and plays a fault that strikes between two.
func (x *exchange) send(status int, contentType string, pieces [][]byte) error {
	x.call.Status = status
	x.sim.record(&x.call)
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Request-Id", x.requestID())
	maps.Copy(x.w.Header(), x.fault.header.Clone())
	x.w.WriteHeader(status)
	for i, piece := range pieces {
		if i == min(x.fault.after, len(pieces)-1) {
			switch x.fault.kind {
			case faultCut:
				return errors.Join(io.ErrUnexpectedEOF, x.write(nil))
			case faultEvent:
				return x.write(sse("error", x.faultEnvelope()))
			case faultStallAfter:
				if err := errors.Join(x.write(nil), x.stall()); err != nil {
					return err
				}
			default:
			}
		}
		if err := x.write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (x *exchange) write(piece []byte) error {
	_, err := x.w.Write(piece)
	if flusher, ok := x.w.(http.Flusher); ok {
		flusher.Flush()
	}
	x.call.ClientLeft = err != nil
	return err
}

func (x *exchange) stall() error {
	x.call.Stalled = true
	x.sim.record(&x.call)
	select {
	case <-x.fault.release:
		return nil
	case <-x.r.Context().Done():
		x.call.ClientLeft = true
		return x.r.Context().Err()
	}
}
