package tenants

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

// WarnBefore is how long before its expiry a service account's token is warned of.
const WarnBefore = 30 * 24 * time.Hour

// RequestBy returns the request for a token that caller mints for user, tied to whatever the
// caller's own access depends on.
func (s *Service) RequestBy(ctx context.Context, caller *Identity, user User) (TokenRequest, error) {
	r := TokenRequest{For: user.UserRef, CreatedBy: caller.Name}
	own := caller.ID == user.ID
	if own {
		r.Parent = new(caller.TokenID)
	}
	if user.Kind == KindService {
		r.Default = MaxLifetime
	}
	// A service account's token is the team's, and must not stop a program when an admin leaves.
	tied := own || caller.SSO && user.Kind != KindService
	if !tied || caller.Role == RoleAdmin && !caller.SSO && caller.SignIn == nil {
		return r, nil
	}
	// Otherwise a member could outlast any expiry that an admin chose, or their place at the provider.
	r.NotAfter, r.SignIn = caller.TokenExpires, caller.SignIn
	if caller.SignIn == nil { // A provider's JWT has no sign-in, so the token itself is the tie.
		r.Parent = new(caller.TokenID)
	}
	if caller.Access && caller.SignIn != nil {
		row, err := s.queries.GetSignIn(ctx, *caller.SignIn)
		if err != nil {
			return r, fmt.Errorf("find the caller's sign-in: %w", err)
		}
		r.NotAfter = row.SignIn.ExpiresAt
	}
	return r, nil
}

// ExpiryWarning returns what to say of a live token that a user of that kind holds, or nothing.
func ExpiryWarning(kind Kind, expires time.Time) string {
	if left := time.Until(expires); kind != KindService || left <= 0 || left >= WarnBefore {
		return ""
	}
	return "this service account's token expires on " + expires.UTC().Format(time.DateOnly) + "; mint its successor, then revoke it"
}

// HeldToken is a token with its holder's name.
type HeldToken struct {
	Token
	User string
}

// ExpiringTokens lists the service accounts' tokens that expire within WarnBefore, soonest first.
// A nil tenant means all.
func (s *Service) ExpiringTokens(ctx context.Context, tenant *uuid.UUID) ([]HeldToken, error) {
	rows, err := s.queries.ExpiringServiceTokens(ctx, store.ExpiringServiceTokensParams{Before: s.now().Add(WarnBefore), TenantID: tenant})
	if err != nil {
		return nil, fmt.Errorf("list expiring tokens: %w", err)
	}
	tokens := make([]HeldToken, len(rows))
	for i, row := range rows {
		tokens[i] = HeldToken{tokenOf(row.Token), row.Name}
	}
	return tokens, nil
}
