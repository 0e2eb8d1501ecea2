package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	discoveryPath   = "/.well-known/openid-configuration"
	providerTimeout = 5 * time.Second
	maxReply        = 1 << 20
	// rediscoverAfter bounds how long a key that the provider has withdrawn is still trusted.
	rediscoverAfter = 15 * time.Minute
	// Anybody can send a JWT with an unknown key, so the fetches that this causes are rationed.
	fetchEvery, fetchBurst = 5 * time.Second, 5
)

var errRationed = errors.New("the provider was asked a moment ago")

// algorithms are asymmetric only, so that no public key can serve as a shared secret.
func algorithms() []string {
	return []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}
}

// away wraps ErrProviderAway. The text must quote no reply of the provider's.
func away(format string, args ...any) error {
	return fmt.Errorf("%w: %s", tenants.ErrProviderAway, fmt.Sprintf(format, args...))
}

// guarded sends requests through the egress guard and bounds their replies.
type guarded struct {
	guard *egress.Guard
	// ration, unless nil, limits how often it sends.
	ration *rate.Limiter
}

func (g guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if g.ration != nil && !g.ration.Allow() {
		return nil, errRationed
	}
	reply, err := g.guard.Do(r)
	if err != nil {
		return nil, transportError{err}
	}
	reply.Body = http.MaxBytesReader(nil, reply.Body, maxReply)
	return reply, nil
}

// transportError is the guard's error, which quotes nothing from the other side.
type transportError struct{ error }

// reason is what may be shown of a failed call. The libraries' errors quote whole replies, which
// from an allowed private host could be anything.
func reason(err error, otherwise string) string {
	if failure, ok := errors.AsType[transportError](err); ok {
		return failure.Error()
	}
	return otherwise
}

// calling returns a context in which the OAuth and OIDC libraries use the guard.
func (s *Service) calling(ctx context.Context, ration *rate.Limiter) context.Context {
	return oidc.ClientContext(ctx, &http.Client{
		Transport: guarded{s.guard, ration}, Timeout: providerTimeout,
		// The guard has followed the redirects that may be followed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
}

// provider is what discovery found out about an issuer.
type provider struct {
	*oidc.Provider
	keys     oidc.KeySet
	document struct {
		Keys   string   `json:"jwks_uri"`
		Scopes []string `json:"scopes_supported"`
	}
}

// providerSlot caches one issuer's discovery, and its failure.
type providerSlot struct {
	mu    sync.Mutex
	next  time.Time
	found *provider
	err   error
}

// provider keeps the last good answer while the issuer is down.
func (s *Service) provider(ctx context.Context, issuer string) (*provider, error) {
	slot, ok := s.providers.Get(issuer)
	if !ok {
		slot = new(providerSlot)
		s.providers.Add(issuer, slot)
	}
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if time.Now().After(slot.next) {
		found, err := s.discover(context.WithoutCancel(ctx), issuer)
		if slot.err, slot.next = err, time.Now().Add(fetchEvery); err == nil {
			slot.found, slot.next = found, time.Now().Add(rediscoverAfter)
		}
	}
	if slot.found == nil {
		return nil, slot.err
	}
	return slot.found, nil
}

func (s *Service) discover(ctx context.Context, issuer string) (*provider, error) {
	found, err := oidc.NewProvider(s.calling(ctx, nil), issuer)
	if _, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, away("its discovery document spells the issuer differently; letter case and a final slash count")
	}
	p := &provider{Provider: found}
	if err != nil || found.Claims(&p.document) != nil {
		return nil, away("%s", reason(err, "there is no discovery document at "+discoveryPath))
	}
	for _, e := range [][2]string{
		{"authorization_endpoint", p.Endpoint().AuthURL}, {"token_endpoint", p.Endpoint().TokenURL}, {"jwks_uri", p.document.Keys},
	} {
		if err := s.checkEndpoint(e[0], e[1]); err != nil {
			return nil, err
		}
	}
	p.keys = oidc.NewRemoteKeySet(s.calling(context.Background(), rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)), p.document.Keys)
	return p, nil
}

func (s *Service) checkEndpoint(name, address string) error {
	u, err := s.guard.Check(address)
	switch {
	case err != nil:
		return away("%s: %s", name, err)
	case !confidential(u):
		return away("%s: must be an https URL", name)
	}
	return nil
}

// TestIssuer fetches the tenant's discovery document anew and checks its URLs. What is wrong with
// them wraps tenants.ErrProviderAway, and is fit to show to an admin.
func (s *Service) TestIssuer(ctx context.Context, i Issuer) error {
	s.providers.Remove(i.URL)
	p, err := s.provider(ctx, i.URL)
	if err != nil || p.UserInfoEndpoint() == "" {
		return err
	}
	return s.checkEndpoint("userinfo_endpoint", p.UserInfoEndpoint())
}

