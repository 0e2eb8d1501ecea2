// Package upstream is the one client of the Anthropic API. It sends requests under a given key,
// reads the usage out of replies without changing them, and knows the API's errors.
package upstream

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// DefaultURL is the API's own address.
	DefaultURL = "https://api.anthropic.com"
	// Version is the API version of the requests that Pleat itself makes.
	Version = "2023-06-01"
)

// Client sends requests to one base URL. It follows no redirects, since they would carry the key
// elsewhere. It is safe for concurrent use.
type Client struct {
	base      url.URL
	transport http.RoundTripper
}

// New returns a client. An empty base means DefaultURL, and a nil transport NewTransport.
func New(base string, transport http.RoundTripper) (*Client, error) {
	if base = strings.TrimSpace(base); base == "" {
		base = DefaultURL
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, fmt.Errorf("the upstream must be an http or https URL without credentials or a query, such as %s", DefaultURL)
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1"), ""
	if transport == nil {
		transport = NewTransport()
	}
	return &Client{base: *u, transport: transport}, nil
}

// NewTransport returns a transport for many long streams to one host. It uses no proxy and sets no limit on the wait
// for a reply, which may take an hour.
func NewTransport() *http.Transport {
	return &http.Transport{
		DialContext:         dial,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // usage is read from the bytes that pass
	}
}

// Request is one call of the API.
type Request struct {
	Method string
	// Path is decoded and starts with /v1; Query is as on the wire.
	Path, Query string
	// Header becomes the request's, and must hold no credentials. Nil means that of a JSON call by Pleat itself.
	Header http.Header
	Key    string
	// Body is sent if Stream is nil. Length is Stream's, or -1 if that is unknown.
	Body   *bytes.Reader
	Stream io.ReadCloser
	Length int64
}

// Outcome is how a call of Pleat's own ended.
type Outcome struct {
	Started time.Time
	// Reply is nil if none came. Its body has been closed.
	Reply *http.Response
	// Body is that of a successful reply.
	Body []byte
}

// Account is a client and a key for Pleat's own calls.
type Account struct {
	Client *Client
	Key    string
	// Observe, if not nil, is told of each call when it ends.
	Observe func(Outcome)
}

// Do sends a request and returns when the reply's headers have arrived.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	target := c.base
	target.Path, target.RawQuery = target.Path+r.Path, r.Query
	if r.Header == nil {
		r.Header = http.Header{"Anthropic-Version": {Version}, "Content-Type": {"application/json"}, "User-Agent": {"pleat"}}
	}
	if r.Key != "" { // an embedding host may authenticate in another way
		r.Header["X-Api-Key"] = []string{r.Key}
	}
	out := http.Request{Method: r.Method, URL: &target, Header: r.Header}
	switch {
	case r.Stream != nil && r.Length != 0:
		out.Body, out.ContentLength = r.Stream, r.Length
	case r.Body != nil && r.Body.Len() > 0:
		start := *r.Body
		defer start.Reset(nil) // the reply keeps the request, and must not keep its bytes
		out.GetBody = func() (io.ReadCloser, error) { again := start; return io.NopCloser(&again), nil }
		out.Body, out.ContentLength = io.NopCloser(r.Body), int64(r.Body.Len())
	}
	return c.transport.RoundTrip(out.WithContext(ctx))
}
