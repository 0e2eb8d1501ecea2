package server

import (
	"context"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetMe(ctx context.Context, _ api.GetMeRequestObject) (api.GetMeResponseObject, error) {
	me := callerOf(ctx)
	return api.GetMe200JSONResponse{
		Tenant: me.TenantName, Name: me.Name, Role: api.Role(me.Role), Key: api.KeySource(me.Key),
		TokenID: me.TokenID, TokenExpiresAt: me.TokenExpires.UTC(),
	}, nil
}

func (s *server) ListUsers(ctx context.Context, r api.ListUsersRequestObject) (api.ListUsersResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	page, err := s.Tenants.Users(ctx, callerOf(ctx).Tenant, q)
	return api.ListUsers200JSONResponse{Users: each(page.Items, userJSON), NextCursor: page.Next}, err
}

func (s *server) CreateUser(ctx context.Context, r api.CreateUserRequestObject) (api.CreateUserResponseObject, error) {
	role := tenants.Role(valueOr(r.Body.Role, api.RoleMember))
	user, err := s.Tenants.CreateUser(ctx, callerOf(ctx).Tenant, r.Body.Name, role)
	return api.CreateUser201JSONResponse(userJSON(user)), err
}

func (s *server) GetUser(ctx context.Context, r api.GetUserRequestObject) (api.GetUserResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	return api.GetUser200JSONResponse(userJSON(user)), err
}

func userJSON(u tenants.User) api.User {
	return api.User{ID: u.ID, Name: u.Name, Role: api.Role(u.Role), Key: api.KeySource(u.Key), CreatedAt: u.Created.UTC()}
}
