package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const maxSettingLength = 512

// ErrNoIssuer is fit to show to the caller.
var ErrNoIssuer = errors.New("single sign-on is not set up")

// Policy says whom an issuer may let in, and as what. It is stored as JSON.
type Policy struct {
	AllowedGroups  []string `json:"allowed_groups"`
	AllowedDomains []string `json:"allowed_domains"`
	// AdminGroups, unless empty, decide every user's role.
	AdminGroups []string `json:"admin_groups"`
	NameClaim   string   `json:"name_claim"`
	EmailClaim  string   `json:"email_claim"`
	GroupsClaim string   `json:"groups_claim"`
	// Scopes, unless empty, replace those that are chosen from the provider's discovery document.
	Scopes []string `json:"scopes"`
}

// Issuer is a tenant's OpenID Connect provider.
type Issuer struct {
	Tenant uuid.UUID
	// ClientID is also the audience of the provider's JWTs.
	URL, ClientID string
	Policy
	UpdatedBy string
	Updated   time.Time

	sealedSecret []byte
}

// HasSecret reports whether a client secret is stored.
func (i Issuer) HasSecret() bool { return i.sealedSecret != nil }

func issuerOf(row store.Issuer) (Issuer, error) {
	i := Issuer{Tenant: row.TenantID, URL: row.Issuer, ClientID: row.Audience, UpdatedBy: row.UpdatedBy, Updated: row.UpdatedAt, sealedSecret: row.SealedSecret}
	if err := json.Unmarshal(row.Policy, &i.Policy); err != nil {
		return i, fmt.Errorf("read an issuer's policy: %w", err)
	}
	return i, nil
}

// Issuer returns the tenant's issuer, or ErrNoIssuer.
func (s *Service) Issuer(ctx context.Context, tenant uuid.UUID) (Issuer, error) {
	row, err := s.queries.GetIssuer(ctx, tenant)
	if errors.Is(err, pgx.ErrNoRows) {
		return Issuer{}, ErrNoIssuer
	}
	if err != nil {
		return Issuer{}, fmt.Errorf("find the issuer: %w", err)
	}
	return issuerOf(row)
}

