package signin

import (
	"cmp"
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

// Lifetimes of an invite, in seconds.
const (
	DefaultInviteSeconds = 7 * 24 * 60 * 60
	MaxInviteSeconds     = 30 * 24 * 60 * 60
)

const errInviteUsed denial = "this invite has been used; ask an admin for a new one, and tell them if it was not you who used it"

// ErrNoInvite is fit to show to the caller.
var ErrNoInvite = errors.New("no such invite")

// Invite returns a new invite for a person, and its code, which is stored nowhere.
func (s *Service) Invite(ctx context.Context, user tenants.User, by string, seconds int64) (invite store.Invite, code string, err error) {
	switch {
	case seconds < 1 || seconds > MaxInviteSeconds:
		return invite, "", invalid("expires_in", "must be from 1 to %d seconds (30 days)", MaxInviteSeconds)
	case user.SSO:
		return invite, "", invalid("name", "%s signs in through the identity provider, which an invite would bypass", user.Name)
	case user.Kind != tenants.KindPerson:
		return invite, "", invalid("name", "%s is a service account; mint it a token", user.Name)
	}
	id, err := uuid.NewV7()
	if err != nil {
		return invite, "", fmt.Errorf("make an invite's id: %w", err)
	}
	code = newSecret("pleat_inv_")
	invite, err = s.queries.CreateInvite(ctx, store.CreateInviteParams{
		ID: id, TenantID: user.Tenant, UserID: user.ID, Hash: hash(code), CreatedBy: by, ExpiresAt: time.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Second),
	})
	return invite, code, err
}

// Invites lists a tenant's invites, newest first, with the used and expired ones.
func (s *Service) Invites(ctx context.Context, tenant uuid.UUID, q tenants.Query) (tenants.Page[store.ListInvitesRow], error) {
	return tenants.PageByID(q, func(from uuid.UUID, rows int64) ([]store.ListInvitesRow, error) {
		return s.queries.ListInvites(ctx, store.ListInvitesParams{TenantID: tenant, FromID: from, MaxRows: rows})
	}, func(r store.ListInvitesRow) uuid.UUID { return r.Invite.ID })
}

// DeleteInvite withdraws an invite and returns whom it was for, or returns ErrNoInvite.
func (s *Service) DeleteInvite(ctx context.Context, tenant, id uuid.UUID) (tenants.User, error) {
	name, err := s.queries.DeleteInvite(ctx, store.DeleteInviteParams{TenantID: tenant, ID: id})
	if errors.Is(err, pgx.ErrNoRows) {
		return tenants.User{}, ErrNoInvite
	}
	if err != nil {
		return tenants.User{}, fmt.Errorf("delete an invite: %w", err)
	}
	return s.people.User(ctx, tenant, name)
}

func (s *Service) redeemInvite(r *http.Request, code string) (reply tokenReply, err error) {
	ctx, address := r.Context(), s.addressOf(r).String()
	client, err := clientOf(r)
	if err != nil {
		client = "unnamed client" // The invite is the credential, so a bare call by hand works too.
	}
	err = s.guess(r, "invite", func() error {
		row, err := s.queries.FindInvite(ctx, hash(code))
		invite := row.Invite
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return denial("this invite is not known; it may be mistyped or withdrawn")
		case err != nil:
			return fmt.Errorf("find an invite: %w", err)
		case invite.UsedAt == nil && time.Now().After(invite.ExpiresAt):
			return denial("this invite has expired; ask an admin for a new one")
		case invite.UsedAt == nil && row.Disabled:
			return errDisabled
		}
		err = s.db.Transact(ctx, func(ctx context.Context) error {
			// In turn with a promotion to operator, which must end all that came before it.
			if err := s.queries.LockTenant(ctx, invite.TenantID); err != nil {
				return fmt.Errorf("lock the tenant: %w", err)
			}
			if fresh, err := s.queries.UseInvite(ctx, invite.ID); err != nil || fresh == 0 {
				return cmp.Or(err, error(errInviteUsed))
			}
			reply, err = s.begin(ctx, store.CreateSignInParams{
				TenantID: invite.TenantID, UserID: invite.UserID, Method: methodInvite, Client: client, ExpiresAt: time.Now().Add(inviteIdle),
			}, address)
			return err
		})
		if !errors.Is(err, errInviteUsed) {
			return err
		}
		entry := audit.Entry{Tenant: invite.TenantID, Operation: "refuseInviteReplay", Target: "invites/" + invite.ID.String(), Subject: audit.Party{ID: invite.UserID, Name: row.Name}}
		entry.Details.Set("address", address)
		return cmp.Or(s.people.Audit(ctx, entry), err)
	})
	return reply, err
}
