// Package server is the gateway's HTTP surface: authentication, the way to the upstream, the admin
// API and the health checks.
package server

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/console"
	"github.com/pleat-gateway/pleat/internal/limits"
	"github.com/pleat-gateway/pleat/internal/metrics"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/threads"
	"github.com/pleat-gateway/pleat/internal/usage"
)

// Config holds what the server is made of. Every field is required.
type Config struct {
	Engine  *pleat.Engine
	Tenants *tenants.Service
	SignIn  *signin.Service
	Threads *threads.Store
	Metrics *metrics.Metrics
	Usage   *usage.Reader
	Limits  *limits.Service
	Logger  *slog.Logger
}

type server struct{ Config }

// New returns the handler of all of the gateway's routes.
func New(config Config) (http.Handler, error) {
	s := &server{config}
	// gin has no switch for its debug output but this global one.
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.ContextWithFallback = true
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.Use(s.observe, s.recoverPanic)
	router.NoRoute(func(c *gin.Context) {
		pleat.WriteError(c.Writer, http.StatusNotFound,
			"no such path; Pleat serves the Messages API under /v1 and its admin API under /admin/v1")
	})
	router.NoMethod(func(c *gin.Context) {
		pleat.WriteError(c.Writer, http.StatusMethodNotAllowed, "this path takes only "+c.Writer.Header().Get("Allow"))
	})

	router.Any("/v1/*rest", s.forward)
	router.Any("/mcp", s.serveMCP())
	probes := []string{http.MethodGet, http.MethodHead}
	router.Match(probes, "/healthz", alive)
	// Ready even without Postgres, or an outage would take every replica out of the load balancer.
	router.Match(probes, "/readyz", alive)
	router.Match(probes, "/readyz/database", s.ready)
	router.GET("/metrics", s.serveMetrics())
	// Claude Code warms its connection with this, and sends no credentials.
	router.Match(probes, "/api/hello", alive)
	router.Match(probes, console.Path, gin.WrapF(console.Serve))
	router.Match(probes, console.Path+"/*file", gin.WrapF(console.Serve))
	for _, r := range s.SignIn.Routes() {
		router.Handle(r.Method, r.Path, gin.WrapH(r.Handler))
	}
	if err := s.routeAdmin(router); err != nil {
		return nil, err
	}
	return router, nil
}

func alive(c *gin.Context) { c.String(http.StatusOK, "ok\n") }

func (s *server) ready(c *gin.Context) {
	if !s.Tenants.Connected() {
		pleat.WriteError(c.Writer, http.StatusServiceUnavailable, messageNoDatabase)
		return
	}
	alive(c)
}

// recoverPanic stands in for gin's Recovery, which swallows http.ErrAbortHandler, so that a cut
// stream would pass for a whole one, and logs the x-api-key header.
func (s *server) recoverPanic(c *gin.Context) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
			panic(http.ErrAbortHandler)
		}
		s.Logger.ErrorContext(c.Request.Context(), "a request panicked",
			"route", c.FullPath(), "panic", cause, "stack", string(debug.Stack()))
		if c.Writer.Written() {
			panic(http.ErrAbortHandler)
		}
		// Whatever the handler had set describes a reply that is not coming.
		clear(c.Writer.Header())
		pleat.WriteError(c.Writer, http.StatusInternalServerError, messageInternal)
		c.Abort()
	}()
	c.Next()
}
