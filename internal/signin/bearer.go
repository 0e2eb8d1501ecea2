package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// acceptJWT is the tenants.Federation. It gives a provider's JWT a row in tokens, after which the
// JWT is cached, revoked and audited like one of ours.
func (s *Service) acceptJWT(ctx context.Context, raw string) (uuid.UUID, time.Time, error) {
	id, expires, err := s.judgeJWT(ctx, raw)
	_, denied := errors.AsType[denial](err)
	if err != nil && !denied && !slices.ContainsFunc([]error{tenants.ErrForeignToken, tenants.ErrExpiredToken, tenants.ErrProviderAway},
		func(known error) bool { return errors.Is(err, known) }) {
		err = fmt.Errorf("%w: %w", tenants.ErrUnavailable, err)
	}
	return id, expires, err
}

func (s *Service) judgeJWT(ctx context.Context, raw string) (id uuid.UUID, expires time.Time, err error) {
	issuer, err := s.issuerOfJWT(ctx, raw)
	if err != nil {
		return id, expires, err
	}
	p, err := s.provider(ctx, issuer.URL)
	if err != nil {
		return id, expires, err
	}
	token, c, err := p.verify(ctx, issuer, raw)
	if err != nil {
		return id, expires, err
	}
	account, err := issuer.admit(c, token.IssuedAt)
	if err != nil {
		return id, expires, err
	}
	// From the decoded claims: a signature, and base64 itself, can be respelled to escape a revocation.
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(digest, "%q:%s,", name, c[name])
	}
	id = uuid.NewHash(sha256.New(), issuer.Tenant, digest.Sum(nil), 8)
	return id, token.Expiry, s.underIssuer(ctx, issuer, account, func(ctx context.Context, user tenants.User) error {
		return s.queries.AddProviderToken(ctx, store.AddProviderTokenParams{ID: id, TenantID: user.Tenant, UserID: user.ID, ExpiresAt: token.Expiry})
	})
}

// underIssuer enrols the account and runs work in one transaction, unless the issuer that admitted
// the account has changed meanwhile.
func (s *Service) underIssuer(ctx context.Context, issuer Issuer, account tenants.Account, work func(context.Context, tenants.User) error) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		if err := s.queries.LockTenant(ctx, issuer.Tenant); err != nil {
			return fmt.Errorf("lock the tenant: %w", err)
		}
		current, err := s.Issuer(ctx, issuer.Tenant)
		if err != nil && !errors.Is(err, ErrNoIssuer) {
			return err
		}
		if !current.Updated.Equal(issuer.Updated) {
			return away("its settings have just changed")
		}
		user, err := s.people.Enrol(ctx, issuer.Tenant, account)
		if err != nil {
			return err
		}
		return work(ctx, user)
	})
}

// issuerOfJWT picks the issuer by claims that are not verified yet.
func (s *Service) issuerOfJWT(ctx context.Context, raw string) (Issuer, error) {
	var said struct {
		jwt.RegisteredClaims
		Party string `json:"azp"`
	}
	token, _, err := jwt.NewParser().ParseUnverified(raw, &said)
	if err != nil || !slices.Contains(algorithms(), token.Method.Alg()) || !strings.HasPrefix(said.Issuer, "http") || !printable(said.Issuer) {
		return Issuer{}, tenants.ErrForeignToken
	}
	audiences := slices.DeleteFunc(said.Audience, func(a string) bool { return !printable(a) })
	rows, err := s.queries.IssuersOfToken(ctx, store.IssuersOfTokenParams{Issuer: said.Issuer, Audiences: audiences})
	// Providers add audiences that all their clients share, and any tenant could claim one of those.
	if len(rows) > 1 && slices.Contains(audiences, said.Party) {
		rows, err = s.queries.IssuersOfToken(ctx, store.IssuersOfTokenParams{Issuer: said.Issuer, Audiences: []string{said.Party}})
	}
	switch {
	case err != nil:
		return Issuer{}, fmt.Errorf("find a token's issuer: %w", err)
	case len(rows) == 0:
		return Issuer{}, tenants.ErrForeignToken
	case len(rows) > 1:
		return Issuer{}, denial("the token's audiences name more than one tenant")
	}
	return issuerOf(rows[0])
}
