package signin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	// leaseWait leaves a request that had to wait enough time to ask the provider.
	leaseWait, leaseRetry = 8 * time.Second, 50 * time.Millisecond

	errReplay   denial = "a refresh token was used twice, so it may have been stolen"
	errDisabled denial = "the user is disabled"
)

// grant is what a sign-in keeps of the provider's last reply.
type grant struct {
	RefreshToken string `json:"refresh_token"`
	Claims       claims `json:"claims"`
}

// leased runs work while no other request on any replica works on the sign-in. A lease and not a
// row lock, so that a slow provider holds no database connection.
func (s *Service) leased(ctx context.Context, id uuid.UUID, work func(session) error) error {
	for began := time.Now(); ; time.Sleep(leaseRetry) {
		got, err := s.queries.LeaseSignIn(ctx, id)
		if err != nil {
			return fmt.Errorf("lease a sign-in: %w", err)
		}
		if got == 1 {
			break
		}
		if time.Since(began) > leaseWait {
			return errors.New("another request is renewing the sign-in")
		}
	}
	defer func() { _ = s.queries.ReleaseSignIn(ctx, id) }() // The lease also runs out by itself.
	in, err := s.session(ctx, id)
	switch {
	case err != nil:
		return err
	case in.SignIn.EndedAt != nil:
		return denial("this sign-in has ended: " + in.SignIn.EndReason)
	case time.Until(in.SignIn.ExpiresAt) < time.Second:
		return denial("this sign-in has expired")
	}
	return work(in)
}

// renew trades a refresh token for a new pair.
//
// A spent token is a replay, with one exception: neither token that it was traded for has been
// used, as when the reply was lost. That pair is then void, so if somebody does hold it, their
// first renewal is the replay that ends the sign-in.
func (s *Service) renew(r *http.Request, token string) (reply tokenReply, err error) {
	ctx, shown := r.Context(), hash(token)
	id, err := s.queries.SignInOfRefreshToken(ctx, shown)
	if errors.Is(err, pgx.ErrNoRows) {
		return reply, denial("the refresh token is not known")
	}
	if err != nil {
		return reply, fmt.Errorf("find a refresh token: %w", err)
	}
	err = s.leased(ctx, id, func(in session) error {
		current, err := s.queries.CurrentRefreshToken(ctx, id)
		if err != nil {
			return fmt.Errorf("find a sign-in's refresh token: %w", err)
		}
		lost := bytes.Equal(current.Previous, shown) && !current.Received
		if !lost && !bytes.Equal(current.Hash, shown) {
			return cmp.Or(s.endAudited(ctx, in, "refuseRefreshReplay", errReplay), error(errReplay))
		}
		if err := s.confirm(ctx, in); err != nil {
			return err
		}
		return s.db.Transact(ctx, func(ctx context.Context) error {
			if err := s.retire(ctx, &in, current, lost); err != nil {
				return err
			}
			reply, err = s.issue(ctx, in, shown)
			return err
		})
	})
	return reply, err
}

// retire spends the current refresh token and notes the renewal, unless the sign-in has ended meanwhile.
func (s *Service) retire(ctx context.Context, in *session, current store.RefreshToken, lost bool) error {
	if in.SignIn.Method == methodInvite {
		in.SignIn.ExpiresAt = time.Now().Add(inviteIdle)
	}
	live, err := s.queries.RenewSignIn(ctx, store.RenewSignInParams{ID: in.SignIn.ID, ExpiresAt: in.SignIn.ExpiresAt})
	if err != nil {
		return fmt.Errorf("renew a sign-in: %w", err)
	}
	if live == 0 {
		return denial("this sign-in has ended")
	}
	if spent, err := s.queries.SpendRefreshToken(ctx, current.Hash); err != nil || spent == 0 {
		return cmp.Or(err, errors.New("another request renewed the sign-in"))
	}
	if !lost {
		return nil
	}
	if err := s.people.Revoke(ctx, in.SignIn.TenantID, nil, current.AccessTokenID); err != nil && !errors.Is(err, tenants.ErrNoToken) {
		return err
	}
	return s.people.Audit(ctx, entryOf("repeatRenewal", *in))
}

// confirm checks that a leased sign-in may go on, and ends it if not.
func (s *Service) confirm(ctx context.Context, in session) (err error) {
	if in.Disabled {
		err = errDisabled
	} else if in.SignIn.SealedGrant != nil {
		err = s.askProvider(ctx, in)
	}
	if why, denied := errors.AsType[denial](err); denied {
		return cmp.Or(s.endAudited(ctx, in, "endSignIn", why), err)
	}
	return err
}

// askProvider renews the provider's grant, and applies the tenant's policy to what it says.
// With no refresh token to ask with, the policy is applied to the claims of the sign-in.
func (s *Service) askProvider(ctx context.Context, in session) error {
	var g grant
	if err := s.unseal("grant", in.SignIn.UserID, in.SignIn.SealedGrant, &g); err != nil {
		return err
	}
	issuer, err := s.Issuer(ctx, in.SignIn.TenantID)
	if err != nil {
		return err
	}
	issued := in.SignIn.CreatedAt
	if g.RefreshToken != "" {
		p, client, err := s.client(ctx, issuer, "")
		if err != nil {
			return err
		}
		token, err := client.TokenSource(s.calling(ctx, nil), &oauth2.Token{RefreshToken: g.RefreshToken}).Token()
		if err != nil {
			return grantError(err)
		}
		// The provider may have rotated its token, so that is stored whatever else goes wrong.
		g.RefreshToken, issued = cmp.Or(token.RefreshToken, g.RefreshToken), time.Now()
		fresh, unclear := s.describe(ctx, p, issuer, token, "", g.Claims)
		if unclear == nil {
			g.Claims = fresh
		}
		err = s.queries.SaveSignInGrant(ctx, store.SaveSignInGrantParams{ID: in.SignIn.ID, SealedGrant: s.seal("grant", in.SignIn.UserID, g)})
		if err = cmp.Or(err, unclear); err != nil {
			return err
		}
	}
	account, err := issuer.admit(g.Claims, issued)
	if err != nil {
		return err
	}
	return s.underIssuer(ctx, issuer, account, func(ctx context.Context, user tenants.User) error {
		if user.ID != in.SignIn.UserID { // Enrolling must not bring a deleted user back.
			return denial("the user was deleted")
		}
		return nil
	})
}
