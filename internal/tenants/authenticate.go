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

// ErrDisabledUser reports a good token of a user whom an admin has disabled.
var ErrDisabledUser = errors.New("the token's user is disabled")

// Identity is the holder of a valid token. It is shared between requests and must not be changed.
type Identity struct {
	UserRef
	TenantName, Name string
	Role             Role
	// Operator marks an admin who also manages the installation.
	Operator     bool
	TokenID      uuid.UUID
	TokenExpires time.Time
	Kind         Kind
	// SSO marks a user of single sign-on, or a token that one minted.
	SSO bool
	// SignIn is the sign-in with which the token ends, if any.
	SignIn *uuid.UUID
	// Access marks a token that nobody minted: a sign-in's own, or a provider's JWT.
	Access bool
	Key    KeySource
	// Caller is what the engine needs. It has no key if Key is KeyNone.
	Caller pleat.Caller

	disabled bool
}

// tokenDigest keys the cache, so that memory holds no token and a lookup's timing tells nothing of one.
type tokenDigest [sha256.Size]byte

// credential is a JWT whose signature has been verified.
type credential struct {
	id      uuid.UUID
	expires time.Time
	// federated marks a provider's JWT.
	federated bool
	verdict   atomic.Pointer[verdict]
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
// seen lately. Its errors are ErrNotAToken, ErrForeignToken, ErrExpiredToken, ErrRevokedToken,
// ErrDisabledUser, and one that wraps ErrUnavailable.
// A provider's JWT may also get one that wraps ErrProviderAway, or the reason why its holder is not let in.
func (s *Service) Authenticate(ctx context.Context, token string) (*Identity, error) {
	if len(token) > maxTokenLength {
		return nil, ErrNotAToken
	}
	var stack [512]byte
	digest := tokenDigest(sha256.Sum256(append(stack[:0], token...)))
	if c, ok := s.credentials.Get(digest); ok {
		identity, err := s.holder(ctx, c)
		// A change to its issuer has a provider's JWT judged anew.
		if !c.federated || !errors.Is(err, ErrRevokedToken) {
			return identity, err
		}
	}
	// Only verified tokens are cached, so strangers cannot push anything out.
	c, err := s.verify(ctx, token)
	if err != nil {
		return nil, err
	}
	s.credentials.Add(digest, c)
	identity, err := s.holder(ctx, c)
	if err == nil && identity.Access && identity.SignIn != nil {
		s.markReceived(ctx, c.id)
	}
	return identity, err
}

func (s *Service) verify(ctx context.Context, token string) (c *credential, err error) {
	c = new(credential)
	c.id, c.expires, err = s.signer.verify(token)
	if c.federated = errors.Is(err, ErrForeignToken) && s.federation != nil; c.federated {
		ctx, cancel := context.WithTimeout(ctx, 3*lookupTimeout) // Discovery, keys and the database.
		defer cancel()
		c.id, c.expires, err = s.federation(ctx, token)
	}
	return c, err
}

// markReceived notes that an access token has arrived, after which the refresh token that was
// traded for it can only be a replay.
func (s *Service) markReceived(ctx context.Context, id uuid.UUID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	if err := s.queries.MarkReplyReceived(ctx, id); err != nil {
		s.logger.WarnContext(ctx, "an access token's first use was not recorded", "error", err)
	}
}

func (s *Service) holder(ctx context.Context, c *credential) (*Identity, error) {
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
	if v.identity.disabled {
		return nil, ErrDisabledUser
	}
	return v.identity, nil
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
		Role: Role(row.Role), Operator: row.Operator, TokenID: row.ID, TokenExpires: row.ExpiresAt, disabled: row.Disabled,
		Kind: Kind(row.Kind), SSO: row.Sso, SignIn: row.SignInID, Access: row.Access,
	}
	id.Caller.Owner = pleat.Owner{Tenant: row.TenantID.String(), User: row.UserID.String()}
	id.Caller.Reranking = s.sharedReranking(row.TenantID, row.Reranker, row.RerankerKey)
	if err := giveSettings(&id.Caller, row); err != nil {
		s.logger.ErrorContext(ctx, "stored settings are not valid; using those of the layer above", "tenant", row.TenantName, "user", row.Name, "error", err)
	}
	if !s.giveKeys(id, row) {
		s.logger.ErrorContext(ctx, "a stored upstream key is damaged; set it again", "tenant", row.TenantName, "user", row.Name)
	}
	return id
}
