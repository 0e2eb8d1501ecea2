package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/login"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// maxSmallRead bounds a token's file and an error's body.
const maxSmallRead = 64 << 10

// RemoteOptions are the flags of every command that calls a running gateway.
type RemoteOptions struct {
	url, tokenFile, dataDir, configDir string
	flags                              *pflag.FlagSet
}

// AddFlags declares the flags.
func (o *RemoteOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.url, "url", "", "base URL of the gateway (default: GATEWAY_LISTEN, else your latest sign-in, else http://"+DefaultListen+")")
	o.addTokenFlags(flags)
	o.addConfigFlag(flags)
}

func (o *RemoteOptions) addTokenFlags(flags *pflag.FlagSet) {
	o.flags = flags
	flags.StringVar(&o.tokenFile, "token-file", "", "file that holds a Pleat token (default: GATEWAY_TOKEN, else your sign-in, else admin.token for a loopback URL)")
	flags.StringVar(&o.dataDir, "data-dir", "", "folder that holds admin.token (default ~/.local/share/pleat)")
}

func (o *RemoteOptions) addConfigFlag(flags *pflag.FlagSet) {
	flags.StringVar(&o.configDir, "config-dir", "", "folder that holds your sign-ins (default ~/.config/pleat)")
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

// Connect makes no call, except to renew a sign-in. It succeeds without a token, so a command that
// needs one checks NoToken.
func (o *RemoteOptions) Connect(env Environment) (*Remote, error) {
	token, noToken := o.givenToken(env)
	store, noStore := env.logins(o.configDir)
	// Whoever names a token or a data folder does not mean their sign-in, nor its gateway.
	signedIn := token == "" && noToken == nil && noStore == nil && o.dataDir == ""
	address := tenants.Trim(o.url)
	if address == "" && signedIn && env("GATEWAY_LISTEN") == "" {
		address = store.Latest()
	}
	base, err := gatewayURL("--url", cmp.Or(address, localURL(env("GATEWAY_LISTEN"))))
	if err != nil {
		return nil, err
	}
	if signedIn {
		token, noToken = store.Token(context.Background(), base)
	}
	if token == "" && (noToken == nil || errors.Is(noToken, login.ErrNone)) {
		token, noToken = o.adminToken(env, base)
	}
	r, err := newRemote(base, token)
	r.NoToken = safeError(noToken)
	return r, err
}

func newRemote(base *url.URL, token string) (r *Remote, err error) {
	r = &Remote{URL: base, Loopback: login.IsLoopback(base), token: token, client: &http.Client{
		// A redirect would turn a change into a GET, or carry the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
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

// gatewayURL reads a base URL, which its error calls name. Without a scheme it is HTTPS, or HTTP on loopback.
func gatewayURL(name, text string) (*url.URL, error) {
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + ListenAddress(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		// Without the text, which may hold a password.
		return nil, errors.New(name + " must look like https://HOST[:PORT][/PATH], with no user, query or fragment")
	}
	if bare && login.IsLoopback(u) {
		u.Scheme = "http"
	}
	// One spelling, since sign-ins are stored by URL.
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1"), ""
	return u, nil
}

// givenToken returns the token that a flag or a variable names, or "".
func (o *RemoteOptions) givenToken(env Environment) (string, error) {
	if o.flags.Changed("token-file") {
		path, _ := env.ExpandHome(tenants.Trim(o.tokenFile))
		token, err := readToken(path)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		return token, nil
	}
	token, err := env.Secret("GATEWAY_TOKEN")
	if err != nil || token == "" {
		return "", err
	}
	return oneToken(token)
}

// adminToken returns the local admin's token, which never leaves the machine unasked.
func (o *RemoteOptions) adminToken(env Environment, base *url.URL) (string, error) {
	const how = "run `gateway login URL`, set GATEWAY_TOKEN or give --token-file"
	if !login.IsLoopback(base) {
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
	return oneToken(textOf(content))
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

func unauthorized(err error) bool {
	refusal, ok := errors.AsType[*remoteError](err)
	return ok && refusal.status == http.StatusUnauthorized
}
