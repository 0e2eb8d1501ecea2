package forward

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

var errTooLarge = errors.New("the body is too large")

// maxZstdWindow is the largest window that HTTP allows (RFC 9659).
const maxZstdWindow = 8 << 20

const (
	// stallTimeout is how long an upload, or a client that reads a reply, may make no progress.
	stallTimeout = 30 * time.Second
	// slowestUpload is the least mean rate of an upload, in bytes a second, once that long has passed.
	slowestUpload = 16_000
	// trustedLength is how much memory a Content-Length gets before the bytes have come.
	trustedLength = 16 << 20
)

// requestBody is a body as it came and as it reads. The two are one unless it was compressed.
type requestBody struct {
	wire, plain *buffer
	claim       claim
}

func (b *requestBody) release() {
	if b.plain != b.wire {
		b.plain.release()
	}
	if b.wire != nil {
		b.wire.release()
	}
	b.claim.release()
}

// readBody reads the request's body. One that cannot be decompressed is left as it is, and so passes untouched.
func (x *exchange) readBody() (_ *requestBody, err error) {
	if x.r.ContentLength > x.MaxBodyBytes {
		return nil, errTooLarge
	}
	body := &requestBody{claim: x.budget.claim(x.caller.Owner)}
	defer func() {
		if err != nil {
			body.release()
		}
	}()
	var upload io.Reader = x.r.Body
	if x.w != nil {
		control := http.NewResponseController(x.w)
		upload = &steady{body: x.r.Body, control: control, stall: x.Stall}
		defer func() {
			if err == nil { // after a failure the server reads on, and must not wait either
				_ = control.SetReadDeadline(time.Time{})
			}
		}()
	}
	if body.wire, err = x.readAll(upload, int(min(x.r.ContentLength, trustedLength)), &body.claim); err != nil {
		return nil, err
	}
	body.plain = body.wire
	decoder, err := decompress(x.r.Header.Get("Content-Encoding"), body.wire.bytes)
	if decoder == nil || err != nil {
		return body, nil //nolint:nilerr // the API is the judge of it
	}
	defer decoder.Close()
	switch plain, err := x.readAll(decoder, len(body.wire.bytes), &body.claim); {
	case errors.Is(err, errTooLarge), errors.Is(err, errNoRoom):
		return nil, err
	case err == nil:
		body.plain = plain
	}
	return body, nil
}

// steady is an upload that fails when it stalls or trickles.
type steady struct {
	body    io.Reader
	control *http.ResponseController
	stall   time.Duration
	// due is when the bytes so far stop excusing the upload.
	due time.Time
}

func (s *steady) Read(p []byte) (int, error) {
	deadline := time.Now().Add(s.stall)
	if s.due.IsZero() { // the wait for memory is not the client's fault
		s.due = deadline
	} else if s.due.Before(deadline) {
		deadline = s.due
	}
	_ = s.control.SetReadDeadline(deadline) // a server without deadlines has its own limits
	n, err := s.body.Read(p)
	s.due = s.due.Add(time.Duration(n) * (time.Second / slowestUpload))
	return n, err
}

// decompress returns nil for an encoding that it does not know.
func decompress(encoding string, wire []byte) (io.ReadCloser, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "gzip", "x-gzip":
		return gzip.NewReader(bytes.NewReader(wire))
	case "deflate":
		return zlib.NewReader(bytes.NewReader(wire))
	case "zstd":
		decoder, err := zstd.NewReader(bytes.NewReader(wire), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, nil //nolint:nilnil // see above
}

// readAll reads up to the size limit into a buffer that starts with room for expected bytes.
func (x *exchange) readAll(r io.Reader, expected int, claim *claim) (*buffer, error) {
	b := &buffer{}
	for room := expected + 1; ; { // the spare byte lets the last read see the end
		var err error
		if len(b.bytes) == cap(b.bytes) {
			b, err = x.enlarge(b, room, claim)
			room = int(min(2*int64(cap(b.bytes)), x.MaxBodyBytes+1))
		}
		if err == nil {
			var n int
			n, err = r.Read(b.bytes[len(b.bytes):cap(b.bytes)])
			if b.bytes = b.bytes[:len(b.bytes)+n]; int64(len(b.bytes)) > x.MaxBodyBytes {
				err = errTooLarge
			}
		}
		if errors.Is(err, io.EOF) {
			return b, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (x *exchange) enlarge(b *buffer, room int, claim *claim) (*buffer, error) {
	if err := claim.grow(x.r.Context(), int64(max(room, classSize(0))-cap(b.bytes))); err != nil {
		return b, err
	}
	larger := x.buffers.get(room)
	if larger.bytes = append(larger.bytes, b.bytes...); b.home != nil {
		b.release()
	}
	return larger, nil
}

func (x *exchange) refuseBody(err error) {
	switch {
	case errors.Is(err, errTooLarge):
		x.fail(http.StatusRequestEntityTooLarge, fmt.Sprintf("The request is larger than the %d bytes that Pleat accepts.", x.MaxBodyBytes))
	case errors.Is(err, errNoRoom):
		x.w.Header().Set("Retry-After", "2")
		x.fail(http.StatusServiceUnavailable, "Pleat holds as many request bodies as its memory allows, yours or in all. Try again shortly.")
	default:
		x.w.Header().Set("Connection", "close")
		x.fail(http.StatusRequestTimeout, fmt.Sprintf("The request's body did not arrive whole, stalled for %s, or came slower than %d kB/s.", x.Stall, slowestUpload/1000))
	}
}
