package forward

import (
	"bytes"
	"context"
	"math/bits"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
)

// Buffers come in four sizes to each doubling, from 32 kB to under 32 MB. Larger ones are rare, and left to the collector.
const (
	minBufferBits = 15
	bufferClasses = 40
)

func classSize(class int) int { return (4 + class%4) << (class/4 + minBufferBits - 2) }

// classOf returns the largest class that size fills; size is at least the smallest.
func classOf(size int) int {
	top := bits.Len(uint(size)) - 1
	return (top-minBufferBits)*4 + size>>(top-2)&3
}

// buffers recycles byte slices by size. The zero value works.
type buffers [bufferClasses]sync.Pool

// buffer is a byte slice that may be lent to a transport.
type buffer struct {
	bytes []byte
	home  *buffers
	loans []*loan
}

// loan is one upstream call's use of a buffer. The transport may go on reading after it has returned
// a reply, so the bytes are recycled only if each write that began has been seen to end. The reply
// keeps the loan alive for as long as it streams, so a loan must not point back at the buffer.
type loan struct {
	reader         bytes.Reader
	began, written atomic.Int32
}

// get returns an empty buffer with room for size bytes.
func (p *buffers) get(size int) *buffer {
	class := 0
	if size > classSize(0) {
		class = classOf(size-1) + 1
	}
	if class >= len(p) {
		return &buffer{bytes: make([]byte, 0, size), home: p}
	}
	if b, ok := p[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{bytes: make([]byte, 0, classSize(class)), home: p}
}

func (b *buffer) full() bool { return len(b.bytes) == cap(b.bytes) }

// lend returns a reader of the buffer, and a context that watches a transport's use of it.
func (b *buffer) lend(ctx context.Context) (*bytes.Reader, context.Context) {
	l := &loan{}
	l.reader.Reset(b.bytes)
	b.loans = append(b.loans, l)
	return &l.reader, httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { l.began.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { l.written.Add(1) },
	})
}

// release gives the buffer up.
func (b *buffer) release() {
	for _, l := range b.loans {
		if began := l.began.Load(); began == 0 || began != l.written.Load() {
			return
		}
		l.reader.Reset(nil)
	}
	if class := classOf(cap(b.bytes)); class < len(b.home) {
		b.bytes, b.loans = b.bytes[:0], nil
		b.home[class].Put(b)
	}
}
