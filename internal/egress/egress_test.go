package egress_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/egress"
)

// provider is a name that httptest's certificate covers. No test dials anything but its own mock.
const (
	provider = "example.com"
	outside  = "11.22.33.44"
)

// network is a fake resolver and dialer: every address leads to one mock on loopback.
type network struct {
	*egress.Guard
	mu      sync.Mutex
	dialled []string
}

func newNetwork(t *testing.T, mock *httptest.Server, answers []string, allowed ...string) *network {
	t.Helper()
	n := &network{}
	config := egress.Config{
		Providers: []string{provider},
		Resolve: func(context.Context, string, string) (addresses []netip.Addr, err error) {
			for _, a := range answers {
				addresses = append(addresses, netip.MustParseAddr(a))
			}
			return addresses, nil
		},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			if n.dialled = append(n.dialled, address); mock == nil {
				return nil, &net.OpError{Op: "dial", Err: errors.New("nobody is there")}
			}
			return new(net.Dialer).DialContext(ctx, "tcp", mock.Listener.Addr().String())
		},
	}
	if mock != nil {
		t.Cleanup(mock.Close)
		config.TLS = mock.Client().Transport.(*http.Transport).TLSClientConfig
	}
	for _, text := range allowed {
		host, err := egress.ParseHost(text)
		require.NoError(t, err)
		config.Allowed = append(config.Allowed, host)
	}
	n.Guard = egress.New(config)
	t.Cleanup(n.Close)
	return n
}

// call is a GET, or with a key a POST.
func (n *network) call(t *testing.T, url, key string) (string, error) {
	t.Helper()
	method, body := http.MethodGet, io.Reader(nil)
	if key != "" {
		method, body = http.MethodPost, strings.NewReader("text")
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	if key != "" {
		request.Header.Set("Authorization", key)
	}
	reply, err := n.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

// echo redirects to the query's "to", and otherwise says what arrived.
func echo(w http.ResponseWriter, r *http.Request) {
	switch to := r.URL.Query().Get("to"); {
	case r.URL.Path == "/loop":
		http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
	case to != "":
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, r.Host+"|"+r.Header.Get("Authorization")+"|"+string(body)+"|"+r.Referer())
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, nil, nil, "Any.test", "one.test:8080", "[fd00::1]:80")
	for raw, want := range map[string]string{
		" HTTPS://Example.COM.:443/v2/Rerank#x\r\n": "https://example.com/v2/Rerank", //nolint:gocritic // Untidy on purpose.
		"http://any.test:9/a":                       "http://any.test:9/a",
		"https://one.test:08080":                    "https://one.test:8080",
		"http://[FD00:0::1]/":                       "http://[fd00::1]/",
	} {
		u, err := n.Check(raw)
		require.NoError(t, err, raw)
		assert.Equal(t, want, u.String())
	}
	for raw, want := range map[string]string{
		"http://example.com":                  "only over https",
		"https://example.com:8443":            "only over https",
		"https://example.com.other.test":      "--allow-host example.com.other.test:443",
		"https://sub.example.com":             "--allow-host",
		"https://example.com@other.test":      "user name",
		"https://u:p@example.com":             "user name",
		"http://one.test":                     "--allow-host one.test:80",
		"http://any.test:0":                   "must be a URL",
		"ftp://any.test":                      "must be a URL",
		"any.test/rerank":                     "must be a URL",
		"https://ex\u0430mple.com":            "must be a URL",
		"https://" + strings.Repeat("a", 3e3): "longer than",
	} {
		_, err := n.Check(raw)
		require.ErrorContains(t, err, want, raw)
	}
	assert.Empty(t, n.dialled)
}

func TestParseHostRefusesWhatIsNoHost(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "*", "*.a.test", "http://a.test", "a.test/x", "a.test:", "a.test:0", "a.test:65536", ":80", "10.0.0.0/8", "a b"} {
		_, err := egress.ParseHost(text)
		require.Error(t, err, text)
	}
}

func TestProviderIsDialledOnlyAtPublicAddresses(t *testing.T) {
	t.Parallel()
	inside := strings.Fields(`127.0.0.1 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 198.18.0.1
		192.0.2.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.1.2.3 ::10.1.2.3
		64:ff9b::10.1.2.3 64:ff9b:1::1 2002:a01:203:: 2001::1 2001:db8::1`)
	n := newNetwork(t, nil, inside)
	_, err := n.call(t, "https://example.com", "")
	require.ErrorContains(t, err, "no public address")
	assert.Empty(t, n.dialled)

	n = newNetwork(t, nil, append(inside, "::ffff:"+outside, "2a00::1", "64:ff9b::b16:212c"))
	_, err = n.call(t, "https://example.com", "")
	require.ErrorContains(t, err, "does not take the connection")
	assert.Equal(t, []string{outside + ":443", "[2a00::1]:443", "[64:ff9b::b16:212c]:443"}, n.dialled)
}

func TestProviderIsReachedByItsCheckedAddressUnderItsName(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, httptest.NewTLSServer(http.HandlerFunc(echo)), []string{outside}, "other.test")
	got, err := n.call(t, "https://example.com", "key")
	require.NoError(t, err)
	assert.Equal(t, "example.com|key|text|", got)
	assert.Equal(t, []string{outside + ":443"}, n.dialled)

	_, err = n.call(t, "https://example.com/?to=http://example.com/", "")
	require.ErrorContains(t, err, "not allowed")
	_, err = n.call(t, "https://other.test", "key")
	require.ErrorContains(t, err, "certificate is not trusted")
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, httptest.NewServer(http.HandlerFunc(echo)), nil, "a.test", "sub.a.test")
	for _, c := range []struct{ url, key, want, refusal string }{
		{url: "http://a.test/?to=/next", key: "key", want: "a.test|key|text|"},
		{url: "http://a.test/?to=http://sub.a.test/", want: "sub.a.test|||"},
		{url: "http://a.test/?to=http://sub.a.test/private", key: "key", refusal: "another host"},
		{url: "http://a.test/?to=http://a.test:81/private", key: "key", refusal: "another host"},
		{url: "http://a.test/?to=http://private.test/", refusal: "not allowed"},
		{url: "http://a.test/?to=http://%25private/", refusal: "no HTTP reply"},
		{url: "http://a.test/loop", refusal: "too often"},
		{url: "http://b.test/", refusal: "--allow-host b.test:80"},
		{url: "https://a.test/", refusal: "plain http"},
	} {
		got, err := n.call(t, c.url, c.key)
		if assert.Equal(t, c.want, got, c.url); c.refusal == "" {
			require.NoError(t, err, c.url)
			continue
		}
		require.ErrorContains(t, err, c.refusal, c.url)
		assert.NotContains(t, err.Error(), "private")
	}
	assert.Subset(t, []string{"a.test:80", "a.test:443", "sub.a.test:80"}, n.dialled)
}

func FuzzCheck(f *testing.F) {
	f.Add("https://Example.com.:443/a?b#c")
	f.Add("https://example.com\\@other.test")
	guard := egress.New(egress.Config{Providers: []string{provider}}) // Check uses no network.
	f.Fuzz(func(t *testing.T, raw string) {
		if u, err := guard.Check(raw); err == nil {
			assert.Regexp(t, `^https://example\.com($|[/?])`, u.String())
		}
	})
}
