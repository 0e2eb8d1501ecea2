package tenants

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/recall/rerank"
	"github.com/pleat-gateway/pleat/internal/store"
)

// The ranges of a reranker's numbers. The longest timeout leaves a test call room within an admin request's.
const (
	minRerankTimeoutMS  = 100
	maxRerankTimeoutMS  = 20_000
	minRerankCandidates = 2
)

// cachedRerankers bounds the breakers that are remembered.
const cachedRerankers = 4096

// ErrNoReranker reports a tenant whose reranking is off.
var ErrNoReranker = errors.New("no reranker is set; set one with PUT /admin/v1/reranker")

// RerankerConfig says which reranker a tenant uses. Its JSON form is what is stored.
type RerankerConfig struct {
	Provider string `json:"provider"`
	// Model and Endpoint are the provider's own if they are empty in SetReranker.
	Model      string `json:"model"`
	Endpoint   string `json:"endpoint"`
	TimeoutMS  int    `json:"timeout_ms"`
	Candidates int    `json:"candidates"`
}

// Reranker is a tenant's reranker, as all of its users may see it.
type Reranker struct {
	RerankerConfig
	HasKey    bool
	UpdatedBy string
	UpdatedAt time.Time
}

// Reranker returns the tenant's reranker, or ErrNoReranker.
func (s *Service) Reranker(ctx context.Context, tenant uuid.UUID) (Reranker, error) {
	row, err := s.rerankerRow(ctx, tenant)
	if err != nil {
		return Reranker{}, err
	}
	return describeReranker(row)
}

// Reranking returns the tenant's reranker as it is stored this instant, ready to call, or
// ErrNoReranker. Unlike a caller's, it is never skipped.
func (s *Service) Reranking(ctx context.Context, tenant uuid.UUID) (pleat.Reranking, error) {
	row, err := s.rerankerRow(ctx, tenant)
	return s.reranking(tenant, row.Config, row.SealedKey), err
}

func (s *Service) rerankerRow(ctx context.Context, tenant uuid.UUID) (store.Reranker, error) {
	row, err := s.queries.GetReranker(ctx, tenant)
	if errors.Is(err, pgx.ErrNoRows) {
		return row, ErrNoReranker
	}
	if err != nil {
		return row, fmt.Errorf("read the reranker: %w", err)
	}
	return row, nil
}

func describeReranker(row store.Reranker) (Reranker, error) {
	r := Reranker{HasKey: row.SealedKey != nil, UpdatedBy: row.UpdatedBy, UpdatedAt: row.UpdatedAt}
	if err := json.Unmarshal(row.Config, &r.RerankerConfig); err != nil {
		return r, fmt.Errorf("decode the reranker: %w", err)
	}
	return r, nil
}

// SetReranker replaces the tenant's reranker, in the name of the user by. An empty key means none.
// A nil key keeps the stored one, which is refused if the provider or the endpoint changes.
func (s *Service) SetReranker(ctx context.Context, tenant uuid.UUID, by string, c RerankerConfig, key *string) (Reranker, error) {
	c, ownHost, err := s.cleanReranker(c)
	if err != nil {
		return Reranker{}, err
	}
	change := store.SetRerankerParams{TenantID: tenant, UpdatedBy: by}
	if change.Config, err = json.Marshal(c); err != nil {
		return Reranker{}, fmt.Errorf("encode the reranker: %w", err)
	}
	if key != nil && Trim(*key) != "" {
		if change.SealedKey, err = s.sealRerankerKey(tenant, c, *key); err != nil {
			return Reranker{}, err
		}
	}
	var row store.Reranker
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		queries := store.New(tx)
		if key == nil && c.Endpoint != "" {
			if change.SealedKey, err = s.keptKey(ctx, queries, tenant, c); err != nil {
				return err
			}
		}
		if ownHost && change.SealedKey == nil {
			return invalid("api_key", "is required for %s", c.Endpoint)
		}
		row, err = queries.SetReranker(ctx, change)
		return err
	})
	if err := s.changed("store the reranker", err); err != nil {
		return Reranker{}, err
	}
	return describeReranker(row)
}

// DeleteReranker turns reranking off and deletes the key. It is no error if it was off.
func (s *Service) DeleteReranker(ctx context.Context, tenant uuid.UUID) error {
	return s.changed("delete the reranker", s.queries.DeleteReranker(ctx, tenant))
}

var modelName = regexp.MustCompile(`^[!-~]{1,200}$`)

