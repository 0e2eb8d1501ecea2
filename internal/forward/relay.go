package forward

import (
	"errors"
	"net/http"
	"time"
)

// A model's reply comes in small events and holds its buffer for minutes; a file comes all at once.
const (
	streamChunk   = 4 << 10
	downloadChunk = 32 << 10
)

// relay copies a reply to the client, flushing each read at once.
func (x *exchange) relay(reply *http.Response) {
	if reply.StatusCode == http.StatusUnauthorized {
		x.refuseKey(reply)
		return
	}
	size := streamChunk
	if x.call == nil {
		size = downloadChunk
	}
	chunk, control := make([]byte, size), http.NewResponseController(x.w)
	for started, read := false, int64(0); ; {
		n, err := reply.Body.Read(chunk)
		read += int64(n)
		last := ends(reply, read, err)
		if !started && n == 0 && err != nil && !last {
			x.unreachable(err)
			return
		}
		if !started {
			started = true
			copyReplyHeader(x.w.Header(), reply.Header)
			x.writeNote(x.w.Header())
			x.w.WriteHeader(reply.StatusCode)
		}
		_ = control.SetWriteDeadline(time.Now().Add(x.Stall))   // a server without deadlines has its own limits
		if _, err := x.w.Write(chunk[:n]); err != nil || last { // returning flushes, and cancels the upstream call
			return
		}
		if flushed := control.Flush(); flushed != nil && !errors.Is(flushed, http.ErrNotSupported) {
			return
		}
		if err != nil {
			x.abort(err)
		}
	}
}

// abort cuts the client's connection as the upstream's was cut.
func (x *exchange) abort(err error) {
	if ctx := x.r.Context(); ctx.Err() == nil {
		x.Logger.WarnContext(ctx, "upstream cut its reply short", "thread", x.note.Thread, "error", err)
	}
	panic(http.ErrAbortHandler)
}

// refuseKey answers an upstream 401. Passed on, it would read as a fault of the client's token,
// which Claude Code would renew and retry for minutes.
func (x *exchange) refuseKey(reply *http.Response) {
	h := x.w.Header()
	h.Set("Pleat-Upstream-Status", "401")
	if id := reply.Header["Request-Id"]; id != nil {
		h["Request-Id"] = id
	}
	remedy := "your own API key. Replace it with PUT /admin/v1/users/{name}/key."
	if x.shared {
		remedy = "the team's API key. Ask an admin to replace it."
	}
	x.fail(http.StatusForbidden, "Your Pleat token is valid, but the upstream Anthropic API answered 401 to "+remedy)
}
