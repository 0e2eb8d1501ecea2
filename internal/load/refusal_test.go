package load

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

const (
	maxBody = 256 << 20
	// memoryCap leaves no room for a second copy of the largest body.
	memoryCap = 2 * maxBody
	tooLarge  = "larger than the 268435456 bytes"
)

// spaces is endless white space.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for filled := copy(p, " "); filled < len(p); {
		filled += copy(p[filled:], p[:filled])
	}
	return len(p), nil
}

// begin writes a request by hand, so that the reply can be read before the body is all sent.
func (g *gateway) begin(t *testing.T, token, headers string, body func(io.Writer)) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", messagesPath, token, headers)
		body(conn)
	}()
	return conn
}

func requireRefusal(t *testing.T, conn net.Conn, status int, says string) {
	t.Helper()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // a reply without a length may end in a reset
	require.Equal(t, status, reply.StatusCode, "%s", text)
	require.Contains(t, string(text), says)
}

func length(n int) string { return fmt.Sprint("Content-Length: ", n) }

func whole(body []byte) func(io.Writer) { return func(w io.Writer) { _, _ = w.Write(body) } }

// bomb returns four gigabytes of white space, compressed. Both formats allow parts to be joined.
func bomb(t *testing.T, compress func(io.Writer) io.WriteCloser) []byte {
	var part bytes.Buffer
	w := compress(&part)
	_, err := io.CopyN(w, spaces{}, 4<<20)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return bytes.Repeat(part.Bytes(), 1024)
}

// TestRefusals uses no clock. A refusal is quick if it comes although the body never ends.
func TestRefusals(t *testing.T) {
	t.Parallel()
	gzipped := bomb(t, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	zstandard := bomb(t, func(w io.Writer) io.WriteCloser {
		encoder, err := zstd.NewWriter(w)
		require.NoError(t, err)
		return encoder
	})
	deep := []byte(`{"model":"` + model + `","metadata":{"extra":` + strings.Repeat("[", 8*mb))
	for _, c := range []struct {
		name, headers string
		body          func(io.Writer)
		status        int
		says          string
		peak          float64
	}{
		{"declared length", length(maxBody + 1), whole(nil), 413, tooLarge, 100},
		{"endless chunks", "Transfer-Encoding: chunked", func(w io.Writer) {
			chunk := fmt.Appendf(nil, "%x\r\n%s\r\n", mb, bytes.Repeat([]byte(" "), mb))
			for range 2 * maxBody / mb { // the last chunk never comes
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}, 413, tooLarge, 400},
		{"gzip bomb", "Content-Encoding: gzip\r\n" + length(len(gzipped)), whole(gzipped), 413, tooLarge, 150},
		{"zstd bomb", "Content-Encoding: zstd\r\n" + length(len(zstandard)), whole(zstandard), 413, tooLarge, 150},
		{"nesting", length(len(deep)), whole(deep), 400, "more than 1000 levels deep", 100},
		{"header", "X-Padding: " + strings.Repeat("a", 80<<10), whole(nil), 431, "Request Header Fields Too Large", 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := startGateway(t, setup{memoryCap: memoryCap})
			token := g.members(1)[0]
			for range 2 { // the second must not add to what the first left behind
				requireRefusal(t, g.begin(t, token, c.headers, c.body), c.status, c.says)
			}
			_, err := ordinary(mb/10).thread(token, mb/10).send(t.Context(), g.process)
			require.NoError(t, err)
			g.requirePeakUnder(c.peak)
		})
	}
}

func TestSlowUploads(t *testing.T) {
	t.Parallel()
	g := startGateway(t, setup{memoryCap: memoryCap, flags: []string{"--stall-timeout", "5s"}})
	tokens := g.members(2)
	stalled := g.begin(t, tokens[0], length(maxBody), whole([]byte(`{"model":`)))
	trickling := g.begin(t, tokens[1], length(maxBody), func(w io.Writer) {
		for range time.Tick(time.Second) {
			if _, err := io.WriteString(w, " "); err != nil {
				return
			}
		}
	})
	_, err := ordinary(mb/10).thread(tokens[0], mb/10).send(t.Context(), g.process)
	require.NoError(t, err, "a slow upload holds up nothing else")
	for _, conn := range []net.Conn{stalled, trickling} {
		requireRefusal(t, conn, http.StatusRequestTimeout, "stalled for 5s, or came slower than 16 kB/s")
	}
	g.requirePeakUnder(100)
}
