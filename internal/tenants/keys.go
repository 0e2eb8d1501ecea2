package tenants

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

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

// SetUserKey sets or replaces a user's own upstream key.
func (s *Service) SetUserKey(ctx context.Context, user UserRef, key string) error {
	key, err := s.cleanKey("api_key", key)
	if err != nil {
		return err
	}
	return s.changed("store a user's key", s.queries.SetUserKey(ctx, store.SetUserKeyParams{
		TenantID: user.Tenant, UserID: &user.ID, Sealed: s.keyring.Seal(nil, []byte(key), keyContext(user.Tenant, user.ID)),
	}))
}

// DeleteUserKey returns a user to the team's key. It is no error if they have none of their own.
func (s *Service) DeleteUserKey(ctx context.Context, user UserRef) error {
	return s.changed("delete a user's key", s.queries.DeleteUserKey(ctx, store.DeleteUserKeyParams{TenantID: user.Tenant, UserID: &user.ID}))
}

// SetTeamKey sets or replaces the key of the tenant's users who have none of their own.
func (s *Service) SetTeamKey(ctx context.Context, tenant uuid.UUID, key string) error {
	key, err := s.cleanKey("api_key", key)
	if err != nil {
		return err
	}
	return s.changed("store the team's key", s.queries.SetTeamKey(ctx, s.sealTeamKey(tenant, key)))
}

// DeleteTeamKey removes the team's key. It is no error if there is none.
func (s *Service) DeleteTeamKey(ctx context.Context, tenant uuid.UUID) error {
	return s.changed("delete the team's key", s.queries.DeleteTeamKey(ctx, tenant))
}

func (s *Service) sealTeamKey(tenant uuid.UUID, key string) store.SetTeamKeyParams {
	return store.SetTeamKeyParams{TenantID: tenant, Sealed: s.keyring.Seal(nil, []byte(key), keyContext(tenant, uuid.Nil))}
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
