package forward

import (
	"context"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// Hooks replace parts of the forwarder. Each may be nil.
type Hooks struct {
	// ThreadID names a request's conversation. If it returns "", Pleat finds a name as usual.
	ThreadID func(*http.Request) string
	// Window returns a model's context window, or zero if it is unknown, in place of the Models API.
	Window func(ctx context.Context, model string) int
	// Sources returns what the host knows of a request's thread.
	Sources func(*http.Request) engine.Sources
	// Record is told of every upstream call when it ends, in place of the one in the Config. It must not wait.
	Record func(Call)
	// Rewrite returns the body to send, given the client's and Pleat's, which it must neither change
	// nor keep. What it returns for a thread must extend what it returned before, or cache and
	// thinking are lost. Its error goes to the client with a 403.
	Rewrite func(ctx context.Context, original, folded []byte, note engine.Note) ([]byte, error)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// RoundTrip folds a request that a host is about to send with its own credentials, and sends it
// through next. Anything but messages and count_tokens goes straight there.
func (f *Forwarder) RoundTrip(r *http.Request, next func(*http.Request) (*http.Response, error), caller Caller, hooks Hooks) (*http.Response, error) {
	prefix, found := strings.CutSuffix(strings.TrimSuffix(r.URL.Path, "/count_tokens"), messagesPath)
	if !found || r.Method != http.MethodPost || r.Body == nil {
		return next(r)
	}
	defer r.Body.Close()
	client, err := upstream.New(r.URL.Scheme+"://"+r.URL.Host+prefix, transportFunc(func(out *http.Request) (*http.Response, error) {
		if bearer := r.Header["Authorization"]; bearer != nil { // Pleat's own calls need it too
			out.Header["Authorization"] = bearer
		}
		return next(out)
	}))
	if err != nil {
		return nil, err
	}
	caller.Key, caller.Pool = Key{Secret: r.Header.Get("X-Api-Key")}, nil
	x := f.begin(caller, hooks)
	x.r, x.client, x.embedded = r, client, true
	reply, err := x.roundTrip()
	if err == nil {
		x.writeNote(reply.Header)
	}
	return reply, err
}

// Window returns a model's context window from the Models API, through the cache; zero if it is unknown.
func (f *Forwarder) Window(ctx context.Context, caller Caller, model string) int {
	return f.begin(caller, Hooks{}).window(ctx, model)
}
