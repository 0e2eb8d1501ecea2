package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat"
)

// There is no write timeout, since a reply may stream for an hour. net/http lifts the read
// timeout once the request's body has arrived.
const (
	readHeaderTimeout = 10 * time.Second
	readTimeout       = 5 * time.Minute
	// idleTimeout is above that of common load balancers, so they close first and lose no request.
	idleTimeout    = 11 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Drain makes /readyz fail for good, so that load balancers turn away. Serve still answers every
// request, and closes each connection after its reply, so that the next one goes to another replica.
func (g *Gateway) Drain() { g.draining.Store(true) }

func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if g.draining.Load() {
		w.Header().Set("Connection", "close")
		if r.URL.Path == "/readyz" {
			pleat.WriteError(w, http.StatusServiceUnavailable, "this replica is shutting down")
			return
		}
	}
	g.handler.ServeHTTP(w, r)
}

// Serve answers requests on listener until ctx ends. It then accepts no more, gives running ones
// until grace has passed, and cuts what is left. It closes the listener but not the gateway.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(g.serveHTTP),
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(g.logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	g.logger.InfoContext(ctx, "shutting down once running requests finish", "at_most", grace)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := server.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		g.logger.WarnContext(ctx, "cutting the requests that are still running")
		return server.Close()
	}
	return err
}