// verify checks a JWT's signature, issuer, audience and expiry.
func (p *provider) verify(ctx context.Context, i Issuer, raw string) (*oidc.IDToken, claims, error) {
	keys := &watchedKeys{KeySet: p.keys}
	token, err := oidc.NewVerifier(i.URL, keys, &oidc.Config{ClientID: i.ClientID, SupportedSigningAlgs: algorithms()}).Verify(ctx, raw)
	if _, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return nil, nil, tenants.ErrExpiredToken
	}
	if keys.unfetched {
		return nil, nil, away("its keys cannot be fetched")
	}
	var c claims
	if err != nil || token.Claims(&c) != nil {
		return nil, nil, tenants.ErrForeignToken
	}
	return token, c, nil
}

// watchedKeys tells a failed fetch from a bad signature, which the verifier's error does not.
type watchedKeys struct {
	oidc.KeySet
	unfetched bool
}

func (k *watchedKeys) VerifySignature(ctx context.Context, jwt string) ([]byte, error) {
	payload, err := k.KeySet.VerifySignature(ctx, jwt)
	k.unfetched = errors.Unwrap(err) != nil // Only a failed fetch has a cause.
	return payload, err
}

// client returns the issuer's provider and the gateway's registration with it.
func (s *Service) client(ctx context.Context, i Issuer, redirect string) (*provider, *oauth2.Config, error) {
	p, err := s.provider(ctx, i.URL)
	if err != nil {
		return nil, nil, err
	}
	client := &oauth2.Config{ClientID: i.ClientID, Endpoint: p.Endpoint(), RedirectURL: redirect, Scopes: p.scopes(i.Policy)}
	if i.HasSecret() {
		err = s.unseal("client secret", i.Tenant, i.sealedSecret, &client.ClientSecret)
	}
	// Left to guess, the library would repeat a refused grant in another style, and report that attempt's error.
	var offer struct {
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if i.HasSecret() && (p.Claims(&offer) != nil || len(offer.Methods) == 0 || slices.Contains(offer.Methods, "client_secret_basic")) {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	return p, client, err
}

// scopes asks only for what the provider announces, since some refuse a scope that they do not know.
func (p *provider) scopes(policy Policy) []string {
	if len(policy.Scopes) > 0 {
		return cleanList(append([]string{oidc.ScopeOpenID}, policy.Scopes...), tenants.Trim)
	}
	scopes := []string{oidc.ScopeOpenID, "email", "profile"}
	if slices.Contains(p.document.Scopes, oidc.ScopeOfflineAccess) {
		scopes = append(scopes, oidc.ScopeOfflineAccess)
	}
	if policy.usesGroups() && slices.Contains(p.document.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return scopes
}

// withUserinfo adds to c what the userinfo endpoint says of the same subject.
func (s *Service) withUserinfo(ctx context.Context, p *provider, policy Policy, token *oauth2.Token, subject string, c claims) (claims, error) {
	if err := s.checkEndpoint("userinfo_endpoint", p.UserInfoEndpoint()); err != nil {
		return nil, err
	}
	info, err := p.UserInfo(s.calling(ctx, nil), oauth2.StaticTokenSource(token))
	var more claims
	if err != nil || info.Subject != subject || info.Claims(&more) != nil {
		return nil, away("%s", reason(err, "its userinfo endpoint did not describe the user"))
	}
	return policy.merge(c, more), nil
}

// describe returns the claims behind a reply of the token endpoint. known are those of the last
// time, or nil for a new sign-in, whose ID token must carry the nonce.
func (s *Service) describe(ctx context.Context, p *provider, i Issuer, token *oauth2.Token, nonce string, known claims) (claims, error) {
	raw, _ := token.Extra("id_token").(string)
	hasUserinfo := p.UserInfoEndpoint() != ""
	if raw == "" && known != nil { // OpenID Connect Core 12.2: a renewal need not bring one.
		if !hasUserinfo {
			return known, nil
		}
		return s.withUserinfo(ctx, p, i.Policy, token, known.text("sub"), nil)
	}
	id, c, err := p.verify(ctx, i, raw)
	switch {
	case errors.Is(err, tenants.ErrProviderAway):
		return nil, err
	case err != nil, known == nil && id.Nonce != nonce, known != nil && id.Subject != known.text("sub"):
		return nil, away("its ID token is not valid for this sign-in")
	case hasUserinfo && i.lacks(c):
		return s.withUserinfo(ctx, p, i.Policy, token, id.Subject, c)
	}
	return c, nil
}

// grantError turns a failure of the token endpoint into a denial only if the provider refused the grant itself.
func grantError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		switch code := refusal.ErrorCode; {
		case refusal.Response.StatusCode >= http.StatusInternalServerError:
		case code == "invalid_grant", code == "access_denied", code == "interaction_required":
			return denial("the identity provider no longer accepts this sign-in")
		case code == "invalid_client", code == "unauthorized_client":
			return away("it refuses the gateway's client id or secret")
		}
		return away("its token endpoint answered with status %d", refusal.Response.StatusCode)
	}
	return away("%s", reason(err, "its token endpoint gave no token"))
}
