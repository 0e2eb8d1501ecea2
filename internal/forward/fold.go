package forward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

const (
	// maxPeek bounds how much of a reply is read before it is relayed.
	maxPeek = 64 << 10
	// secondWait multiplies CountStall for the second try, since the first may have been slow rather than stalled.
	secondWait = 6
)

var errStalled = errors.New("count_tokens stalled")

// fold serves a request that carries a history.
func (x *exchange) fold() {
	ctx := x.r.Context()
	request := engine.Request{
		Owner: x.caller.Owner, Origin: messages.OriginOf(x.r.Header), Settings: x.caller.Settings,
		ThreadSettings: x.caller.ThreadSettings, Now: x.now(), Side: x.r.URL.Path == countPath, Reranking: x.caller.Reranking,
		Window: x.window,
	}
	if request.Reranking.Reranker != nil || request.Settings.Librarian || request.ThreadSettings != nil {
		request.Ask = x.ask
	}
	if x.caller.AllowModel != nil {
		request.Admit = x.admit
	}
	if x.hasChoice() {
		request.ChooseKey = x.chooseKey
	}
	call := x.Engine.Begin(ctx, request)
	x.call, x.note = call, &call.Note
	reply := x.negotiate(ctx, call)
	if reply == nil {
		return
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		defer x.record(reply, nil)
		x.relay(reply, nil)
		return
	}
	meter, counted, replied := upstream.NewMeter(reply.Header), false, false
	defer x.record(reply, meter)
	if meter.KeepText = call.WantsReply(); call.Watches() {
		meter.OnCall = func(tool, id string) { call.Called(ctx, tool, id) }
	}
	call.Accepted(ctx)
	x.keyServed(ctx)
	x.relay(reply, func(p []byte, last bool) {
		if meter.Feed(p, last); !counted && meter.Prompt > 0 {
			counted = true
			call.Counted(ctx, meter.Prompt)
		}
		if !replied && meter.Final {
			replied = true
			call.Replied(meter.Text())
		}
	})
}

// refusal is an error for the client to see, with a 403.
type refusal struct{ error }

var errUnreadModel = errors.New("your models are restricted, and Pleat cannot tell which model this request asks for; " +
	"it must be a valid Messages request that names each field once")

func (x *exchange) admit(model string) error {
	if model == "" {
		return refusal{errUnreadModel}
	}
	if err := x.caller.AllowModel(model); err != nil {
		return refusal{err}
	}
	return nil
}

func (x *exchange) now() time.Time {
	if x.ReplayClock {
		if date, err := http.ParseTime(x.r.Header.Get("Date")); err == nil {
			return date
		}
	}
	return time.Now()
}

// negotiate sends the request until there is a reply for the client, or answers it and returns nil.
// The request's body is held only for this long, not while the reply streams.
func (x *exchange) negotiate(ctx context.Context, call *engine.Call) *http.Response {
	body, err := x.readBody()
	if err != nil {
		x.refuseBody(err)
		return nil
	}
	defer call.Release(body.release)
	if err := call.Prepare(ctx, body.plain.bytes); err != nil {
		x.refusePrepare(err)
		return nil
	}
	for {
		x.sent = time.Now()
		reply, err := x.send(ctx, call, body)
		if err != nil {
			x.record(nil, nil)
			if !errors.Is(err, errStalled) || slices.Contains(x.note.Retried, engine.RetryStalled) {
				x.unreachable(err)
				return nil
			}
			x.note.Retried = append(x.note.Retried, engine.RetryStalled)
			continue
		}
		if reply.StatusCode == http.StatusOK {
			return reply
		}
		failed := x.describe(reply, nil) // before a retry changes the note and the key
		if !x.mend(ctx, reply) {
			return reply
		}
		x.report(failed)
		_ = reply.Body.Close() // nothing more is wanted of it
	}
}

func (x *exchange) refusePrepare(err error) {
	ctx := x.r.Context()
	switch {
	case errors.As(err, new(refusal)):
		x.fail(http.StatusForbidden, err.Error())
	case errors.Is(err, messages.ErrTooDeep):
		x.fail(http.StatusBadRequest, "Pleat refused the request: "+err.Error()+".")
	case ctx.Err() != nil:
		x.w.WriteHeader(statusClientLeft)
	default:
		x.Logger.ErrorContext(ctx, "request not prepared", "thread", x.note.Thread, "error", err)
		x.fail(http.StatusServiceUnavailable, "Pleat cannot reach its database just now. Try again shortly.")
	}
}

// mend reads an error and reports whether there is another body or key to try. It leaves the reply's body whole.
func (x *exchange) mend(ctx context.Context, reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return x.failOver(reply.StatusCode, reply.Header)
	}
	head, _ := peek(reply) // a failure shows again when the rest is read
	why := upstream.ReadRefusal(head)
	tokens, limit, tooLong := why.TooLong()
	switch {
	case tooLong:
		return x.call.TooLong(ctx, tokens, limit)
	case why.BadSignature():
		return x.call.BadSignature(ctx)
	case why.OutOfCredit():
		return x.failOver(http.StatusPaymentRequired, reply.Header)
	}
	return x.call.Refused()
}

// peek returns the start of a reply's body, and leaves the body whole.
func peek(reply *http.Response) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(reply.Body, maxPeek))
	reply.Body = readCloser{io.MultiReader(bytes.NewReader(head), reply.Body), reply.Body.Close}
	return head, err
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// send makes one upstream call with the call's current body.
func (x *exchange) send(ctx context.Context, call *engine.Call, body *requestBody) (*http.Response, error) {
	request, out := x.request(), body.wire
	if call.Rewrites() {
		out = x.buffers.get(min(len(body.plain.bytes), bytesPerToken*call.Note.Estimate) + slack)
		defer out.release()
		out.bytes = call.AppendBody(out.bytes)
		delete(request.Header, "Content-Encoding")
	}
	request.Body, ctx = out.bytes, out.lend(ctx)
	if x.r.URL.Path != countPath {
		return x.Client.Do(ctx, request)
	}
	return x.count(ctx, request)
}

// count calls count_tokens, and returns errStalled unless the reply, body included, comes in time.
func (x *exchange) count(ctx context.Context, request upstream.Request) (*http.Response, error) {
	wait := x.CountStall
	if slices.Contains(x.note.Retried, engine.RetryStalled) {
		wait *= secondWait
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stall := time.AfterFunc(wait, func() { cancel(errStalled) })
	defer stall.Stop()
	reply, err := x.Client.Do(ctx, request)
	if err == nil {
		if _, err = peek(reply); err != nil {
			_ = reply.Body.Close() // it has failed already
		}
	}
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	inner := reply.Body
	reply.Body = readCloser{inner, func() error { defer cancel(nil); return inner.Close() }}
	return reply, nil
}

// A first guess at a rewritten body's size.
const (
	bytesPerToken = 4
	slack         = 16 << 10
)
