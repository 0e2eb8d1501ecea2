// Package oidctest runs a strict OpenID Connect provider on loopback, for tests.
//
// Its login page has one button for each user, with the id "user-" and the user's subject, and
// one with the id "cancel".
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/egress"
)

// The one client that a provider knows.
const (
	ClientID     = "pleat-test-client"
	ClientSecret = "pleat-test-client-secret"
)

// User is an account at the provider.
type User struct {
	Subject, Email string
	Groups         []string
	// Unverified makes email_verified false.
	Unverified bool
}

// Behaviour holds the ways in which providers differ. The zero value is a healthy, generous one.
type Behaviour struct {
	// Down answers everything with 503.
	Down bool
	// NoRefreshToken withholds refresh tokens, and NoIDTokenOnRefresh the ID token of a renewal.
	NoRefreshToken, NoIDTokenOnRefresh bool
	// ThinIDToken leaves email and groups to the userinfo endpoint.
	ThinIDToken bool
	// NoIssParameter leaves the issuer (RFC 9207) out of the redirect back.
	NoIssParameter bool
	// KeysURL, unless empty, is announced in place of the provider's own jwks_uri.
	KeysURL string
}

// Provider is a running provider. It is safe for concurrent use, and stops when the test ends.
type Provider struct {
	// URL is the issuer.
	URL string

	tb        testing.TB
	mu        sync.Mutex
	behaviour Behaviour
	users     map[string]User
	key       jose.JSONWebKey
	fetches   int
	codes     map[string]authorization
	// refresh and access map tokens to subjects.
	refresh, access map[string]string
}

// Start returns a provider that knows the users.
func Start(tb testing.TB, users ...User) *Provider {
	tb.Helper()
	p := &Provider{tb: tb, users: map[string]User{}, codes: map[string]authorization{}, refresh: map[string]string{}, access: map[string]string{}}
	p.RotateKey()
	for _, u := range users {
		p.SetUser(u)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", p.discovery)
	mux.HandleFunc("GET /keys", p.keys)
	mux.HandleFunc("/authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("GET /userinfo", p.userinfo)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.behaviour.Down {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	p.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	tb.Cleanup(server.Close)
	return p
}

// Host returns what a gateway's egress guard must allow.
func (p *Provider) Host() egress.Host {
	host, err := egress.ParseHost(strings.TrimPrefix(p.URL, "http://"))
	require.NoError(p.tb, err)
	return host
}

// Behave replaces the provider's behaviour.
func (p *Provider) Behave(b Behaviour) { p.locked(func() { p.behaviour = b }) }

// SetUser adds a user, or replaces the one with the same subject.
func (p *Provider) SetUser(u User) { p.locked(func() { p.users[u.Subject] = u }) }

// RemoveUser deletes a user, whose refresh tokens then fail with invalid_grant.
func (p *Provider) RemoveUser(subject string) { p.locked(func() { delete(p.users, subject) }) }

// RotateKey replaces the signing key, and withdraws the old one.
func (p *Provider) RotateKey() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(p.tb, err)
	p.locked(func() { p.key = jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256", Use: "sig"} })
}

// KeyFetches returns how often the keys were fetched.
func (p *Provider) KeyFetches() (n int) {
	p.locked(func() { n = p.fetches })
	return n
}

// UnusedCodes returns how many of its codes nobody has shown to the token endpoint.
func (p *Provider) UnusedCodes() (n int) {
	p.locked(func() { n = len(p.codes) })
	return n
}

// Claims are those of an ID token.
type Claims struct {
	jwt.RegisteredClaims
	Email         string   `json:"email,omitempty"`
	Groups        []string `json:"groups,omitempty"`
	EmailVerified bool     `json:"email_verified"`
	Nonce         string   `json:"nonce,omitempty"`
	Party         string   `json:"azp,omitempty"`
}

// JWT returns a signed token of a user, valid for an hour. Each change may alter its claims.
func (p *Provider) JWT(subject string, changes ...func(*Claims)) (token string) {
	p.locked(func() {
		claims := p.claims(subject)
		for _, change := range changes {
			change(&claims)
		}
		token = p.sign(claims)
	})
	return token
}

func (p *Provider) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

func (p *Provider) claims(subject string) Claims {
	now, user := time.Now(), p.users[subject]
	return Claims{Email: user.Email, Groups: user.Groups, EmailVerified: !user.Unverified, RegisteredClaims: jwt.RegisteredClaims{
		Issuer: p.URL, Subject: subject, Audience: jwt.ClaimStrings{ClientID}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(time.Hour)),
	}}
}

func (p *Provider) sign(claims Claims) string {
	token := jwt.NewWithClaims(jwt.SigningMethodES256, claims)
	token.Header["kid"] = p.key.KeyID
	signed, err := token.SignedString(p.key.Key)
	if err != nil {
		p.tb.Errorf("sign a token: %v", err)
	}
	return signed
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller sees a cut reply.
}
