package server

import (
	"context"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) ListTokens(ctx context.Context, r api.ListTokensRequestObject) (api.ListTokensResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	page, err := s.Tenants.Tokens(ctx, user.UserRef, q)
	tokens := each(page.Items, func(t tenants.Token) api.Token { return tokenJSON(t, user.Name, user.Kind) })
	return api.ListTokens200JSONResponse{Tokens: tokens, NextCursor: page.Next}, err
}

func (s *server) CreateToken(ctx context.Context, r api.CreateTokenRequestObject) (api.CreateTokenResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	request, err := s.Tenants.RequestBy(ctx, callerOf(ctx), user)
	if err != nil {
		return nil, err
	}
	request.Label, request.Seconds = r.Body.Label, r.Body.ExpiresIn
	token, signed, err := s.Tenants.Mint(ctx, request)
	return api.CreateToken201JSONResponse{ID: token.ID, Token: signed, ExpiresAt: token.Expires.UTC()}, err
}

func (s *server) RevokeToken(ctx context.Context, r api.RevokeTokenRequestObject) (api.RevokeTokenResponseObject, error) {
	id, err := uuid.Parse(r.ID)
	if err != nil {
		return nil, tenants.ErrNoToken
	}
	caller := callerOf(ctx)
	holder, err := s.Tenants.Holder(ctx, caller.Tenant, id)
	if err != nil {
		return nil, err
	}
	if only := reach(caller); only != nil && *only != holder.ID {
		return nil, tenants.ErrNoToken
	}
	if err := concerns(ctx, holder); err != nil {
		return nil, err
	}
	// The calling token is spared, so that a new token can retire the one that minted it.
	return api.RevokeToken204Response{}, s.Tenants.Revoke(ctx, caller.Tenant, &holder.ID, id, caller.TokenID)
}

func (s *server) ListExpiringTokens(ctx context.Context, _ api.ListExpiringTokensRequestObject) (api.ListExpiringTokensResponseObject, error) {
	tokens, err := s.Tenants.ExpiringTokens(ctx, new(callerOf(ctx).Tenant))
	return api.ListExpiringTokens200JSONResponse{Tokens: each(tokens, func(t tenants.HeldToken) api.Token {
		return tokenJSON(t.Token, t.User, tenants.KindService)
	})}, err
}

func tokenJSON(t tenants.Token, holder string, kind tenants.Kind) api.Token {
	token := api.Token{
		ID: t.ID, User: holder, Label: t.Label, CreatedBy: t.CreatedBy, CreatedAt: t.Created.UTC(), ExpiresAt: t.Expires.UTC(),
		ParentID: t.Parent, RevokedAt: inUTC(t.Revoked),
	}
	if t.Revoked == nil {
		token.Warning = tenants.ExpiryWarning(kind, t.Expires)
	}
	return token
}
