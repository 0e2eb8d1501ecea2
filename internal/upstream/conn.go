package upstream

import (
	"context"
	"io"
	"net"
	"time"
)

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return wholeWrites{conn}, nil
}

// wholeWrites is a connection that sends a body that is in memory with one write. net/http hands
// each body over behind an io.LimitedReader, which would be copied 32 kB at a time.
type wholeWrites struct{ net.Conn }

func (c wholeWrites) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(io.WriterTo); ok {
			return body.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
