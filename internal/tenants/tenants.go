// Package tenants keeps who may use the gateway and on what terms: tenants, users, tokens,
// upstream keys, settings and rerankers. It authenticates requests from memory.
//
// Its methods act on the tenant and user they are given. Who may call them is the server's decision.
package tenants

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Errors whose text is fit to show to the caller. Bad input is a *pleat.FieldError.
var (
	ErrNoUser    = errors.New("no such user")
	ErrNoToken   = errors.New("no such token")
	ErrNameTaken = errors.New("name: a user with this name already exists")
)

// Service is safe for concurrent use. Get one from Open.
type Service struct {
	pool    store.DB
	queries *store.Queries
	keyring *secrets.Keyring
	guard   *egress.Guard
	signer  signer
	logger  *slog.Logger
	now     func() time.Time

	federation  Federation
	credentials *lru.Cache[tokenDigest, *credential]
	rerankers   *lru.Cache[rerankerID, pleat.Reranker]
	changes     changes
	stop        context.CancelFunc
	stopped     chan struct{}
	purging     sync.WaitGroup
	purgeWanted chan struct{}
	// changing and exporting are semaphores.
	changing, exporting chan struct{}
}

// Open returns a Service on a migrated database. Until Close, it watches for changes that other
// replicas make. ctx bounds the opening only. Every URL that a tenant supplies passes guard.
func Open(ctx context.Context, pool *pgxpool.Pool, keyring *secrets.Keyring, guard *egress.Guard, logger *slog.Logger) (*Service, error) {
	return open(ctx, pool, keyring, guard, logger, time.Now)
}

func open(ctx context.Context, pool *pgxpool.Pool, keyring *secrets.Keyring, guard *egress.Guard, logger *slog.Logger, now func() time.Time) (*Service, error) {
	credentials, err := lru.New[tokenDigest, *credential](cachedTokens)
	if err != nil {
		return nil, fmt.Errorf("make the token cache: %w", err)
	}
	rerankers, err := lru.New[rerankerID, pleat.Reranker](cachedRerankers)
	if err != nil {
		return nil, fmt.Errorf("make the cache of rerankers: %w", err)
	}
	s := &Service{
		pool: store.DB{Pool: pool}, queries: store.New(store.DB{Pool: pool}), keyring: keyring, guard: guard, logger: logger, now: now,
		signer: newSigner(keyring.SigningKey(), now), credentials: credentials, rerankers: rerankers, stopped: make(chan struct{}),
		changing: make(chan struct{}, maxChanges), exporting: make(chan struct{}, maxExports), purgeWanted: make(chan struct{}, 1),
	}
	if err := s.poll(ctx); err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.watch(ctx)
	s.purging.Go(func() { s.purgeRegularly(ctx) })
	return s, nil
}

// Close stops watching for changes. It leaves the pool open.
func (s *Service) Close() {
	s.stop()
	<-s.stopped
	s.purging.Wait()
}

// Trim removes what comes along when a value is pasted or read from a file: spaces, line ends,
// a byte order mark and zero-width characters.
func Trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// Canonical returns a name, role or mode in the form in which it is stored and compared.
func Canonical(s string) string { return strings.ToLower(Trim(s)) }

func invalid(field, format string, args ...any) error {
	return &pleat.FieldError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
