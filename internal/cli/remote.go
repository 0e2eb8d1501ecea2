package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// maxSmallRead bounds a token's file and an error's body.
const maxSmallRead = 64 << 10

// RemoteOptions are the flags of every command that calls a running gateway.
type RemoteOptions struct {
	url, tokenFile, dataDir string
	flags                   *pflag.FlagSet
}

// AddFlags declares the flags.
func (o *RemoteOptions) AddFlags(flags *pflag.FlagSet) {
	o.flags = flags
	flags.StringVar(&o.url, "url", "", "base URL of the gateway (default: GATEWAY_LISTEN, else http://"+DefaultListen+")")
	flags.StringVar(&o.tokenFile, "token-file", "", "file that holds a Pleat token (default: GATEWAY_TOKEN, else admin.token for a loopback URL)")
	flags.StringVar(&o.dataDir, "data-dir", "", "folder that holds admin.token (default ~/.local/share/pleat)")
}

// Remote is a connection to a gateway. Through it and its admin client, any reply but a success
// is an error that holds the API's message.
type Remote struct {
	URL      *url.URL
	Loopback bool
	Admin    *api.ClientWithResponses
	// NoToken says why there is no token. Calls then go without one.
	NoToken error
	token   string
	client  *http.Client
}

// Connect makes no call. It succeeds without a token, so a command that needs one checks NoToken.
func (o *RemoteOptions) Connect(env Environment) (*Remote, error) {
	base, err := gatewayURL(cmp.Or(tenants.Trim(o.url), localURL(env("GATEWAY_LISTEN"))))
	if err != nil {
		return nil, err
	}
	r := &Remote{URL: base, Loopback: isLoopback(base), client: &http.Client{
		// A redirect would turn a change into a GET, or carry the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	r.token, r.NoToken = o.token(env, r.Loopback)
	r.Admin, err = api.NewClientWithResponses(base.String(), api.WithHTTPClient(r))
	return r, err
}

// localURL is where a gateway that listens on address is reached from the same machine.
func localURL(address string) string {
	address = ListenAddress(address)
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

// gatewayURL reads a base URL. Without a scheme it is HTTPS, or HTTP on loopback.
func gatewayURL(text string) (*url.URL, error) {
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + ListenAddress(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		// Without the text, which may hold a password.
		return nil, errors.New("--url must look like https://HOST[:PORT][/PATH], with no user, query or fragment")
	}
	if bare && isLoopback(u) {
		u.Scheme = "http"
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1"), ""
	return u, nil
}

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return err == nil && address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// token finds the caller's token. The local admin's never leaves the machine unasked.
func (o *RemoteOptions) token(env Environment, loopback bool) (string, error) {
	const how = "set GATEWAY_TOKEN or give --token-file"
	if o.flags.Changed("token-file") {
		token, err := readToken(tenants.Trim(o.tokenFile))
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		return token, nil
	}
	switch token, err := env.Secret("GATEWAY_TOKEN"); {
	case err != nil:
		return "", err
	case token != "":
		return oneToken(token)
	case !loopback:
		return "", errors.New("no token, and admin.token is only sent to a loopback URL; " + how)
	}
	dir, err := env.DataDir(o.dataDir)
	if err != nil {
		return "", fmt.Errorf("no token; %s (%w)", how, err)
	}
	path := filepath.Join(dir, "admin.token")
	token, err := readToken(path)
	if err != nil {
		return "", fmt.Errorf("no token in %s (%w); %s", path, err, how)
	}
	return token, nil
}

// readToken leaves the path out of its errors, since it may be a token in the wrong place.
func readToken(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	return tokenFrom(file)
}

func tokenFrom(in io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(in, maxSmallRead))
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	return oneToken(string(content))
}

func oneToken(text string) (string, error) {
	if text = tenants.Trim(text); text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token or key must be one word of ASCII")
	}
	return text, nil
}

// Do sends a request with the token.
func (r *Remote) Do(request *http.Request) (*http.Response, error) {
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	reply, err := r.client.Do(request)
	if err != nil || reply.StatusCode < http.StatusMultipleChoices {
		return reply, err
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxSmallRead)) // The status says enough without it.
	message := string(upstream.ReadRefusal(body))
	if location := reply.Header.Get("Location"); location != "" {
		message = fmt.Sprintf("%s redirects to %q; give --url the address that it ends at", r.URL, location)
	}
	return nil, &remoteError{reply.StatusCode, reply.Header, cmp.Or(message, fmt.Sprintf("%s answered with status %d", request.URL, reply.StatusCode))}
}

// remoteError is a refusal by the gateway. Its text is the API's own message, not yet safe for
// a terminal.
type remoteError struct {
	status  int
	header  http.Header
	message string
}

func (e *remoteError) Error() string { return e.message }

// HTTPStatus returns the reply's status.
func (e *remoteError) HTTPStatus() int { return e.status }

// Header returns the reply's header.
func (e *remoteError) Header() http.Header { return e.header }
