package pleat

import (
	"context"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// Sources are what a host knows of a thread besides its request.
type Sources = engine.Sources

// Request is one Messages request, for a host that sends it upstream itself. Only Body is required.
type Request struct {
	Owner Owner
	// Thread names the conversation. If it is empty, the opening and the first reply do.
	Thread string
	// Body is the request's JSON, with the whole history. It must not change until Accepted has returned.
	Body []byte
	// Settings steer new edits. The zero value means DefaultSettings.
	Settings Settings
	// Window is the model's context window, as Engine.Window returns it. With zero, no cut is made for it.
	Window int
	// Side marks a call that is not the conversation's next step, such as count_tokens. It gets the
	// thread's edits and changes nothing.
	Side bool
	// Now is the time by which the cache's state is judged. Zero means the present.
	Now       time.Time
	Sources   Sources
	Reranking Reranking
}

// Rewrite is a request as it should go upstream. It is not safe for concurrent use.
type Rewrite struct {
	// Body is what to send. It is the Request's own slice if nothing had to change.
	Body []byte
	Note Note

	call     *engine.Call
	original []byte
	done     bool
}

// Rewrite folds one request of one thread. Any new edit is stored before it returns, and from then
// on the thread's requests must go through Pleat, or they lose their cache and thinking once. A body
// that Pleat cannot read comes back as it is.
func (e *Engine) Rewrite(ctx context.Context, r Request) (*Rewrite, error) {
	if r.Settings == (Settings{}) {
		r.Settings = DefaultSettings()
	}
	if err := r.Settings.Validate(); err != nil {
		return nil, err
	}
	if r.Now.IsZero() {
		r.Now = time.Now()
	}
	call := e.threads.Begin(ctx, engine.Request{
		Owner: r.Owner, Origin: messages.Origin{Thread: strings.TrimSpace(r.Thread)}, Settings: r.Settings, Now: r.Now, Side: r.Side,
		Sources: r.Sources, Reranking: r.Reranking, Window: func(context.Context, string) int { return r.Window },
	})
	if err := call.Prepare(ctx, r.Body); err != nil {
		return nil, err
	}
	rw := &Rewrite{call: call, original: r.Body}
	rw.update()
	return rw, nil
}

func (r *Rewrite) update() {
	if r.Body, r.Note = r.original, r.call.Note; r.call.Rewrites() {
		r.Body = r.call.AppendBody(nil)
	}
}

// Refused takes in the body of the API's 400. It learns from an overflow, and returns true if Body
// has changed and is worth sending again: smaller, without thinking that was refused, or without the newest edit.
func (r *Rewrite) Refused(ctx context.Context, errorBody []byte) bool {
	if r.done || !r.call.Mend(ctx, upstream.ReadRefusal(errorBody)) {
		return false
	}
	r.update()
	return true
}

// Accepted takes in that the API accepted Body, with the usage that it reported. That corrects the
// thread's estimates, and archives the request.
func (r *Rewrite) Accepted(ctx context.Context, usage Tokens) {
	if r.done {
		return
	}
	r.done = true
	r.call.Accepted(ctx)
	r.call.Counted(ctx, usage.Prompt(), usage)
	released := make(chan struct{})
	r.call.Release(func() { close(released) })
	<-released
	r.Note = r.call.Note
}

// Window returns a model's context window, or zero if it is unknown. It asks the Models API under
// the caller's key, and remembers the answer for an hour.
func (e *Engine) Window(ctx context.Context, c Caller, model string) int {
	return e.forwarder.Window(ctx, c, model)
}
