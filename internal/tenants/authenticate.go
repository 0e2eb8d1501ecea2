package tenants

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	// cachedTokens bounds the cache, at about a kilobyte an entry.
	cachedTokens = 1 << 15
	// maxStaleness is how long a cached caller serves after Postgres last vouched for it.
	maxStaleness = 5 * time.Minute
	// lookupTimeout keeps a hung database from holding a request.
	lookupTimeout = 5 * time.Second
)

// ErrUnavailable reports a token that cannot be checked while the database is away.
var ErrUnavailable = errors.New("the gateway cannot reach its database to check the token; try again shortly")

// Identity is the holder of a valid token. It is shared between requests and must not be changed.
type Identity struct {
	UserRef
	TenantName, Name string
	Role             Role
	TokenID          uuid.UUID
	TokenExpires     time.Time
	Key              KeySource
	// Caller is what the engine needs. Its APIKey is empty if Key is KeyNone.
	Caller pleat.Caller
}

// tokenDigest keys the cache, so that memory holds no token and a lookup's timing tells nothing of one.
type tokenDigest [sha256.Size]byte

// credential is a JWT whose signature has been verified.
type credential struct {
	id      uuid.UUID
	expires time.Time
	verdict atomic.Pointer[verdict]
}

// verdict is what the database said about a credential.
type verdict struct {
	// epoch and at were read before the database was asked.
	epoch uint64
	at    time.Time
	// identity is nil if the token is revoked or its row is gone.
	identity *Identity
}

// Authenticate returns the holder of token. It asks the database only about a token that it has not
// seen lately. Its errors are ErrNotAToken, ErrForeignToken, ErrExpiredToken, ErrRevokedToken, and
// one that wraps ErrUnavailable.
func (s *Service) Authenticate(ctx context.Context, token string) (*Identity, error) {
	c, err := s.credential(token)
	if err != nil {
		return nil, err
	}
	now := s.now()
	if !now.Before(c.expires) {
		return nil, ErrExpiredToken
	}
	v := c.verdict.Load()
	if !s.holds(v, now) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		verdicts, err := s.resolve(ctx, []*credential{c})
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		v = verdicts[0]
	}
	if v.identity == nil {
		return nil, ErrRevokedToken
	}
	return v.identity, nil
}

// credential caches only tokens that we signed, so strangers cannot push anything out.
func (s *Service) credential(token string) (*credential, error) {
	if len(token) > maxTokenLength {
		return nil, ErrNotAToken
	}
	var stack [512]byte
	digest := tokenDigest(sha256.Sum256(append(stack[:0], token...)))
	if c, ok := s.credentials.Get(digest); ok {
		return c, nil
	}
	id, expires, err := s.signer.verify(token)
	if err != nil {
		return nil, err
	}
	c := &credential{id: id, expires: expires}
	s.credentials.Add(digest, c)
	return c, nil
}

// holds reports whether nothing is known to have changed since v, and that knowledge is recent.
func (s *Service) holds(v *verdict, now time.Time) bool {
	// Read before the epoch: a poll that finds a change advances the epoch first.
	polled := *s.changes.polled.Load()
	return v != nil && v.epoch == s.changes.epoch.Load() &&
		(now.Sub(polled) < maxStaleness || now.Sub(v.at) < maxStaleness)
}

// resolve asks the database about the credentials in one query, and stores and returns a verdict for each.
func (s *Service) resolve(ctx context.Context, credentials []*credential) ([]*verdict, error) {
	epoch, at := s.changes.epoch.Load(), s.now()
	ids := make([]uuid.UUID, len(credentials))
	for i, c := range credentials {
		ids[i] = c.id
	}
	rows, err := s.queries.ResolveTokens(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("look up tokens: %w", err)
	}
	identities := make(map[uuid.UUID]*Identity, len(rows))
	for _, row := range rows {
		identities[row.ID] = s.identify(ctx, row)
	}
	verdicts := make([]*verdict, len(credentials))
	for i, c := range credentials {
		verdicts[i] = &verdict{epoch: epoch, at: at, identity: identities[c.id]}
		c.verdict.Store(verdicts[i])
	}
	return verdicts, nil
}

// identify does not fail on a damaged key or setting, since repairing one takes a working token.
func (s *Service) identify(ctx context.Context, row store.ResolveTokensRow) *Identity {
	id := &Identity{
		UserRef: UserRef{Tenant: row.TenantID, ID: row.UserID}, TenantName: row.TenantName, Name: row.Name,
		Role: Role(row.Role), TokenID: row.ID, TokenExpires: row.ExpiresAt,
		Key: chooseKey(row.OwnKey != nil, row.TeamKey != nil),
	}
	id.Caller.Owner = pleat.Owner{Tenant: row.TenantID.String(), User: row.UserID.String()}

	settings, err := validOverrides(row.Settings)
	if err != nil {
		s.logger.ErrorContext(ctx, "stored settings are not valid; using the defaults", "tenant", row.TenantName, "error", err)
		settings.Settings = pleat.DefaultSettings()
	}
	id.Caller.Settings = settings.Settings
	id.Caller.Reranking = s.reranking(row.TenantID, row.Reranker, row.RerankerKey)

	if id.Key == KeyNone {
		return id
	}
	sealed, holder := row.OwnKey, row.UserID
	if id.Key == KeyTeam {
		sealed, holder = row.TeamKey, uuid.Nil
	}
	key, err := s.keyring.Open(sealed, keyContext(row.TenantID, holder))
	if err != nil {
		// A damaged personal key must not move the user's spend to the team.
		s.logger.ErrorContext(ctx, "a stored upstream key is damaged; set it again", "tenant", row.TenantName, "user", row.Name, "source", id.Key)
		id.Key = KeyNone
	}
	if id.Key == KeyTeam {
		id.Caller.Pool = []pleat.Key{{Secret: string(key)}}
	} else {
		id.Caller.Key.Secret = string(key)
	}
	return id
}
