package server

import (
	"bufio"
	"context"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	exportTimeout = time.Hour
	// exportStall is how long an export waits for a client that has stopped reading.
	exportStall  = 30 * time.Second
	exportBuffer = 64 << 10
)

func (s *server) ListTenants(ctx context.Context, r api.ListTenantsRequestObject) (api.ListTenantsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	page, err := s.Tenants.Tenants(ctx, q)
	return api.ListTenants200JSONResponse{NextCursor: page.Next, Tenants: each(page.Items, func(t tenants.Tenant) api.Tenant {
		return api.Tenant{ID: t.ID, Name: t.Name, Users: t.Users, CreatedAt: t.Created.UTC()}
	})}, err
}

func (s *server) CreateTenant(ctx context.Context, r api.CreateTenantRequestObject) (api.CreateTenantResponseObject, error) {
	g, err := s.Tenants.CreateTenant(ctx, r.Body.Name, valueOr(r.Body.Admin, "admin"), audit.Pending(ctx).Actor)
	return api.CreateTenant201JSONResponse{
		ID: g.Holder.Tenant, Name: tenants.Canonical(r.Body.Name), Admin: g.Holder.Name,
		Token: g.JWT, TokenID: g.Token.ID, ExpiresAt: g.Token.Expires.UTC(),
	}, err
}

// export is a reply that is made while it is sent.
type export func(http.ResponseWriter) error

func (e export) VisitExportTenantResponse(w http.ResponseWriter) error { return e(w) }

func (s *server) ExportTenant(ctx context.Context, _ api.ExportTenantRequestObject) (api.ExportTenantResponseObject, error) {
	return export(func(w http.ResponseWriter) error {
		// An export may outlast adminTimeout. A client that leaves ends it with the next write.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exportTimeout)
		defer cancel()
		stream := &exportStream{w: w}
		buffer := bufio.NewWriterSize(stream, exportBuffer)
		err := s.Tenants.Export(ctx, callerOf(ctx).Tenant, buffer)
		if err == nil {
			err = buffer.Flush()
		}
		if err != nil && stream.begun {
			s.Logger.WarnContext(ctx, "an export was cut short", "error", err)
			panic(http.ErrAbortHandler) // Half an export must not pass for a whole one.
		}
		return err
	}), nil
}

type exportStream struct {
	w     http.ResponseWriter
	begun bool
}

func (e *exportStream) Write(p []byte) (int, error) {
	if !e.begun {
		e.begun = true
		e.w.Header().Set("Content-Type", "application/x-ndjson")
	}
	if err := http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(exportStall)); err != nil {
		return 0, err
	}
	return e.w.Write(p)
}
