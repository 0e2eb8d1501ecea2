package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

const (
	clientID    = "pleat-cli"
	inviteGrant = "urn:pleat:params:oauth:grant-type:invite"
	callTimeout = 30 * time.Second
	maxReply    = 64 << 10
)

// Refusal is an OAuth error from the gateway. Its text is the gateway's, and may hold any character.
type Refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (r *Refusal) Error() string { return cmp.Or(r.Description, r.Code) }

// IsLoopback reports whether u names this machine.
func IsLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return err == nil && address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// CheckURL refuses a gateway to which tokens would cross a network unencrypted.
func CheckURL(gateway *url.URL) error {
	if gateway.Scheme != "https" && !IsLoopback(gateway) {
		return fmt.Errorf("%s is plain HTTP beyond this machine, which would expose tokens and prompts; use its https:// address", gateway)
	}
	return nil
}

// server is a gateway's authorization server, as RFC 8414 describes it.
type server struct {
	Device     string `json:"device_authorization_endpoint"`
	Token      string `json:"token_endpoint"`
	Revocation string `json:"revocation_endpoint"`

	gateway *url.URL
	client  *http.Client
}

func discover(ctx context.Context, gateway *url.URL) (*server, error) {
	if err := CheckURL(gateway); err != nil {
		return nil, err
	}
	s := &server{gateway: gateway, client: &http.Client{
		Timeout: callTimeout,
		// A redirect would carry a refresh token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	status, body, err := s.send(ctx, http.MethodGet, gateway.String()+"/.well-known/oauth-authorization-server", nil)
	if err != nil {
		return nil, fmt.Errorf("no gateway answers at %s: %w", gateway, err)
	}
	if status != http.StatusOK || json.Unmarshal(body, s) != nil || s.Token == "" {
		return nil, fmt.Errorf("%s offers no sign-in (status %d); check that it is a Pleat gateway's address", gateway, status)
	}
	return s, cmp.Or(s.owns(s.Token), s.owns(s.Device), s.owns(s.Revocation))
}

// owns refuses an address that is not the gateway's own.
func (s *server) owns(address string) error {
	u, err := url.Parse(address)
	if err == nil && (u.Scheme == s.gateway.Scheme && strings.EqualFold(u.Host, s.gateway.Host) ||
		(u.Scheme == "http" || u.Scheme == "https") && IsLoopback(u) && IsLoopback(s.gateway)) {
		return nil
	}
	return fmt.Errorf("%s sends its sign-in to another address, %q; use the gateway's public URL, or ask its operator to correct that", s.gateway, address)
}

func (s *server) send(ctx context.Context, method, address string, form url.Values) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(io.LimitReader(reply.Body, maxReply))
	return reply.StatusCode, body, err
}

func (s *server) oauth(ctx context.Context) (context.Context, *oauth2.Config) {
	// Left to detect the style, the library would send a refused grant a second time.
	endpoint := oauth2.Endpoint{DeviceAuthURL: s.Device, TokenURL: s.Token, AuthStyle: oauth2.AuthStyleInParams}
	return context.WithValue(ctx, oauth2.HTTPClient, s.client), &oauth2.Config{ClientID: clientID, Endpoint: endpoint}
}

// Approval is what a person needs to approve a sign-in: a page, and the code that it must show.
type Approval struct{ URL, Code string }

// A Grant is one way to sign in.
type Grant func(context.Context, *server) (*oauth2.Token, error)

// Device signs in by RFC 8628. It calls show once, then waits for the approval. The tenant may be empty.
func Device(tenant string, show func(Approval)) Grant {
	return func(ctx context.Context, s *server) (*oauth2.Token, error) {
		ctx, config := s.oauth(ctx)
		var options []oauth2.AuthCodeOption
		if tenant != "" {
			options = append(options, oauth2.SetAuthURLParam("tenant", tenant))
		}
		device, err := config.DeviceAuth(ctx, options...)
		if err != nil {
			return nil, err
		}
		page := cmp.Or(device.VerificationURIComplete, device.VerificationURI)
		if err := s.owns(page); err != nil {
			return nil, err
		}
		show(Approval{page, device.UserCode})
		token, err := config.DeviceAccessToken(ctx, device)
		if err != nil && !device.Expiry.IsZero() && time.Now().After(device.Expiry) {
			return nil, errors.New("the code expired before it was approved; run the command again")
		}
		return token, err
	}
}

// Invite signs in with a single-use invite.
func Invite(code string) Grant {
	return func(ctx context.Context, s *server) (*oauth2.Token, error) {
		ctx, config := s.oauth(context.WithoutCancel(ctx)) // An interrupt must not waste the invite.
		return config.Exchange(ctx, "", oauth2.SetAuthURLParam("grant_type", inviteGrant), oauth2.SetAuthURLParam("invite", code))
	}
}

func (s *server) refresh(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	ctx, config := s.oauth(ctx)
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	return token, plain(err)
}

// revoke ends a sign-in by RFC 7009.
func revoke(ctx context.Context, gateway *url.URL, refreshToken string) error {
	s, err := discover(ctx, gateway)
	if err != nil {
		return err
	}
	form := url.Values{"client_id": {clientID}, "token": {refreshToken}, "token_type_hint": {"refresh_token"}}
	status, body, err := s.send(ctx, http.MethodPost, s.Revocation, form)
	if err != nil || status == http.StatusOK {
		return err
	}
	return refusalOf(status, body)
}

// plain replaces the library's error, which quotes the whole reply.
func plain(err error) error {
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refusalOf(reply.Response.StatusCode, reply.Body)
	}
	return err
}

func refusalOf(status int, body []byte) error {
	var refusal Refusal
	if json.Unmarshal(body, &refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("the gateway answered with status %d", status)
	}
	return &refusal
}
