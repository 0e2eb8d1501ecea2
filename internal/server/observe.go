package server

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/metrics"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// statusClientLeft is what the forwarder answers to a client that has gone.
const statusClientLeft = 499

// observe counts and logs every request. It runs outside recoverPanic, so the only panic that
// passes through it is the one that cuts a reply short.
func (s *server) observe(c *gin.Context) {
	began, status := time.Now(), metrics.StatusAborted
	defer func() {
		if status == metrics.StatusAborted && c.Request.Context().Err() != nil {
			status = statusClientLeft
		}
		route, took := routeOf(c), time.Since(began)
		s.Metrics.Request(route, status, took)
		s.logRequest(c, route, status, took)
	}()
	c.Next()
	status = c.Writer.Status()
}

// routeOf takes its result from the routes that exist, never from the client's text.
func routeOf(c *gin.Context) metrics.Route {
	switch c.Request.URL.Path {
	case "/v1/messages":
		return "messages"
	case "/v1/messages/count_tokens":
		return "count_tokens"
	}
	switch first, _, _ := strings.Cut(strings.TrimPrefix(c.FullPath(), "/"), "/"); first {
	case "":
		return "unknown"
	case "healthz", "readyz", "api":
		return "probe"
	case ".well-known", "oauth", "device":
		return "sign_in"
	default:
		return metrics.Route(first)
	}
}

// logRequest leaves out the path, query and method as sent, in which a client may put anything.
func (s *server) logRequest(c *gin.Context, route metrics.Route, status int, took time.Duration) {
	ctx, level := c.Request.Context(), slog.LevelDebug
	if status == metrics.StatusAborted || status >= http.StatusBadRequest && status != statusClientLeft {
		level = slog.LevelWarn
	}
	if !s.Logger.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{slog.String("route", string(route)), slog.Int64("duration_ms", took.Milliseconds())}
	if status == metrics.StatusAborted {
		status, attrs = c.Writer.Status(), append(attrs, slog.Bool("aborted", true))
	}
	attrs = append(attrs, slog.Int("status", status))
	add := func(name, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(name, value))
		}
	}
	if pattern := c.FullPath(); pattern != "" {
		add("operation", c.Request.Method+" "+pattern)
	}
	if value, ok := c.Get(callerKey{}); ok {
		caller, _ := value.(*tenants.Identity)
		add("tenant", caller.TenantName)
		add("user", caller.Name)
	}
	add("request_id", c.Writer.Header().Get("Request-Id"))
	add("note", c.Writer.Header().Get(pleat.NoteHeader))
	s.Logger.LogAttrs(ctx, level, "request", attrs...)
}

// serveMetrics admits operators alone, because the metrics add up all tenants.
func (s *server) serveMetrics() gin.HandlerFunc {
	handler := s.Metrics.Handler()
	return func(c *gin.Context) {
		caller, ok := s.authenticate(c)
		if !ok {
			return
		}
		if err := admit(caller, api.AccessOperator, ""); err != nil {
			s.fail(c, err)
			return
		}
		handler.ServeHTTP(c.Writer, c.Request)
	}
}
