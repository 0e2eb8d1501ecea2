package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetSso(ctx context.Context, _ api.GetSsoRequestObject) (api.GetSsoResponseObject, error) {
	issuer, err := s.SignIn.Issuer(ctx, callerOf(ctx).Tenant)
	if errors.Is(err, signin.ErrNoIssuer) {
		return api.GetSso200JSONResponse{}, nil
	}
	return api.GetSso200JSONResponse(ssoJSON(issuer)), err
}

func (s *server) SetSso(ctx context.Context, r api.SetSsoRequestObject) (api.SetSsoResponseObject, error) {
	caller, b := callerOf(ctx), r.Body
	issuer, err := s.SignIn.SetIssuer(ctx, signin.Issuer{
		Tenant: caller.Tenant, URL: b.Issuer, ClientID: b.ClientID, UpdatedBy: caller.Name, Policy: signin.Policy{
			AllowedGroups: b.AllowedGroups, AllowedDomains: b.AllowedDomains, AdminGroups: b.AdminGroups,
			NameClaim: b.NameClaim, EmailClaim: b.EmailClaim, GroupsClaim: b.GroupsClaim, Scopes: b.Scopes,
		},
	}, b.ClientSecret)
	for name, values := range map[string][]string{
		"issuer": {issuer.URL}, "client_id": {issuer.ClientID},
		"allowed_groups": issuer.AllowedGroups, "allowed_domains": issuer.AllowedDomains, "admin_groups": issuer.AdminGroups,
	} {
		audit.Pending(ctx).Details.Set(name, strings.Join(values, ", "))
	}
	return api.SetSso200JSONResponse(ssoJSON(issuer)), err
}

func (s *server) DeleteSso(ctx context.Context, _ api.DeleteSsoRequestObject) (api.DeleteSsoResponseObject, error) {
	return api.DeleteSso204Response{}, s.SignIn.DeleteIssuer(ctx, callerOf(ctx).Tenant)
}

func (s *server) TestSso(ctx context.Context, _ api.TestSsoRequestObject) (api.TestSsoResponseObject, error) {
	issuer, err := s.SignIn.Issuer(ctx, callerOf(ctx).Tenant)
	if err == nil {
		err = s.SignIn.TestIssuer(ctx, issuer)
	}
	if errors.Is(err, signin.ErrNoIssuer) || errors.Is(err, tenants.ErrProviderAway) {
		return api.TestSso200JSONResponse{Error: err.Error()}, nil
	}
	return api.TestSso200JSONResponse{Ok: true}, err
}

func ssoJSON(i signin.Issuer) api.Sso {
	return api.Sso{
		Enabled: true, Issuer: i.URL, ClientID: i.ClientID, HasClientSecret: i.HasSecret(),
		AllowedGroups: i.AllowedGroups, AllowedDomains: i.AllowedDomains, AdminGroups: i.AdminGroups,
		NameClaim: i.NameClaim, EmailClaim: i.EmailClaim, GroupsClaim: i.GroupsClaim, Scopes: i.Scopes,
		UpdatedBy: i.UpdatedBy, UpdatedAt: inUTC(&i.Updated),
	}
}

func (s *server) ListSignIns(ctx context.Context, r api.ListSignInsRequestObject) (api.ListSignInsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	only := reach(callerOf(ctx))
	if r.Params.User != nil {
		user, err := s.user(ctx, *r.Params.User)
		if err != nil {
			return nil, err
		}
		only = &user.ID
	}
	page, err := s.SignIn.SignIns(ctx, callerOf(ctx).Tenant, only, q)
	return api.ListSignIns200JSONResponse{NextCursor: page.Next, SignIns: each(page.Items, func(row store.ListSignInsRow) api.SignIn {
		in := row.SignIn
		return api.SignIn{
			ID: in.ID, User: row.Name, Method: in.Method, Client: in.Client, CreatedAt: in.CreatedAt.UTC(),
			RenewedAt: in.RenewedAt.UTC(), ExpiresAt: in.ExpiresAt.UTC(), EndedAt: inUTC(in.EndedAt), EndReason: in.EndReason,
		}
	})}, err
}

func (s *server) EndSignIn(ctx context.Context, r api.EndSignInRequestObject) (api.EndSignInResponseObject, error) {
	caller := callerOf(ctx)
	id, _ := uuid.Parse(r.ID) // What is no id finds nothing.
	holder, err := s.SignIn.Holder(ctx, caller.Tenant, id)
	if only := reach(caller); errors.Is(err, signin.ErrNoSignIn) || err == nil && only != nil && *only != holder.ID {
		return nil, &refusal{http.StatusNotFound, signin.ErrNoSignIn.Error()}
	}
	if err == nil {
		err = concerns(ctx, holder)
	}
	if err != nil {
		return nil, err
	}
	return api.EndSignIn204Response{}, s.SignIn.End(ctx, id, caller.Name+" ended it")
}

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

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}
