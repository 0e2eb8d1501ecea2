package forward

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

var errTooLarge = errors.New("the body is too large")

// maxZstdWindow is the largest window that HTTP allows (RFC 9659).
const maxZstdWindow = 8 << 20

// requestBody is a body as it came and as it reads. The two are one unless it was compressed.
type requestBody struct{ wire, plain *buffer }

func (b *requestBody) release() {
	if b.plain != b.wire {
		b.plain.release()
	}
	b.wire.release()
}

// readBody reads the request's body. One that cannot be decompressed is left as it is, and so passes untouched.
func (x *exchange) readBody() (*requestBody, error) {
	if x.r.ContentLength > x.MaxBodyBytes {
		return nil, errTooLarge
	}
	wire, err := x.readAll(x.r.Body, int(x.r.ContentLength))
	if err != nil {
		return nil, err
	}
	body := &requestBody{wire, wire}
	decoder, err := decompress(x.r.Header.Get("Content-Encoding"), wire.bytes)
	if decoder == nil || err != nil {
		return body, nil //nolint:nilerr // the API is the judge of it
	}
	defer decoder.Close()
	switch plain, err := x.readAll(decoder, len(wire.bytes)); {
	case errors.Is(err, errTooLarge):
		wire.release()
		return nil, err
	case err == nil:
		body.plain = plain
	}
	return body, nil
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
func (x *exchange) readAll(r io.Reader, expected int) (*buffer, error) {
	b := x.buffers.get(expected + 1) // the spare byte lets the last read see the end
	for {
		if len(b.bytes) == cap(b.bytes) {
			larger := x.buffers.get(int(min(2*int64(cap(b.bytes)), x.MaxBodyBytes+1)))
			larger.bytes = append(larger.bytes, b.bytes...)
			b.release()
			b = larger
		}
		n, err := r.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		if b.bytes = b.bytes[:len(b.bytes)+n]; int64(len(b.bytes)) > x.MaxBodyBytes {
			err = errTooLarge
		}
		if errors.Is(err, io.EOF) {
			return b, nil
		} else if err != nil {
			b.release()
			return nil, err
		}
	}
}

func (x *exchange) refuseBody(err error) {
	if errors.Is(err, errTooLarge) {
		x.fail(http.StatusRequestEntityTooLarge, fmt.Sprintf("The request is larger than the %d bytes that Pleat accepts.", x.MaxBodyBytes))
		return
	}
	x.fail(http.StatusRequestTimeout, "The request's body did not arrive whole.")
}
