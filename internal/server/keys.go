package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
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

func (s *server) ListPoolKeys(ctx context.Context, _ api.ListPoolKeysRequestObject) (api.ListPoolKeysResponseObject, error) {
	pool, err := s.Tenants.Pool(ctx, callerOf(ctx).Tenant)
	return api.ListPoolKeys200JSONResponse{Keys: each(pool, poolKeyJSON)}, err
}

func (s *server) AddPoolKey(ctx context.Context, r api.AddPoolKeyRequestObject) (api.AddPoolKeyResponseObject, error) {
	key, err := s.Tenants.AddPoolKey(ctx, callerOf(ctx).Tenant, r.Body.Label, r.Body.APIKey)
	return api.AddPoolKey201JSONResponse(poolKeyJSON(key)), err
}

func (s *server) RemovePoolKey(ctx context.Context, r api.RemovePoolKeyRequestObject) (api.RemovePoolKeyResponseObject, error) {
	err := s.Tenants.RemovePoolKey(ctx, callerOf(ctx).Tenant, r.ID)
	if errors.Is(err, tenants.ErrNoKey) {
		return nil, &refusal{http.StatusNotFound, err.Error()}
	}
	return api.RemovePoolKey204Response{}, err
}

func (s *server) GetKeyFallback(ctx context.Context, _ api.GetKeyFallbackRequestObject) (api.GetKeyFallbackResponseObject, error) {
	allowed, err := s.Tenants.KeyFallback(ctx, callerOf(ctx).Tenant)
	return api.GetKeyFallback200JSONResponse{Allowed: allowed}, err
}

func (s *server) SetKeyFallback(ctx context.Context, r api.SetKeyFallbackRequestObject) (api.SetKeyFallbackResponseObject, error) {
	return api.SetKeyFallback200JSONResponse(*r.Body), s.Tenants.SetKeyFallback(ctx, callerOf(ctx).Tenant, r.Body.Allowed)
}

func poolKeyJSON(k tenants.PoolKey) api.PoolKey {
	return api.PoolKey{ID: k.ID, Label: k.Label, LastFour: k.End, SetAt: k.Set.UTC()}
}
