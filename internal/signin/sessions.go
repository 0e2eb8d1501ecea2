package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	methodSSO, methodInvite = "sso", "invite"

	// ssoLifetime is that of a sign-in that the provider confirms at each renewal, and
	// uncheckedLifetime that of one that it cannot be asked about.
	ssoLifetime, uncheckedLifetime = 30 * 24 * time.Hour, 8 * time.Hour
	// inviteIdle is how long a sign-in by invite lasts after its last renewal.
	inviteIdle = 90 * 24 * time.Hour
)

// ErrNoSignIn is fit to show to the caller.
var ErrNoSignIn = errors.New("no such sign-in")

// session is a sign-in with its user's and tenant's names.
type session = store.GetSignInRow

// tokenReply is that of RFC 6749, section 5.1, with whom it is for.
type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	User         string `json:"user"`
	Tenant       string `json:"tenant"`
}

func (s *Service) session(ctx context.Context, id uuid.UUID) (session, error) {
	in, err := s.queries.GetSignIn(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return in, ErrNoSignIn
	}
	return in, err
}

func entryOf(operation string, in session) audit.Entry {
	return audit.Entry{
		Tenant: in.SignIn.TenantID, Operation: operation, Target: "sign-ins/" + in.SignIn.ID.String(),
		Subject: audit.Party{ID: in.SignIn.UserID, Name: in.Name},
	}
}

// begin starts a sign-in, within a transaction.
func (s *Service) begin(ctx context.Context, p store.CreateSignInParams, address string) (reply tokenReply, err error) {
	if p.ID, err = uuid.NewV7(); err != nil {
		return reply, fmt.Errorf("make a sign-in's id: %w", err)
	}
	if _, err := s.queries.CreateSignIn(ctx, p); err != nil {
		return reply, fmt.Errorf("create a sign-in: %w", err)
	}
	in, err := s.session(ctx, p.ID)
	if err != nil {
		return reply, err
	}
	entry := entryOf("signIn", in)
	entry.Actor = entry.Subject
	entry.Details.Set("method", p.Method)
	entry.Details.Set("address", address)
	if err := s.people.Audit(ctx, entry); err != nil {
		return reply, err
	}
	return s.issue(ctx, in, nil)
}

// issue makes a pair of tokens. previous is the hash of the refresh token that was traded for it.
func (s *Service) issue(ctx context.Context, in session, previous []byte) (tokenReply, error) {
	token, signed, err := s.people.Mint(ctx, tenants.TokenRequest{
		For: tenants.UserRef{Tenant: in.SignIn.TenantID, ID: in.SignIn.UserID}, SignIn: &in.SignIn.ID, Access: true,
		Default: s.config.AccessLifetime, NotAfter: in.SignIn.ExpiresAt,
	})
	if err != nil {
		return tokenReply{}, err
	}
	reply := tokenReply{signed, "Bearer", int64(token.Expires.Sub(token.Created).Seconds()), newSecret("pleat_rt_"), in.Name, in.TenantName}
	return reply, s.queries.AddRefreshToken(ctx, store.AddRefreshTokenParams{
		Hash: hash(reply.RefreshToken), SignInID: in.SignIn.ID, AccessTokenID: token.ID, Previous: previous,
	})
}

// SignIns lists a tenant's sign-ins, or one user's, newest first.
func (s *Service) SignIns(ctx context.Context, tenant uuid.UUID, user *uuid.UUID, q tenants.Query) (tenants.Page[store.ListSignInsRow], error) {
	return tenants.PageByID(q, func(from uuid.UUID, rows int64) ([]store.ListSignInsRow, error) {
		return s.queries.ListSignIns(ctx, store.ListSignInsParams{TenantID: tenant, UserID: user, FromID: from, MaxRows: rows})
	}, func(r store.ListSignInsRow) uuid.UUID { return r.SignIn.ID })
}

// Holder returns the user whose sign-in this is, or ErrNoSignIn.
func (s *Service) Holder(ctx context.Context, tenant, id uuid.UUID) (tenants.User, error) {
	in, err := s.session(ctx, id)
	if err != nil {
		return tenants.User{}, err
	}
	if in.SignIn.TenantID != tenant {
		return tenants.User{}, ErrNoSignIn
	}
	return s.people.User(ctx, tenant, in.Name)
}

// End ends a sign-in and revokes its tokens, within a tenants.Service.Change. Ending it twice is no error.
func (s *Service) End(ctx context.Context, id uuid.UUID, reason string) error {
	_, err := s.queries.EndSignIn(ctx, store.EndSignInParams{ID: id, EndReason: reason})
	if err == nil {
		// A statement of its own sees the tokens of a renewal that the first one waited for.
		err = s.queries.RevokeSignInTokens(ctx, id)
	}
	if err != nil {
		return fmt.Errorf("end a sign-in: %w", err)
	}
	return nil
}

// endAudited is End outside the admin API.
func (s *Service) endAudited(ctx context.Context, in session, operation string, why denial) error {
	entry := entryOf(operation, in)
	entry.Details.Set("reason", string(why))
	return s.people.Change(ctx, nil, &entry, func(ctx context.Context) error { return s.End(ctx, in.SignIn.ID, string(why)) })
}

// revoke is the endpoint of RFC 7009. Either token of a sign-in ends all of it, and any other
// token of the gateway's revokes itself. An unknown token is no error.
func (s *Service) revoke(r *http.Request) (any, error) {
	ctx, token := r.Context(), field(r, "token")
	if token == "" {
		return nil, refuse("invalid_request", "token is missing")
	}
	id, err := s.queries.SignInOfRefreshToken(ctx, hash(token))
	if errors.Is(err, pgx.ErrNoRows) {
		holder, refusal := s.people.Authenticate(ctx, token)
		switch {
		case errors.Is(refusal, tenants.ErrUnavailable), errors.Is(refusal, tenants.ErrProviderAway):
			return nil, refusal
		case holder == nil:
			return struct{}{}, nil
		case !holder.Access || holder.SignIn == nil:
			return struct{}{}, s.revokeToken(ctx, holder)
		}
		id, err = *holder.SignIn, nil
	}
	if err != nil {
		return nil, err
	}
	in, err := s.session(ctx, id)
	if err == nil && in.SignIn.EndedAt == nil {
		err = s.endAudited(ctx, in, "endSignIn", "its holder signed out")
	}
	return struct{}{}, err
}

func (s *Service) revokeToken(ctx context.Context, holder *tenants.Identity) error {
	who := audit.Party{ID: holder.ID, Name: holder.Name}
	entry := audit.Entry{Tenant: holder.Tenant, Actor: who, Subject: who, Token: holder.TokenID, Operation: "revokeToken", Target: "tokens/" + holder.TokenID.String()}
	return s.people.Change(ctx, nil, &entry, func(ctx context.Context) error {
		return s.people.Revoke(ctx, holder.Tenant, &holder.ID, holder.TokenID)
	})
}
