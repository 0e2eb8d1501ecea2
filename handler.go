package pleat

import (
	"net/http"

	"github.com/pleat-gateway/pleat/internal/forward"
)

// Hooks replace parts of the forwarder: its thread id, window, sources, recording and rewrite.
type Hooks = forward.Hooks

// Handler returns the whole forwarder, for the paths under /v1/. identify says whose request it is
// and which key it goes under; its error goes to the client with a 401. See Forward for the rest.
func (e *Engine) Handler(identify func(*http.Request) (Caller, error), hooks Hooks) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := identify(r)
		if err != nil {
			WriteError(w, http.StatusUnauthorized, err.Error())
			return
		}
		e.forwarder.Forward(w, r, caller, hooks)
	})
}

// Middleware returns middleware for the official Anthropic Go SDK, to pass to option.WithMiddleware.
// It folds each Messages request on its way out and puts the Note into the reply's NoteHeader. The
// SDK's own key and base URL apply, not those of the Caller or the Config.
func (e *Engine) Middleware(c Caller, hooks Hooks) func(*http.Request, func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	return func(r *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		return e.forwarder.RoundTrip(r, next, c, hooks)
	}
}
