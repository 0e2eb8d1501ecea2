package tenants

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	firstTenant = "default"
	firstAdmin  = "admin"
	// seedContext binds the sealed copy of the last team key that start-up applied.
	seedContext = "seeded upstream key"
)

// Install makes the database usable, and is meant for every start: it is one transaction, and
// concurrent calls take turns. The first call creates tenant "default" and its user "admin".
//
// It returns that admin's start-up token, the same one at every call, so a crash before the token
// is saved loses nothing. An expired one is replaced. A revoked one is replaced only when no admin
// has a working token; otherwise the result is empty, as it is once "admin" is no enabled operator.
//
// teamKey, unless empty, becomes the first tenant's team key if it differs from the one that
// Install applied last. An unchanged value thus never undoes what an admin did in between.
func (s *Service) Install(ctx context.Context, teamKey string) (string, error) {
	var token string
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := store.New(tx)
		row, err := q.LockInstallation(ctx)
		if err != nil {
			return err
		}
		state := store.SaveInstallationParams(row)
		if state.TenantID == nil {
			if state.TenantID, err = createFirstTenant(ctx, q); err != nil {
				return err
			}
		}
		if token, err = s.ensureAdminToken(ctx, q, &state); err != nil {
			return err
		}
		if err := s.seedTeamKey(ctx, q, &state, teamKey); err != nil {
			return err
		}
		return q.SaveInstallation(ctx, state)
	})
	if err := s.changed("set up the first tenant", err); err != nil {
		return "", err
	}
	return token, s.PurgeTokens(ctx)
}

func createFirstTenant(ctx context.Context, q *store.Queries) (*uuid.UUID, error) {
	tenant, err := q.CreateTenant(ctx, firstTenant)
	if err != nil {
		return nil, err
	}
	_, err = createUser(ctx, q, User{UserRef: UserRef{Tenant: tenant}, Name: firstAdmin, Role: RoleAdmin, Kind: KindPerson, Operator: true})
	return &tenant, err
}

func (s *Service) ensureAdminToken(ctx context.Context, q *store.Queries, state *store.SaveInstallationParams) (string, error) {
	admin, err := findUser(ctx, q, *state.TenantID, firstAdmin)
	if err != nil && !errors.Is(err, ErrNoUser) {
		return "", err
	}
	if !admin.operates() {
		return "", nil
	}
	now := s.now().Truncate(time.Second)
	if state.AdminTokenID != nil {
		row, err := q.GetToken(ctx, store.GetTokenParams{TenantID: *state.TenantID, ID: *state.AdminTokenID})
		switch {
		case err != nil:
			return "", err
		case row.RevokedAt != nil:
			if others, err := q.HasLiveAdminToken(ctx, *state.TenantID); err != nil || others {
				return "", err
			}
		case now.Before(row.ExpiresAt):
			return s.signer.sign(row)
		}
	}
	row, err := createToken(ctx, q, TokenRequest{For: admin.UserRef, Label: "admin.token"}, now, now.Add(MaxLifetime))
	if err != nil {
		return "", err
	}
	state.AdminTokenID = &row.ID
	if err := audit.Write(ctx, q, mintedEntry("createToken", admin, tokenOf(row))); err != nil {
		return "", err
	}
	return s.signer.sign(row)
}

func (s *Service) seedTeamKey(ctx context.Context, q *store.Queries, state *store.SaveInstallationParams, key string) error {
	if Trim(key) == "" {
		return nil
	}
	key, err := s.cleanKey("GATEWAY_UPSTREAM_KEY", key)
	if err != nil {
		return err
	}
	if last, err := s.keyring.Open(state.SeededKey, []byte(seedContext)); err == nil && string(last) == key {
		return nil
	}
	state.SeededKey = s.keyring.Seal(nil, []byte(key), []byte(seedContext))
	if err := audit.Write(ctx, q, audit.Entry{Tenant: *state.TenantID, Operation: "setTeamKey", Target: "key"}); err != nil {
		return err
	}
	return q.SetTeamKey(ctx, s.sealTeamKey(*state.TenantID, key))
}
