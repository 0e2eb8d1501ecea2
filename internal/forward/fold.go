package forward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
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
	reply, err := x.roundTrip()
	if err != nil {
		x.refuse(err)
		return
	}
	defer reply.Body.Close()
	x.relay(reply)
}

// roundTrip sends a request that carries a history. The reply's body must be closed.
func (x *exchange) roundTrip() (*http.Response, error) {
	ctx := x.r.Context()
	call := x.Engine.Begin(ctx, x.engineRequest())
	x.call, x.note = call, &call.Note
	reply, err := x.negotiate(ctx, call)
	if err != nil {
		return nil, err
	}
	reply.Body = x.watch(reply)
	return reply, nil
}

func (x *exchange) engineRequest() engine.Request {
	r := engine.Request{
		Owner: x.caller.Owner, Origin: messages.OriginOf(x.r.Header), Settings: x.caller.Settings,
		ThreadSettings: x.caller.ThreadSettings, Now: x.now(), Side: isCount(x.r), Reranking: x.caller.Reranking, Window: x.hooks.Window,
	}
	if r.Window == nil {
		r.Window = x.window
	}
	if x.hooks.ThreadID != nil {
		r.Origin.Thread = x.hooks.ThreadID(x.r)
	}
	if x.hooks.Sources != nil {
		r.Sources = x.hooks.Sources(x.r)
	}
	if r.Reranking.Reranker != nil || r.Settings.Librarian || r.ThreadSettings != nil {
		r.Ask = x.ask
	}
	if x.caller.AllowModel != nil {
		r.Admit = x.admit
	}
	if x.hasChoice() {
		r.ChooseKey = x.chooseKey
	}
	return r
}

// isCount goes by the path's end, since an SDK's base URL may have a path of its own.
func isCount(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, countPath) }

// refusal is an error for the client to see, with a 403.
type refusal struct{ error }

var errUnreadModel = errors.New("your models are restricted, and Pleat cannot tell which model this request asks for; " +
	"it must be a valid Messages request that names each field once")

func (x *exchange) admit(models []string) error {
	if len(models) == 0 || models[0] == "" {
		return refusal{errUnreadModel}
	}
	for _, model := range models {
		if err := x.caller.AllowModel(model); err != nil {
			return refusal{err}
		}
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

// negotiate sends the request until there is a reply for the client. The request's body is held
// only for this long, not while the reply streams.
func (x *exchange) negotiate(ctx context.Context, call *engine.Call) (*http.Response, error) {
	body, err := x.readBody()
	if err != nil {
		return nil, bodyError{err}
	}
	defer call.Release(body.release)
	if err := call.Prepare(ctx, body.plain.bytes); err != nil {
		return nil, err
	}
	body.claim.ready()
	for {
		x.sent = time.Now()
		reply, err := x.send(ctx, call, body)
		if errors.As(err, new(refusal)) {
			return nil, err
		} else if err != nil {
			x.record(nil, nil)
			if !errors.Is(err, errStalled) || slices.Contains(x.note.Retried, engine.RetryStalled) {
				return nil, err
			}
			x.note.Retried = append(x.note.Retried, engine.RetryStalled)
			continue
		}
		if reply.StatusCode == http.StatusOK {
			return reply, nil
		}
		failed := x.describe(reply, nil) // before a retry changes the note and the key
		if !x.mend(ctx, reply) {
			return reply, nil
		}
		x.report(failed)
		_ = reply.Body.Close() // nothing more is wanted of it
	}
}

// bodyError is a failure to read the client's body.
type bodyError struct{ error }

func (e bodyError) Unwrap() error { return e.error }

// refuse answers a request that brought no reply.
func (x *exchange) refuse(err error) {
	ctx := x.r.Context()
	switch {
	case errors.As(err, new(bodyError)):
		x.refuseBody(err)
	case errors.As(err, new(refusal)):
		x.fail(http.StatusForbidden, err.Error())
	case errors.Is(err, messages.ErrTooDeep):
		x.fail(http.StatusBadRequest, "Pleat refused the request: "+err.Error()+".")
	case errors.Is(err, engine.ErrUnavailable) && ctx.Err() == nil:
		x.Logger.ErrorContext(ctx, "request not prepared", "thread", x.note.Thread, "error", err)
		x.fail(http.StatusServiceUnavailable, "Pleat cannot reach its database just now. Try again shortly.")
	default:
		x.unreachable(err)
	}
}

// mend reads an error and reports whether there is another body or key to try. It leaves the reply's body whole.
func (x *exchange) mend(ctx context.Context, reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return x.failOver(reply.StatusCode, reply.Header)
	}
	head, _ := peek(reply) // a failure shows again when the rest is read
	why := upstream.ReadRefusal(head)
	if why.OutOfCredit() {
		return x.failOver(http.StatusPaymentRequired, reply.Header)
	}
	return x.call.Mend(ctx, why)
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
	if x.hooks.Rewrite == nil {
		request.Body, ctx = out.lend(ctx)
	} else {
		folded := body.plain.bytes
		if call.Rewrites() {
			folded = out.bytes
		}
		own, err := x.hooks.Rewrite(ctx, body.plain.bytes, folded, call.Note)
		if err != nil {
			return nil, refusal{err}
		}
		request.Body = bytes.NewReader(bytes.Clone(own)) // it may be a slice of either
		delete(request.Header, "Content-Encoding")
	}
	if !isCount(x.r) {
		return x.client.Do(ctx, request)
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
	reply, err := x.client.Do(ctx, request)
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