// SetIssuer replaces a tenant's issuer, within a tenants.Service.Change. A nil secret keeps the
// stored one, and an empty one removes it. Another URL or client id ends what the old one let in.
// Every call ends the tokens that were minted with the provider's own JWTs.
func (s *Service) SetIssuer(ctx context.Context, i Issuer, secret *string) (Issuer, error) {
	if err := s.clean(&i); err != nil {
		return i, err
	}
	old, err := s.Issuer(ctx, i.Tenant)
	if err != nil && !errors.Is(err, ErrNoIssuer) {
		return i, err
	}
	replaced := err == nil && (old.URL != i.URL || old.ClientID != i.ClientID)
	switch {
	case secret == nil && replaced && old.HasSecret():
		// Otherwise an admin could read the secret by having it sent to a host of their own.
		return i, invalid("client_secret", `must be given again when the issuer or client id changes; "" means none`)
	case secret == nil:
		i.sealedSecret = old.sealedSecret
	case tenants.Trim(*secret) != "":
		i.sealedSecret = s.seal("client secret", i.Tenant, tenants.Trim(*secret))
	}
	if replaced {
		if err := s.DeleteIssuer(ctx, i.Tenant); err != nil {
			return i, err
		}
	}
	policy, _ := json.Marshal(i.Policy) // Text always encodes.
	row, err := s.queries.SetIssuer(ctx, store.SetIssuerParams{
		TenantID: i.Tenant, Issuer: i.URL, Audience: i.ClientID, Policy: policy, SealedSecret: i.sealedSecret, UpdatedBy: i.UpdatedBy,
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "23505" { // unique_violation
		return i, invalid("client_id", "another tenant uses it with this issuer; register a client of this tenant's own at the provider")
	}
	if err == nil {
		// Unlike the JWT that it came from, a minted token has no claims to judge by the new policy.
		err = s.queries.RevokeProviderDescendants(ctx, i.Tenant)
	}
	if err == nil {
		err = s.queries.ForgetProviderTokens(ctx, i.Tenant)
	}
	if err != nil {
		return i, fmt.Errorf("store the issuer: %w", err)
	}
	return issuerOf(row)
}

// DeleteIssuer removes a tenant's issuer and ends the sign-ins and tokens of its users, within a
// tenants.Service.Change. The users stay.
func (s *Service) DeleteIssuer(ctx context.Context, tenant uuid.UUID) error {
	// The issuer goes first: that waits for a device that is just collecting its sign-in.
	err := s.queries.DeleteIssuer(ctx, tenant)
	if err == nil {
		err = s.queries.EndFederatedSignIns(ctx, store.EndFederatedSignInsParams{TenantID: tenant, EndReason: "the tenant's issuer was replaced or removed"})
	}
	if err == nil {
		err = s.queries.RevokeFederatedTokens(ctx, tenant)
	}
	if err == nil {
		err = s.queries.RevokeProviderDescendants(ctx, tenant)
	}
	if err != nil {
		return fmt.Errorf("remove the issuer: %w", err)
	}
	return nil
}

// clean keeps the URL's spelling, because OpenID Connect compares issuers exactly.
func (s *Service) clean(i *Issuer) error {
	i.URL = strings.TrimSuffix(tenants.Trim(i.URL), discoveryPath)
	u, err := s.guard.Check(i.URL)
	switch {
	case err != nil:
		return invalid("issuer", "%s", err)
	case !confidential(u) || strings.ContainsAny(i.URL, "?#"):
		return invalid("issuer", "must be an https URL with no query; plain http is for loopback only")
	}
	i.ClientID = tenants.Trim(i.ClientID)
	i.EmailClaim, i.GroupsClaim = cmp.Or(tenants.Trim(i.EmailClaim), "email"), cmp.Or(tenants.Trim(i.GroupsClaim), "groups")
	i.NameClaim = cmp.Or(tenants.Trim(i.NameClaim), i.EmailClaim)
	i.AllowedGroups, i.AdminGroups = cleanList(i.AllowedGroups, tenants.Trim), cleanList(i.AdminGroups, tenants.Trim)
	i.AllowedDomains = cleanList(i.AllowedDomains, func(d string) string { return strings.TrimPrefix(tenants.Canonical(d), "@") })
	i.Scopes = cleanList(strings.Fields(strings.Join(i.Scopes, " ")), tenants.Trim)
	for field, values := range map[string][]string{
		"issuer": {i.URL}, "client_id": {i.ClientID}, "name_claim": {i.NameClaim}, "email_claim": {i.EmailClaim}, "groups_claim": {i.GroupsClaim},
		"allowed_groups": i.AllowedGroups, "allowed_domains": i.AllowedDomains, "admin_groups": i.AdminGroups, "scopes": i.Scopes,
	} {
		if slices.ContainsFunc(values, func(v string) bool { return !printable(v) }) {
			return invalid(field, "must be one line of 1 to %d characters", maxSettingLength)
		}
	}
	switch {
	case len(i.AllowedGroups)+len(i.AllowedDomains) == 0:
		return invalid("allowed_groups", "or allowed_domains must name who may sign in")
	case strings.ContainsAny(strings.Join(i.AllowedDomains, ""), `@*/:,;"' `):
		return invalid("allowed_domains", "takes whole domains such as example.com, one in each entry")
	}
	return nil
}

// printable reports whether text is one short line that Postgres can hold.
func printable(text string) bool {
	return text != "" && len(text) <= maxSettingLength &&
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

func cleanList(values []string, clean func(string) string) []string {
	kept := []string{}
	for _, v := range values {
		if v = clean(v); v != "" && !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}
