package server

import (
	"context"

	"github.com/pleat-gateway/pleat/api"
)

func (s *server) SetUserKey(ctx context.Context, r api.SetUserKeyRequestObject) (api.SetUserKeyResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	return api.SetUserKey204Response{}, s.Tenants.SetUserKey(ctx, user.UserRef, r.Body.APIKey)
}

func (s *server) DeleteUserKey(ctx context.Context, r api.DeleteUserKeyRequestObject) (api.DeleteUserKeyResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	return api.DeleteUserKey204Response{}, s.Tenants.DeleteUserKey(ctx, user.UserRef)
}

func (s *server) SetTeamKey(ctx context.Context, r api.SetTeamKeyRequestObject) (api.SetTeamKeyResponseObject, error) {
	return api.SetTeamKey204Response{}, s.Tenants.SetTeamKey(ctx, callerOf(ctx).Tenant, r.Body.APIKey)
}

func (s *server) DeleteTeamKey(ctx context.Context, _ api.DeleteTeamKeyRequestObject) (api.DeleteTeamKeyResponseObject, error) {
	return api.DeleteTeamKey204Response{}, s.Tenants.DeleteTeamKey(ctx, callerOf(ctx).Tenant)
}
