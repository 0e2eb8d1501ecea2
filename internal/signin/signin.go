// Package signin lets people in without a token from an admin: through their tenant's OpenID
// Connect provider, or with an invite. It is an OAuth authorization server for the device flow
// (RFC 8628) with rotating refresh tokens, and keeps all of its state in Postgres.
package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	cachedProviders = 1024
	sweepInterval   = 5 * time.Minute
)

// Config tunes sign-in. The zero value is right for a gateway that clients reach directly.
type Config struct {
	// PublicURL is where people reach the gateway. If it is empty, each request's Host says so.
	PublicURL string
	// TrustedProxies are the peers whose X-Forwarded-For names the client.
	TrustedProxies []netip.Prefix
	// AccessLifetime is that of an access token; zero means an hour.
	AccessLifetime time.Duration
	// PollInterval is how long a device waits between polls, in whole seconds; zero means two.
	PollInterval time.Duration
}

// Service is safe for concurrent use. Get one from Open.
type Service struct {
	config  Config
	db      store.DB
	queries *store.Queries
	keyring *secrets.Keyring
	guard   *egress.Guard
	people  *tenants.Service
	logger  *slog.Logger
	pages   *template.Template

	providers *lru.Cache[string, *providerSlot]
	stop      context.CancelFunc
	sweeping  sync.WaitGroup
}

// Open returns a Service, and has people accept the JWTs of the tenants' issuers. Every call to a
// provider passes guard. The caller must Close it.
func Open(config Config, pool *pgxpool.Pool, keyring *secrets.Keyring, guard *egress.Guard, people *tenants.Service, logger *slog.Logger) (_ *Service, err error) {
	config.AccessLifetime = cmp.Or(config.AccessLifetime, time.Hour)
	config.PollInterval = max(cmp.Or(config.PollInterval, 2*time.Second), time.Second)
	if config.PublicURL, err = CleanPublicURL(config.PublicURL); err != nil {
		return nil, err
	}
	db := store.DB{Pool: pool}
	s := &Service{config: config, db: db, queries: store.New(db), keyring: keyring, guard: guard, people: people, logger: logger}
	if s.providers, err = lru.New[string, *providerSlot](cachedProviders); err != nil {
		return nil, fmt.Errorf("make the cache of providers: %w", err)
	}
	if s.pages, err = template.New("").Parse(pageTemplate); err != nil {
		return nil, fmt.Errorf("parse the sign-in page: %w", err)
	}
	people.Federate(s.acceptJWT)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.sweeping.Go(func() { s.sweepRegularly(ctx) })
	return s, nil
}

// Close stops the work in the background.
func (s *Service) Close() {
	s.stop()
	s.sweeping.Wait()
}

// Route is one path of the protocol, in which :name stands for any one segment. None needs a token.
type Route struct {
	Method, Path string
	Handler      http.Handler
}

// Routes returns the protocol's paths.
func (s *Service) Routes() []Route {
	return []Route{
		{http.MethodGet, "/.well-known/oauth-authorization-server", s.endpoint(s.metadata)},
		{http.MethodPost, "/oauth/device", s.endpoint(s.startDevice)},
		{http.MethodPost, "/oauth/token", s.endpoint(s.token)},
		{http.MethodPost, "/oauth/revoke", s.endpoint(s.revoke)},
		{http.MethodGet, "/device", s.page(s.showDevice)},
		{http.MethodPost, "/device", http.NewCrossOriginProtection().Handler(s.page(s.decideDevice))},
		{http.MethodGet, callbackPrefix + ":tenant", s.page(s.callback)},
	}
}

// CleanPublicURL returns Config.PublicURL without a final slash, or says what is wrong with it.
func CleanPublicURL(text string) (string, error) {
	if text = tenants.Trim(text); text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") || !confidential(u) {
		return "", errors.New("--public-url must be like https://pleat.example.com, with no query; plain http is for loopback only")
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/"), nil
}

// confidential reports whether what is sent to u stays unread on its way.
func confidential(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && loopback(u.Hostname())
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// baseURL trusts no forwarding header. A false Host misleads only its sender: replies are never
// cached, and a provider redirects only to the URL that is registered with it.
func (s *Service) baseURL(r *http.Request) string {
	if s.config.PublicURL != "" {
		return s.config.PublicURL
	}
	u := url.URL{Scheme: "https", Host: r.Host}
	if r.TLS == nil && loopback(u.Hostname()) {
		u.Scheme = "http"
	}
	return u.String()
}

// newSecret returns 256 random bits after a prefix by which a scanner can know them.
func newSecret(prefix string) string { return prefix + strings.ToLower(rand.Text()+rand.Text()) }

// hash is what the database holds of a secret. Secrets ignore letter case and outer spaces.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(tenants.Canonical(secret)))
	return sum[:]
}

// seal encrypts v so that it opens only for the same purpose and owner.
func (s *Service) seal(purpose string, owner uuid.UUID, v any) []byte {
	plain, _ := json.Marshal(v) // This package seals only text and JSON that it has parsed.
	return s.keyring.Seal(nil, plain, append([]byte("signin "+purpose), owner[:]...))
}

func (s *Service) unseal(purpose string, owner uuid.UUID, sealed []byte, v any) error {
	plain, err := s.keyring.Open(sealed, append([]byte("signin "+purpose), owner[:]...))
	if err != nil {
		return fmt.Errorf("open a stored %s: %w", purpose, err)
	}
	return json.Unmarshal(plain, v)
}

func invalid(field, format string, args ...any) error {
	return &pleat.FieldError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
