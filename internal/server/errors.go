package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	messageNoDatabase = "Pleat cannot reach its database; try again shortly"
	messageInternal   = "Pleat failed to handle the request; its log has the cause"
)

// refusal is an error that is meant for the caller as it stands.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

// fail answers with err in the API's envelope and ends the request. The cause of a failure on our
// side goes to the log and not to the caller.
func (s *server) fail(c *gin.Context, err error) {
	r, ctx := explain(err), c.Request.Context()
	if r.status >= http.StatusInternalServerError && !errors.Is(ctx.Err(), context.Canceled) {
		s.Logger.ErrorContext(ctx, "a request failed", "method", c.Request.Method, "route", c.FullPath(), "status", r.status, "error", err)
	}
	if !c.Writer.Written() {
		pleat.WriteError(c.Writer, r.status, r.message)
	}
	c.Abort()
}

func explain(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if field, ok := errors.AsType[*pleat.FieldError](err); ok {
		return &refusal{http.StatusUnprocessableEntity, field.Error()}
	}
	switch {
	case errors.Is(err, tenants.ErrNoUser), errors.Is(err, tenants.ErrNoToken), errors.Is(err, tenants.ErrNoTenant):
		return &refusal{http.StatusNotFound, err.Error()}
	case errors.Is(err, pleat.ErrNotFound):
		return &refusal{http.StatusNotFound, "no such thread"}
	case errors.Is(err, pleat.ErrAmbiguous):
		return &refusal{http.StatusConflict, pleat.ErrAmbiguous.Error()}
	case errors.Is(err, pleat.ErrNoArchive):
		return &refusal{http.StatusGone, pleat.ErrNoArchive.Error()}
	case errors.Is(err, tenants.ErrNameTaken), errors.Is(err, tenants.ErrNoReranker), errors.Is(err, tenants.ErrOwnTenant):
		return &refusal{http.StatusConflict, err.Error()}
	case errors.Is(err, tenants.ErrTenantTaken), errors.Is(err, tenants.ErrLastAdmin), errors.Is(err, tenants.ErrLastOperator):
		return &refusal{http.StatusConflict, err.Error()}
	case errors.Is(err, tenants.ErrStaleCaller):
		return &refusal{http.StatusForbidden, err.Error()}
	case errors.Is(err, tenants.ErrBusy):
		return &refusal{http.StatusTooManyRequests, err.Error()}
	case errors.Is(err, pleat.ErrConflict):
		return &refusal{http.StatusConflict, "the thread kept changing; try again"}
	case errors.Is(err, tenants.ErrProviderAway):
		return &refusal{http.StatusServiceUnavailable, err.Error()}
	case errors.Is(err, tenants.ErrUnavailable), databaseAway(err):
		return &refusal{http.StatusServiceUnavailable, messageNoDatabase}
	}
	return &refusal{http.StatusInternalServerError, messageInternal}
}

// databaseAway reports whether err comes from an outage and not from the query.
func databaseAway(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		// SQLSTATE classes: connection exception, insufficient resources, operator intervention.
		return strings.HasPrefix(reply.Code, "08") || strings.HasPrefix(reply.Code, "53") || strings.HasPrefix(reply.Code, "57")
	}
	// A passed deadline is a net.Error too.
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}
