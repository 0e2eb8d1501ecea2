package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/store"
)

// Lifetimes of tokens.
const (
	DefaultLifetime = 90 * 24 * time.Hour
	MaxLifetime     = 365 * 24 * time.Hour
)

const maxLabelLength = 128

// Token describes a JWT without holding it.
type Token struct {
	ID    uuid.UUID
	Label string
	// CreatedBy is the name of the user who minted it, or empty if no user of the tenant did.
	CreatedBy        string
	Created, Expires time.Time
	// Revoked is nil unless the token was revoked.
	Revoked *time.Time
	// Parent is the token that minted it, if revoking that one revokes this one.
	Parent *uuid.UUID
}

// TokenRequest says what token to mint.
type TokenRequest struct {
	For       UserRef
	Label     string
	CreatedBy string
	// Parent, unless nil, is a token whose revocation will end this one too.
	Parent *uuid.UUID
	// SignIn, unless nil, is the sign-in whose end will end this token too.
	SignIn *uuid.UUID
	// Access marks that sign-in's own access token, which lists leave out.
	Access bool
	// Seconds is the lifetime; nil means Default, or DefaultLifetime if that is zero.
	Seconds *int64
	Default time.Duration
	// NotAfter, unless zero, is the latest expiry allowed. It shortens the default lifetime,
	// and a longer one that was asked for is refused.
	NotAfter time.Time
}

// Mint returns a new token and its JWT, which is stored nowhere.
func (s *Service) Mint(ctx context.Context, r TokenRequest) (Token, string, error) {
	now := s.now().Truncate(time.Second)
	expires, err := r.expiry(now)
	if err != nil {
		return Token{}, "", err
	}
	r.Label = Trim(r.Label)
	if utf8.RuneCountInString(r.Label) > maxLabelLength || strings.ContainsFunc(r.Label, unicode.IsControl) {
		return Token{}, "", invalid("label", "must be one line of at most %d characters", maxLabelLength)
	}
	row, err := createToken(ctx, s.queries, r, now, expires)
	if err != nil {
		return Token{}, "", err
	}
	signed, err := s.signer.sign(row)
	return tokenOf(row), signed, err
}

func (r TokenRequest) expiry(now time.Time) (time.Time, error) {
	longest := MaxLifetime
	why := "365 days"
	if left := r.NotAfter.Sub(now); !r.NotAfter.IsZero() && left < longest {
		longest, why = left, "the time left on your own token or sign-in; an admin can mint a longer one"
	}
	if r.Seconds == nil {
		return now.Add(min(cmp.Or(r.Default, DefaultLifetime), longest).Truncate(time.Second)), nil
	}
	if most := int64(longest / time.Second); *r.Seconds < 1 || *r.Seconds > most {
		return time.Time{}, invalid("expires_in", "must be from 1 to %d seconds (%s)", most, why)
	}
	return now.Add(time.Duration(*r.Seconds) * time.Second), nil
}

func createToken(ctx context.Context, q *store.Queries, r TokenRequest, now, expires time.Time) (store.Token, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return store.Token{}, fmt.Errorf("make a token id: %w", err)
	}
	row, err := q.CreateToken(ctx, store.CreateTokenParams{
		ID: id, TenantID: r.For.Tenant, UserID: r.For.ID, Label: r.Label, CreatedBy: r.CreatedBy,
		CreatedAt: now, ExpiresAt: expires, ParentID: r.Parent, SignInID: r.SignIn, Access: r.Access,
	})
	if err != nil {
		return store.Token{}, fmt.Errorf("create a token: %w", err)
	}
	return row, nil
}

// Tokens lists a user's tokens, newest first, with the expired and revoked ones.
func (s *Service) Tokens(ctx context.Context, user UserRef, q Query) (Page[Token], error) {
	from, err := q.startID()
	if err != nil {
		return Page[Token]{}, err
	}
	rows, err := s.queries.ListTokens(ctx, store.ListTokensParams{TenantID: user.Tenant, UserID: user.ID, FromID: from, MaxRows: q.rows()})
	if err != nil {
		return Page[Token]{}, fmt.Errorf("list tokens: %w", err)
	}
	return paginate(q, rows, tokenOf, func(r store.Token) []byte { return r.ID[:] }), nil
}

// Holder returns the user whose token this is, or ErrNoToken.
func (s *Service) Holder(ctx context.Context, tenant, token uuid.UUID) (User, error) {
	row, err := s.queries.GetTokenHolder(ctx, store.GetTokenHolderParams{TenantID: tenant, ID: token})
	if errors.Is(err, pgx.ErrNoRows) {
		return User{}, ErrNoToken
	}
	if err != nil {
		return User{}, fmt.Errorf("find a token: %w", err)
	}
	return s.User(ctx, tenant, row.Name)
}

// Revoke ends a token of the tenant for good, or returns ErrNoToken. If owner is not nil, the
// token must be that user's. Revoking twice is no error. Its descendants end too, except the
// spared ones and theirs.
func (s *Service) Revoke(ctx context.Context, tenant uuid.UUID, owner *uuid.UUID, id uuid.UUID, spared ...uuid.UUID) error {
	found, err := s.queries.RevokeToken(ctx, store.RevokeTokenParams{TenantID: tenant, ID: id, UserID: owner, Spared: spared})
	if err == nil && found == 0 {
		return ErrNoToken
	}
	return s.changed("revoke a token", err)
}

func tokenOf(r store.Token) Token {
	return Token{ID: r.ID, Label: r.Label, CreatedBy: r.CreatedBy, Created: r.CreatedAt, Expires: r.ExpiresAt, Revoked: r.RevokedAt, Parent: r.ParentID}
}
