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
	// trustedLength is how much memory a Content-Length gets before the bytes have come, and a
	// compressed body before it is known to be within the limit.
	trustedLength = 16 << 20
	// largestPart bounds the buffers that a body of unknown length is collected in.
	largestPart = 4 << 20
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
	if body.wire, err = x.readAll(upload, x.r.ContentLength, x.MaxBodyBytes, &body.claim); err != nil {
		return nil, err
	}
	body.plain = body.wire
	encoding := x.r.Header.Get("Content-Encoding")
	if encoding == "" {
		return body, nil
	}
	switch plain, err := x.inflate(encoding, body); {
	case errors.Is(err, errTooLarge), errors.Is(err, errNoRoom):
		return nil, err
	case err == nil:
		body.plain = plain
	}
	return body, nil
}

// inflate decompresses a body. One that turns out large is first measured, so that a bomb gets no memory.
func (x *exchange) inflate(encoding string, body *requestBody) (plain *buffer, err error) {
	pass := func(read func(io.Reader) error) error {
		decoder, err := decompress(encoding, body.wire.bytes)
		if err != nil {
			return err
		}
		defer decoder.Close()
		return read(decoder)
	}
	length, limit := int64(-1), min(trustedLength, x.MaxBodyBytes)
	keep := func(r io.Reader) (err error) {
		plain, err = x.readAll(r, length, limit, &body.claim)
		return err
	}
	if err := pass(keep); !errors.Is(err, errTooLarge) {
		return plain, err
	}
	if err := pass(func(r io.Reader) (err error) {
		if length, err = io.Copy(io.Discard, io.LimitReader(r, x.MaxBodyBytes+1)); length > x.MaxBodyBytes {
			return errTooLarge
		}
		return err
	}); err != nil {
		return nil, err
	}
	limit = length
	err = pass(keep)
	return plain, err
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
	return nil, errors.ErrUnsupported
}

// readAll reads at most limit bytes into one buffer. If their length is unknown (negative) it collects
// them in parts, since growing one buffer would take three times the limit to refuse a body.
func (x *exchange) readAll(r io.Reader, length, limit int64, claim *claim) (*buffer, error) {
	var parts []*buffer
	var size int64
	defer func() {
		for _, part := range parts {
			part.release()
		}
	}()
	join := func(room int64) {
		whole := x.buffers.get(int(room))
		for _, part := range parts {
			whole.bytes = append(whole.bytes, part.bytes...)
			part.release()
		}
		parts = append(parts[:0], whole)
	}
	for {
		if len(parts) == 0 || parts[len(parts)-1].full() {
			more := max(min(size, largestPart), int64(classSize(0)))
			if size == 0 {
				more = max(more, min(length, trustedLength)+1) // the spare byte lets the last read see the end
			} else if size <= length {
				more = length + 1 - size
			}
			if err := claim.grow(x.r.Context(), more); err != nil {
				return nil, err
			}
			if size == 0 {
				claim.pace(x.r.Context())
			}
			if size <= length {
				join(size + more)
			} else {
				parts = append(parts, x.buffers.get(int(more)))
			}
		}
		b := parts[len(parts)-1]
		n, err := r.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		b.bytes, size = b.bytes[:len(b.bytes)+n], size+int64(n)
		switch {
		case size > limit:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			if len(parts) > 1 {
				join(size)
			}
			b, parts = parts[0], nil
			return b, nil
		case err != nil:
			return nil, err
		}
	}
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