// cleanReranker fills in the defaults, or names the mistake. ownHost says that the endpoint is a provider's own.
func (s *Service) cleanReranker(c RerankerConfig) (_ RerankerConfig, ownHost bool, err error) {
	provider, known := rerank.Find(Canonical(c.Provider))
	c.Provider, c.Model, c.Endpoint = provider.Name, cmp.Or(Trim(c.Model), provider.Model), cmp.Or(Trim(c.Endpoint), provider.Endpoint)
	switch {
	case !known:
		var names []string
		for _, p := range rerank.Providers() {
			names = append(names, p.Name)
		}
		return c, false, invalid("provider", "must be one of %s, or off", strings.Join(names, ", "))
	case !modelName.MatchString(c.Model):
		return c, false, invalid("model", "must be up to 200 ASCII characters, without spaces")
	case c.TimeoutMS < minRerankTimeoutMS || c.TimeoutMS > maxRerankTimeoutMS:
		return c, false, invalid("timeout_ms", "must be from %d to %d milliseconds", minRerankTimeoutMS, maxRerankTimeoutMS)
	case c.Candidates < minRerankCandidates || c.Candidates > rerank.MaxDocuments:
		return c, false, invalid("candidates", "must be from %d to %d", minRerankCandidates, rerank.MaxDocuments)
	case provider.Endpoint == "" && c.Endpoint != "":
		return c, false, invalid("endpoint", "must be left out: %s goes to the gateway's upstream", c.Provider)
	case provider.Endpoint == "":
		return c, false, nil
	}
	endpoint, err := s.guard.Check(c.Endpoint)
	if err != nil {
		return c, false, invalid("endpoint", "%v", err)
	}
	if endpoint.RawQuery != "" || endpoint.ForceQuery {
		return c, false, invalid("endpoint", "must have no query, since every member can read it; a key goes in api_key")
	}
	if usual, err := url.Parse(provider.Endpoint); err == nil && strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = usual.Path
	}
	c.Endpoint = endpoint.String()
	return c, slices.Contains(rerank.Hosts(), endpoint.Host), nil
}

func (s *Service) sealRerankerKey(tenant uuid.UUID, c RerankerConfig, key string) ([]byte, error) {
	if c.Endpoint == "" {
		return nil, invalid("api_key", "must be left out: %s goes under each user's upstream key", c.Provider)
	}
	key, err := cleanSecret("api_key", key)
	if err != nil {
		return nil, err
	}
	if _, _, err := s.signer.verify(key); err == nil || strings.HasPrefix(key, "sk-ant-") {
		return nil, invalid("api_key", "is a Pleat token or an Anthropic key; it needs the reranker's own key")
	}
	return s.keyring.Seal(nil, []byte(key), rerankerKeyContext(tenant, c)), nil
}

// keptKey returns the stored key, still sealed, if it was given for c's provider and endpoint; nil if there is none.
func (s *Service) keptKey(ctx context.Context, queries *store.Queries, tenant uuid.UUID, c RerankerConfig) ([]byte, error) {
	old, err := queries.LockReranker(ctx, tenant)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	if old.SealedKey != nil {
		if _, err := s.keyring.Open(old.SealedKey, rerankerKeyContext(tenant, c)); err != nil {
			return nil, invalid("api_key", `must be given again, or as "" for none: the stored key serves only the provider and endpoint that it came with`)
		}
	}
	return old.SealedKey, nil
}

// rerankerKeyContext binds a sealed key to where it may be sent.
func rerankerKeyContext(tenant uuid.UUID, c RerankerConfig) []byte {
	return slices.Concat([]byte("reranker key"), tenant[:], []byte(c.Provider+" "+c.Endpoint))
}

// rerankerID tells apart the rerankers that tenants have, and those that one has had.
type rerankerID struct {
	tenant            uuid.UUID
	config, sealedKey string
}

// sharedReranking is reranking behind one breaker for all of the tenant's callers. A changed reranker gets a new one.
func (s *Service) sharedReranking(tenant uuid.UUID, config, sealedKey []byte) pleat.Reranking {
	r := s.reranking(tenant, config, sealedKey)
	if r.Reranker == nil {
		return r
	}
	id := rerankerID{tenant, string(config), string(sealedKey)}
	r.Reranker = rerank.WithBreaker(r.Reranker)
	if shared, ok, _ := s.rerankers.PeekOrAdd(id, r.Reranker); ok {
		r.Reranker = shared
	}
	return r
}

// reranking builds what a row describes; the zero value for no row. A row that cannot be used gives
// a reranker that fails, so that the note and the test call say so.
func (s *Service) reranking(tenant uuid.UUID, config, sealedKey []byte) pleat.Reranking {
	if config == nil {
		return pleat.Reranking{}
	}
	var c RerankerConfig
	err := json.Unmarshal(config, &c)
	provider, known := rerank.Find(c.Provider)
	var key []byte
	if err == nil && sealedKey != nil {
		key, err = s.keyring.Open(sealedKey, rerankerKeyContext(tenant, c))
	}
	r := pleat.Reranking{Reranker: unusable{}, Timeout: time.Duration(c.TimeoutMS) * time.Millisecond, Candidates: c.Candidates}
	if err == nil && known {
		r.Reranker = provider.New(rerank.Config{Model: c.Model, Endpoint: c.Endpoint, Key: string(key), Client: s.guard})
	}
	return r
}

type unusable struct{}

func (unusable) Rerank(context.Context, pleat.Ranking) ([]int, error) {
	return nil, errors.New("the stored reranker is damaged or from a later release; set it again, with its key")
}
