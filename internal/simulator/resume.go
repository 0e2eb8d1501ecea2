package simulator

import (
	"bytes"
	"slices"
)

// span is a range of a body's bytes.
type span struct{ start, end int }

// scanned is a body that was parsed without error.
type scanned struct {
	body     []byte
	spans    []span
	messages []Message
}

// request fills req from body, which it keeps. It does not scan again the
// messages with which the last body began too, as that would be most of the
// time that a long conversation takes.
func (p *parser) request(body []byte, req *Request) *rejection {
	spans := p.resume(body, req)
	if spans == nil {
		var rej *rejection
		if spans, rej = p.scan(body, req); rej != nil {
			return rej
		}
	}
	p.last.Store(&scanned{body, spans, req.Messages})
	return nil
}

// resume scans body without the messages that it shares with the last one, bar
// the final one of them, which keeps the commas right. It returns nil if none is
// shared, and for a faulty body, whose error must count from the true start.
func (p *parser) resume(body []byte, req *Request) []span {
	last := p.last.Load()
	if last == nil {
		return nil
	}
	skipped, same := -1, 0
	for _, s := range last.spans {
		if s.end > len(body) || !bytes.Equal(body[same:s.end], last.body[same:s.end]) {
			break
		}
		skipped, same = skipped+1, s.end
	}
	if skipped < 1 {
		return nil
	}
	from, to := last.spans[0].start, last.spans[skipped].start
	spans, rej := p.scan(slices.Concat(body[:from], body[to:]), req)
	if rej != nil {
		return nil
	}
	for i, s := range spans {
		spans[i] = span{s.start + to - from, s.end + to - from}
	}
	req.Messages = slices.Concat(last.messages[:skipped], req.Messages)
	return slices.Concat(last.spans[:skipped], spans)
}
