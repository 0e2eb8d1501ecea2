package tenants

import (
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	issuer   = "pleat"
	audience = "pleat-gateway"
	// maxTokenLength holds a provider's JWT with many groups, and bounds the work that a stranger can cause.
	maxTokenLength = 16 << 10
)

// Why a token is refused. The texts are fit to show to the caller.
var (
	ErrNotAToken    = errors.New("the credential is not a Pleat token")
	ErrForeignToken = errors.New("the token was not issued by this gateway")
	ErrExpiredToken = errors.New("the token has expired")
	ErrRevokedToken = errors.New("the token has been revoked")
)

// signer turns token rows into JWTs and back. A JWT only names its row: role, tenant and
// revocation are read from the database, so they can change while the token lives.
type signer struct {
	key    []byte
	parser *jwt.Parser
}

func newSigner(key []byte, now func() time.Time) signer {
	return signer{key: key, parser: jwt.NewParser(
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
		jwt.WithIssuer(issuer), jwt.WithAudience(audience), jwt.WithExpirationRequired(),
		jwt.WithStrictDecoding(), jwt.WithTimeFunc(now),
	)}
}

// sign returns the same JWT whenever it is given the same row.
func (s signer) sign(t store.Token) (string, error) {
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer: issuer, Audience: jwt.ClaimStrings{audience}, Subject: t.UserID.String(), ID: t.ID.String(),
		IssuedAt: jwt.NewNumericDate(t.CreatedAt), ExpiresAt: jwt.NewNumericDate(t.ExpiresAt),
	}).SignedString(s.key)
	if err != nil {
		return "", fmt.Errorf("sign a token: %w", err)
	}
	return signed, nil
}

// verify returns the id and expiry of a JWT that this gateway signed and that has not expired.
func (s signer) verify(token string) (uuid.UUID, time.Time, error) {
	var claims jwt.RegisteredClaims
	_, err := s.parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return s.key, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return uuid.Nil, time.Time{}, ErrNotAToken
	case errors.Is(err, jwt.ErrTokenExpired):
		return uuid.Nil, time.Time{}, ErrExpiredToken
	case err != nil:
		return uuid.Nil, time.Time{}, ErrForeignToken
	}
	id, err := uuid.Parse(claims.ID)
	if err != nil {
		return uuid.Nil, time.Time{}, ErrForeignToken
	}
	return id, claims.ExpiresAt.Time, nil
}
