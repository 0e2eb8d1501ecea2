package forward

import (
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/pleat-gateway/pleat/internal/upstream"
)

// watched is the body of a reply. It learns from the bytes before its reader has them, and reports
// the call when it is closed.
type watched struct {
	x     *exchange
	reply *http.Response
	body  io.ReadCloser
	// meter is nil unless the reply is a success.
	meter            *upstream.Meter
	read             int64
	counted, replied bool
	// mu lets Close be called while Read waits, as an SDK may do.
	mu     sync.Mutex
	closed bool
}

func (x *exchange) watch(reply *http.Response) *watched {
	w := &watched{x: x, reply: reply, body: reply.Body}
	if reply.StatusCode != http.StatusOK {
		return w
	}
	ctx, call := x.r.Context(), x.call
	w.meter = upstream.NewMeter(reply.Header)
	if w.meter.KeepText = call.WantsReply(); call.Watches() {
		w.meter.OnCall = func(tool, id string) { call.Called(ctx, tool, id) }
	}
	call.Accepted(ctx)
	x.keyServed(ctx)
	call.Shed()
	return w
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.meter == nil || w.closed {
		return n, err
	}
	w.read += int64(n)
	if w.meter.Feed(p[:n], ends(w.reply, w.read, err)); !w.counted && w.meter.Prompt > 0 {
		w.counted = true
		w.x.call.Counted(w.x.r.Context(), w.meter.Prompt, w.meter.Usage)
	}
	if !w.replied && w.meter.Final {
		w.replied = true
		w.x.call.Replied(w.meter.Text())
	}
	return n, err
}

// ends reports whether a read was a reply's last. HTTP/2 reports the end in a read of its own, by
// when a client that knows the length has gone on.
func ends(reply *http.Response, read int64, err error) bool {
	return errors.Is(err, io.EOF) || read == reply.ContentLength
}

func (w *watched) Close() error {
	err := w.body.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.closed = true
		w.x.record(w.reply, w.meter)
	}
	return err
}
