package api

import (
	"context"
	"net/http"
)

// WithToken makes a client call as the holder of a Pleat token.
func WithToken(token string) ClientOption {
	return WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+token)
		return nil
	})
}
