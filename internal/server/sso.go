package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetSso(ctx context.Context, _ api.GetSsoRequestObject) (api.GetSsoResponseObject, error) {
	issuer, err := s.SignIn.Issuer(ctx, callerOf(ctx).Tenant)
	if errors.Is(err, signin.ErrNoIssuer) {
		return api.GetSso200JSONResponse{RedirectURL: s.redirectURL(ctx)}, nil
	}
	return api.GetSso200JSONResponse(ssoJSON(issuer, s.redirectURL(ctx))), err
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
	return api.SetSso200JSONResponse(ssoJSON(issuer, s.redirectURL(ctx))), err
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

func (s *server) redirectURL(ctx context.Context) string {
	request, _ := ctx.Value(gin.ContextRequestKey).(*http.Request) // Every handler's context is gin's.
	return s.SignIn.RedirectURL(request, callerOf(ctx).Tenant)
}

func ssoJSON(i signin.Issuer, redirect string) api.Sso {
	return api.Sso{
		Enabled: true, RedirectURL: redirect, Issuer: i.URL, ClientID: i.ClientID, HasClientSecret: i.HasSecret(),
		AllowedGroups: i.AllowedGroups, AllowedDomains: i.AllowedDomains, AdminGroups: i.AdminGroups,
		NameClaim: i.NameClaim, EmailClaim: i.EmailClaim, GroupsClaim: i.GroupsClaim, Scopes: i.Scopes,
		UpdatedBy: i.UpdatedBy, UpdatedAt: inUTC(&i.Updated),
	}
}
