package tenants

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
)

// KeySource says which upstream key a user's requests go under.
type KeySource string

// The sources of a key.
const (
	KeyOwn  KeySource = "own"
	KeyTeam KeySource = "team"
	KeyNone KeySource = "none"
)

const maxKeyLength = 1024

func chooseKey(hasOwn, hasTeam bool) KeySource {
	switch {
	case hasOwn:
		return KeyOwn
	case hasTeam:
		return KeyTeam
	}
	return KeyNone
}

// SetUserKey sets or replaces a user's own upstream key. Setting the same one again keeps its id.
func (s *Service) SetUserKey(ctx context.Context, user UserRef, key string) error {
	key, err := s.cleanKey("api_key", key)
	if err != nil {
		return err
	}
	sealed, err := s.queries.GetUserKey(ctx, store.GetUserKeyParams{TenantID: user.Tenant, UserID: &user.ID})
	if errors.Is(err, pgx.ErrNoRows) || err == nil && s.openKey(sealed, user.Tenant, user.ID) != key {
		err = s.queries.SetUserKey(ctx, store.SetUserKeyParams{TenantID: user.Tenant, UserID: &user.ID, Sealed: s.sealKey(key, user.Tenant, user.ID)})
	}
	return s.changed("store a user's key", err)
}

// DeleteUserKey returns a user to the team's pool. It is no error if they have no key of their own.
func (s *Service) DeleteUserKey(ctx context.Context, user UserRef) error {
	return s.changed("delete a user's key", s.queries.DeleteUserKey(ctx, store.DeleteUserKeyParams{TenantID: user.Tenant, UserID: &user.ID}))
}

// SetTeamKey sets or replaces the pool's key that is labelled "default". Setting the same one again keeps its id.
func (s *Service) SetTeamKey(ctx context.Context, tenant uuid.UUID, key string) error {
	key, err := s.cleanKey("api_key", key)
	if err != nil {
		return err
	}
	pool, err := s.Pool(ctx, tenant)
	if err != nil || slices.ContainsFunc(pool, func(k PoolKey) bool { return k.Label == defaultLabel && k.secret == key }) {
		return err
	}
	return s.changed("store the team's key", s.queries.SetTeamKey(ctx, s.sealTeamKey(tenant, key)))
}

// DeleteTeamKey removes the pool's key that is labelled "default". It is no error if there is none.
func (s *Service) DeleteTeamKey(ctx context.Context, tenant uuid.UUID) error {
	return s.changed("delete the team's key", s.queries.DeleteTeamKey(ctx, tenant))
}

// giveKeys fills in the keys of id, and reports whether all that it needed were whole.
func (s *Service) giveKeys(id *Identity, row store.ResolveTokensRow) (whole bool) {
	caller := &id.Caller
	if row.OwnKeyID != nil {
		secret := s.openKey(row.OwnKey, row.TenantID, row.UserID)
		if secret == "" {
			// A damaged personal key must not move the user's spend to the team.
			id.Key = KeyNone
			return false
		}
		caller.Key = pleat.Key{ID: row.OwnKeyID.String(), Secret: secret}
	}
	whole = true
	if row.OwnKeyID == nil || row.KeyFallback {
		for i, sealed := range row.PoolKeys {
			if secret := s.openKey(sealed, row.TenantID, uuid.Nil); secret != "" {
				caller.Pool = append(caller.Pool, pleat.Key{ID: row.PoolIds[i].String(), Secret: secret})
			}
		}
		whole = len(caller.Pool) == len(row.PoolKeys)
	}
	id.Key = chooseKey(row.OwnKeyID != nil, len(caller.Pool) > 0)
	return whole
}

func (s *Service) sealTeamKey(tenant uuid.UUID, key string) store.SetTeamKeyParams {
	return store.SetTeamKeyParams{TenantID: tenant, Sealed: s.sealKey(key, tenant, uuid.Nil)}
}

func (s *Service) sealKey(key string, tenant, user uuid.UUID) []byte {
	return s.keyring.Seal(nil, []byte(key), keyContext(tenant, user))
}

// openKey returns the empty string for a damaged key.
func (s *Service) openKey(sealed []byte, tenant, user uuid.UUID) string {
	key, err := s.keyring.Open(sealed, keyContext(tenant, user))
	if err != nil {
		return ""
	}
	return string(key)
}

// keyContext binds a sealed key to its holder. The team's user is uuid.Nil.
func keyContext(tenant, user uuid.UUID) []byte {
	return slices.Concat([]byte("upstream key"), tenant[:], user[:])
}

// cleanSecret returns a pasted key without its surroundings, or names the mistake. Its errors never quote the key.
func cleanSecret(field, key string) (string, error) {
	key = Trim(strings.Trim(Trim(key), "\"'`“”‘’"))
	switch {
	case key == "":
		return "", invalid(field, "is required")
	case len(key) > maxKeyLength:
		return "", invalid(field, "is longer than %d characters", maxKeyLength)
	case strings.Contains(key, "...") || strings.Contains(key, "…") || strings.Contains(key, "***"):
		return "", invalid(field, "is abbreviated; paste the whole key")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", invalid(field, "has a space, a line break or a character outside ASCII in it; paste the key alone, on one line")
	case strings.HasPrefix(key, "$") || strings.Contains(key, "_KEY="):
		return "", invalid(field, "holds the name of a variable; paste the key alone")
	}
	return key, nil
}

// cleanKey is cleanSecret for an upstream key. It demands no prefix, since the upstream may be another gateway.
func (s *Service) cleanKey(field, key string) (string, error) {
	key, err := cleanSecret(field, key)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(key, "sk-ant-oat"):
		return "", invalid(field, "is a subscription login, which the gateway cannot use; it needs an API key")
	case strings.HasPrefix(key, "sk-ant-admin"):
		return "", invalid(field, "is an Admin API key, which cannot send messages; it needs an ordinary API key")
	}
	if _, _, err := s.signer.verify(key); err == nil {
		return "", invalid(field, "is a Pleat token; it needs an Anthropic API key")
	}
	return key, nil
}
