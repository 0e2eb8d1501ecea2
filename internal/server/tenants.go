package server

import (
	"context"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/tenants"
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

func (s *server) DeleteTenant(ctx context.Context, r api.DeleteTenantRequestObject) (api.DeleteTenantResponseObject, error) {
	if tenants.Canonical(valueOr(r.Params.Confirm, "")) != tenants.Canonical(r.Name) {
		return nil, &pleat.FieldError{Field: "confirm", Reason: "must repeat the tenant's name; nothing was deleted"}
	}
	tenant, err := s.Tenants.DeleteTenant(ctx, r.Name, callerOf(ctx).Tenant)
	audit.Pending(ctx).Details.Set("id", tenant.ID.String()) // The name may be used again.
	return api.DeleteTenant204Response{}, err
}
