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
	return api.ListTokens200JSONResponse{Tokens: each(page.Items, tokenJSON), NextCursor: page.Next}, err
}

func (s *server) CreateToken(ctx context.Context, r api.CreateTokenRequestObject) (api.CreateTokenResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	caller := callerOf(ctx)
	request := tenants.TokenRequest{For: user.UserRef, Label: r.Body.Label, CreatedBy: caller.Name, Seconds: r.Body.ExpiresIn}
	if caller.ID == user.ID {
		request.Parent = new(caller.TokenID)
	}
	if caller.Role != tenants.RoleAdmin {
		// Otherwise a member could outlast any expiry that an admin chose.
		request.NotAfter = caller.TokenExpires
	}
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

func tokenJSON(t tenants.Token) api.Token {
	token := api.Token{ID: t.ID, Label: t.Label, CreatedBy: t.CreatedBy, CreatedAt: t.Created.UTC(), ExpiresAt: t.Expires.UTC(), ParentID: t.Parent}
	if t.Revoked != nil {
		token.RevokedAt = new(t.Revoked.UTC())
	}
	return token
}
