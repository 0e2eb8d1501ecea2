package forward

import (
	"context"
	"math/bits"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
)

// Buffers come in powers of two between these sizes. Larger ones are rare, and left to the collector.
const (
	minBufferBits = 15
	maxBufferBits = 24
)

// buffers recycles byte slices by size. The zero value works.
type buffers [maxBufferBits - minBufferBits + 1]sync.Pool

// buffer is a byte slice that may be lent to a transport.
type buffer struct {
	bytes []byte
	home  *buffers
	// lent says that a transport was given the bytes. It may go on reading them after it has returned
	// a reply, so they are recycled only if each write that began has been seen to end.
	lent           bool
	began, written atomic.Int32
}

// get returns an empty buffer with room for size bytes.
func (p *buffers) get(size int) *buffer {
	class := bits.Len(uint(max(size, 1<<minBufferBits)-1)) - minBufferBits
	if class >= len(p) {
		return &buffer{bytes: make([]byte, 0, size), home: p}
	}
	if b, ok := p[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{bytes: make([]byte, 0, 1<<(class+minBufferBits)), home: p}
}

// lend returns a context that watches a transport's use of the buffer.
func (b *buffer) lend(ctx context.Context) context.Context {
	b.lent = true
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { b.began.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { b.written.Add(1) },
	})
}

// release gives the buffer up.
func (b *buffer) release() {
	if began := b.began.Load(); b.lent && (began == 0 || began != b.written.Load()) {
		return
	}
	if class := bits.Len(uint(cap(b.bytes))) - 1 - minBufferBits; class < len(b.home) {
		b.bytes, b.lent = b.bytes[:0], false
		b.began.Store(0)
		b.written.Store(0)
		b.home[class].Put(b)
	}
}
