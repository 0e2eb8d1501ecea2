package simulator

import "net/http"

// Fault is a failure for one call; see Simulator.Inject. The zero Fault is none.
//
// Faults that strike after some events count a reply that is not streamed as
// two events, its halves, and strike before the last event at the latest. The
// call is billed. The others strike before the request is looked at.
type Fault struct {
	kind    faultKind
	status  int
	message string
	body    []byte
	header  http.Header
	after   int
	release <-chan struct{}
}

type faultKind int

const (
	faultNone faultKind = iota
	faultStatus
	faultBody
	faultStall
	faultReset
	faultStallAfter
	faultCut
	faultEvent
)

// Status answers with an error in the API's envelope.
func Status(status int, message string) Fault {
	return Fault{kind: faultStatus, status: status, message: message}
}

// Respond answers with exactly this status and body.
func Respond(status int, body string) Fault {
	return Fault{kind: faultBody, status: status, body: []byte(body)}
}

// Garbage answers 200 with a body that is neither JSON nor events.
func Garbage() Fault { return Respond(http.StatusOK, "\x00\xff<html>{\"type\":") }

// Stall sends nothing until the client leaves or release is closed, and then
// carries on. A nil release waits for the client alone.
func Stall(release <-chan struct{}) Fault { return Fault{kind: faultStall, release: release} }

// StallAfter is Stall after the headers and some events.
func StallAfter(events int, release <-chan struct{}) Fault {
	return Fault{kind: faultStallAfter, after: events, release: release}
}

// CutAfter drops the connection after the headers and some events.
func CutAfter(events int) Fault { return Fault{kind: faultCut, after: events} }

// Reset resets the connection once the request is read.
func Reset() Fault { return Fault{kind: faultReset} }

// ErrorAfter ends a stream after some events with an error event, whose type is
// that of the status. A reply that is not streamed gets the status itself.
func ErrorAfter(events, status int, message string) Fault {
	return Fault{kind: faultEvent, after: events, status: status, message: message}
}

// WithHeader also sets a response header. On the zero Fault it does only that.
func (f Fault) WithHeader(name, value string) Fault {
	if f.header = f.header.Clone(); f.header == nil {
		f.header = http.Header{}
	}
	f.header.Add(name, value)
	return f
}
