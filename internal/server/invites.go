package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) ListInvites(ctx context.Context, r api.ListInvitesRequestObject) (api.ListInvitesResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	page, err := s.SignIn.Invites(ctx, callerOf(ctx).Tenant, q)
	return api.ListInvites200JSONResponse{NextCursor: page.Next, Invites: each(page.Items, func(row store.ListInvitesRow) api.Invite {
		i := row.Invite
		return api.Invite{ID: i.ID, User: row.Name, CreatedBy: i.CreatedBy, CreatedAt: i.CreatedAt.UTC(), ExpiresAt: i.ExpiresAt.UTC(), UsedAt: inUTC(i.UsedAt)}
	})}, err
}

func (s *server) CreateInvite(ctx context.Context, r api.CreateInviteRequestObject) (api.CreateInviteResponseObject, error) {
	caller := callerOf(ctx)
	role := tenants.Role(tenants.Canonical(string(valueOr(r.Body.Role, api.RoleMember))))
	user, err := s.user(ctx, r.Body.Name)
	if errors.Is(err, tenants.ErrNoUser) {
		user, err = s.Tenants.CreateUser(ctx, caller.Tenant, r.Body.Name, role)
	}
	if err == nil {
		err = concerns(ctx, user)
	}
	if err != nil {
		return nil, err
	}
	if r.Body.Role != nil && role != user.Role {
		return nil, &pleat.FieldError{Field: "role", Reason: user.Name + " exists with the role " + string(user.Role) + ", which an invite does not change"}
	}
	invite, code, err := s.SignIn.Invite(ctx, user, caller.Name, valueOr(r.Body.ExpiresIn, signin.DefaultInviteSeconds))
	return api.CreateInvite201JSONResponse{ID: invite.ID, Invite: code, User: user.Name, ExpiresAt: invite.ExpiresAt.UTC()}, err
}

func (s *server) DeleteInvite(ctx context.Context, r api.DeleteInviteRequestObject) (api.DeleteInviteResponseObject, error) {
	id, _ := uuid.Parse(r.ID) // What is no id finds nothing.
	user, err := s.SignIn.DeleteInvite(ctx, callerOf(ctx).Tenant, id)
	if errors.Is(err, signin.ErrNoInvite) {
		return nil, &refusal{http.StatusNotFound, err.Error()}
	}
	if err != nil {
		return nil, err
	}
	return api.DeleteInvite204Response{}, concerns(ctx, user)
}
