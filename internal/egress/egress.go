// Package egress guards calls to URLs that a tenant supplies, so that they cannot be turned on the
// gateway's own network. It checks a URL when it is configured, before each request and redirect,
// and again on the address that it dials.
package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxURL       = 2048
	maxRedirects = 3
)

// Config says what a Guard lets through. The zero value lets nothing through.
type Config struct {
	// Providers are hosts that may be reached over https on port 443, at public addresses only.
	Providers []string
	// Allowed is what the operator allows: a host on any port, or host:port. These may be private,
	// and may speak plain http.
	Allowed []Host

	// Resolve, Dial and TLS are the system's if nil.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	TLS     *tls.Config
}

// Refusal says why the guard does not let a URL or a call through. It is fit to show and to log.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Guard is an HTTP client that reaches only what its Config allows. It uses no proxy, which would
// hide the address from it. It is safe for concurrent use.
type Guard struct {
	config Config
	client http.Client
}

// New returns a guard.
func New(c Config) *Guard {
	if c.Resolve == nil {
		c.Resolve = net.DefaultResolver.LookupNetIP
	}
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	g := &Guard{config: c}
	g.client = http.Client{CheckRedirect: g.checkRedirect, Transport: &http.Transport{
		DialContext:            g.dial,
		TLSClientConfig:        c.TLS.Clone(),
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout:    10 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        90 * time.Second,
	}}
	return g
}

// Close drops idle connections.
func (g *Guard) Close() { g.client.CloseIdleConnections() }

// Check returns the URL in its one spelling, or a Refusal. It uses no network.
func (g *Guard) Check(raw string) (*url.URL, error) {
	if len(raw) > maxURL {
		return nil, Refusal(fmt.Sprintf("is longer than %d characters", maxURL))
	}
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil {
		return nil, errNotAURL
	}
	host, err := g.check(u)
	if err != nil {
		return nil, err
	}
	if host.port == defaultPort(u.Scheme) {
		host.port = 0
	}
	u.Host, u.Fragment, u.RawFragment = host.String(), "", ""
	return u, nil
}

const errNotAURL Refusal = "must be a URL that starts with https:// or http://"

func (g *Guard) check(u *url.URL) (Host, error) {
	host, err := hostOf(u)
	switch {
	case err != nil:
		return host, err
	case u.User != nil:
		return host, Refusal("must not hold a user name or password")
	case g.allows(host), u.Scheme == "https" && g.provides(host):
		return host, nil
	case slices.Contains(g.config.Providers, host.name):
		return host, Refusal(host.name + " is reached only over https, on port 443")
	}
	return host, notAllowed(host)
}

func notAllowed(h Host) error {
	return Refusal(fmt.Sprintf("%s is not a provider's own host; the gateway's operator can allow it with --allow-host %[1]s", h))
}

func (g *Guard) allows(h Host) bool {
	return slices.Contains(g.config.Allowed, h) || slices.Contains(g.config.Allowed, Host{name: h.name})
}

func (g *Guard) provides(h Host) bool {
	return h.port == defaultPort("https") && slices.Contains(g.config.Providers, h.name)
}

// Do sends a request. One that has a body or an Authorization header follows redirects only within
// its scheme, host and port. Errors quote nothing that the other side sent.
func (g *Guard) Do(r *http.Request) (*http.Response, error) {
	if _, err := g.check(r.URL); err != nil {
		return nil, err
	}
	reply, err := g.client.Do(r)
	if err != nil {
		return nil, explain(r.Context(), err)
	}
	return reply, nil
}

// checkRedirect's errors leave the target out, since the other side wrote it.
func (g *Guard) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	from, _ := hostOf(first.URL) // Do has checked it.
	to, err := g.check(next.URL)
	private := first.Body != nil || first.Header.Get("Authorization") != ""
	switch {
	case err != nil:
		return Refusal("the reply redirects to a URL that is not allowed")
	case private && (to != from || next.URL.Scheme != first.URL.Scheme):
		return Refusal("the reply redirects to another host, where the key and the text may not follow")
	case len(via) > maxRedirects:
		return Refusal("the reply redirects too often")
	}
	next.Header.Del("Referer")
	return nil
}

// explain replaces the errors of net/http, which quote malformed replies and redirects' targets.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host's name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the host's TLS certificate is not trusted")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New("the host speaks plain http, not https")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("the host does not take the connection: %w", op.Err)
	}
	return errors.New("the connection brought no HTTP reply")
}
