package tenants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	// MaxPoolKeys bounds a team's pool, which is cached with each token.
	MaxPoolKeys = 32
	// defaultLabel marks the key that SetTeamKey sets.
	defaultLabel = "default"
	// A key's end is shown only if at least twice as much of it stays hidden.
	shownEnd = 4
)

// ErrNoKey reports that the pool has no key with some id or label.
var ErrNoKey = errors.New("the pool has no such key")

// PoolKey describes a key of the team's pool without giving it away.
type PoolKey struct {
	// ID changes when the secret does, and only then.
	ID    uuid.UUID
	Label string
	// End is the key's last characters; it is empty for a very short or a damaged key.
	End string
	// Set is when the key got this secret.
	Set time.Time

	secret string
}

// Pool returns the team's keys, oldest first.
func (s *Service) Pool(ctx context.Context, tenant uuid.UUID) ([]PoolKey, error) {
	rows, err := s.queries.ListPoolKeys(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("list the team's keys: %w", err)
	}
	keys := make([]PoolKey, len(rows))
	for i, row := range rows {
		keys[i] = s.poolKey(row)
	}
	return keys, nil
}

func (s *Service) poolKey(row store.UpstreamKey) PoolKey {
	key := PoolKey{ID: row.ID, Label: row.Label, Set: row.CreatedAt, secret: s.openKey(row.Sealed, row.TenantID, uuid.Nil)}
	if row.ReplacedAt != nil {
		key.Set = *row.ReplacedAt
	}
	if len(key.secret) >= 3*shownEnd {
		key.End = key.secret[len(key.secret)-shownEnd:]
	}
	return key
}

// AddPoolKey adds a key to the team's pool. Without a label it gets one such as "key-2".
func (s *Service) AddPoolKey(ctx context.Context, tenant uuid.UUID, label, key string) (PoolKey, error) {
	key, err := s.cleanKey("api_key", key)
	if err != nil {
		return PoolKey{}, err
	}
	pool, err := s.Pool(ctx, tenant)
	if err != nil {
		return PoolKey{}, err
	}
	if at := slices.IndexFunc(pool, func(k PoolKey) bool { return k.secret == key }); at >= 0 {
		return PoolKey{}, invalid("api_key", "is in the pool already, as %s", pool[at].Label)
	}
	if len(pool) >= MaxPoolKeys {
		return PoolKey{}, invalid("api_key", "does not fit: a pool holds at most %d keys", MaxPoolKeys)
	}
	if label, err = poolLabel(label, pool); err != nil {
		return PoolKey{}, err
	}
	row, err := s.queries.AddPoolKey(ctx, store.AddPoolKeyParams{TenantID: tenant, Label: label, Sealed: s.sealKey(key, tenant, uuid.Nil)})
	if errors.Is(err, pgx.ErrNoRows) {
		return PoolKey{}, invalid("label", "another key of the pool is labelled %s", label)
	}
	if err := s.changed("add a key to the pool", err); err != nil {
		return PoolKey{}, err
	}
	return s.poolKey(row), nil
}

// poolLabel returns a label that is fit for a path. It is too short to be an id or an Anthropic key.
func poolLabel(label string, pool []PoolKey) (string, error) {
	const longest = 32
	label = Canonical(label)
	for n := len(pool) + 1; label == ""; n++ {
		if next := "key-" + strconv.Itoa(n); !slices.ContainsFunc(pool, func(k PoolKey) bool { return k.Label == next }) {
			label = next
		}
	}
	if len(label) > longest || checkName(label) != nil {
		return "", invalid("label", "must be up to %d of the letters a to z, digits and . _ - + @, starting with a letter or digit", longest)
	}
	return label, nil
}

// RemovePoolKey removes the key with this id or label from the pool, or returns ErrNoKey.
func (s *Service) RemovePoolKey(ctx context.Context, tenant uuid.UUID, name string) error {
	removed, err := s.queries.RemovePoolKey(ctx, store.RemovePoolKeyParams{TenantID: tenant, Name: Canonical(name)})
	if err == nil && removed == 0 {
		return ErrNoKey
	}
	return s.changed("remove a key from the pool", err)
}

// KeyFallback reports whether the pool serves a user whose own key is refused.
func (s *Service) KeyFallback(ctx context.Context, tenant uuid.UUID) (bool, error) {
	allowed, err := s.queries.GetKeyFallback(ctx, tenant)
	if err != nil {
		return false, fmt.Errorf("read whether keys may fall back: %w", err)
	}
	return allowed, nil
}

// SetKeyFallback allows or forbids that.
func (s *Service) SetKeyFallback(ctx context.Context, tenant uuid.UUID, allowed bool) error {
	return s.changed("set whether keys may fall back", s.queries.SetKeyFallback(ctx, store.SetKeyFallbackParams{ID: tenant, KeyFallback: allowed}))
}
