package server

import (
	"context"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetMe(ctx context.Context, _ api.GetMeRequestObject) (api.GetMeResponseObject, error) {
	me := callerOf(ctx)
	return api.GetMe200JSONResponse{
		Tenant: me.TenantName, Name: me.Name, Role: api.Role(me.Role), Key: api.KeySource(me.Key),
		Operator: me.Operator, TokenID: me.TokenID, TokenExpiresAt: me.TokenExpires.UTC(),
		SignInID: me.SignIn, Warning: tenants.ExpiryWarning(me.Kind, me.TokenExpires),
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
	kind := tenants.Kind(valueOr(r.Body.Kind, api.UserKindPerson))
	user, err := s.Tenants.CreateUserOfKind(ctx, callerOf(ctx).Tenant, r.Body.Name, role, kind)
	audit.Pending(ctx).Subject = user.Party()
	return api.CreateUser201JSONResponse(userJSON(user)), err
}

func (s *server) GetUser(ctx context.Context, r api.GetUserRequestObject) (api.GetUserResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	return api.GetUser200JSONResponse(userJSON(user)), err
}

func (s *server) UpdateUser(ctx context.Context, r api.UpdateUserRequestObject) (api.UpdateUserResponseObject, error) {
	if valueOr(r.Body.Operator, false) {
		if err := admit(callerOf(ctx), api.AccessOperator, ""); err != nil {
			return nil, err
		}
	}
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	user, err = s.Tenants.UpdateUser(ctx, user, tenants.UserChange{
		Role: (*tenants.Role)(r.Body.Role), Disabled: r.Body.Disabled, Operator: r.Body.Operator,
	})
	return api.UpdateUser200JSONResponse(userJSON(user)), err
}

func (s *server) DeleteUser(ctx context.Context, r api.DeleteUserRequestObject) (api.DeleteUserResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	return api.DeleteUser204Response{}, s.Tenants.DeleteUser(ctx, user)
}

func userJSON(u tenants.User) api.User {
	return api.User{
		ID: u.ID, Name: u.Name, Role: api.Role(u.Role), Kind: api.UserKind(u.Kind), Disabled: u.Disabled, Operator: u.Operator,
		Key: api.KeySource(u.Key), CreatedAt: u.Created.UTC(), Sso: u.SSO,
	}
}
