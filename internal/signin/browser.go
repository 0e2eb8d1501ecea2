package signin

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	callbackPrefix = "/oauth/callback/"

	errNoCode    denial = "that code is not waiting for approval; it may be mistyped, used or expired"
	errCancelled denial = "the sign-in was declined in the browser"
	errMixUp     denial = "the answer came from another identity provider than the tenant's, or to another redirect URL"
)

// callbackPath is each tenant's own, so that one tenant's provider cannot have the gateway hand it
// a code from another's (RFC 9700, section 4.4.2.2). It goes by id, since a name can be used again.
func callbackPath(tenant uuid.UUID) string { return callbackPrefix + tenant.String() }

// RedirectURL returns what a tenant must register with its provider, on the gateway that r has reached.
func (s *Service) RedirectURL(r *http.Request, tenant uuid.UUID) string {
	return s.baseURL(r) + callbackPath(tenant)
}

// trip is what the gateway must remember while a browser is at the provider.
type trip struct {
	Verifier string `json:"verifier"`
	Nonce    string `json:"nonce"`
	Redirect string `json:"redirect"`
}

// browser returns the cookie that ties the steps to one browser. Its value is empty if the browser has none.
func (s *Service) browser(r *http.Request) *http.Cookie {
	// Lax, because the provider's redirect back must carry it.
	cookie := &http.Cookie{Name: "pleat-browser", Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(s.baseURL(r), "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	if sent, err := r.Cookie(cookie.Name); err == nil {
		cookie.Value = sent.Value
	}
	return cookie
}

// formToken shows that a form came from the page that this browser was given for this code.
func formToken(browser *http.Cookie, code string) string {
	return hex.EncodeToString(hash("form " + browser.Value + " " + code))
}

func (s *Service) pending(r *http.Request, typed string) (row store.PendingDeviceRequestRow, err error) {
	err = s.guess(r, "code", func() error {
		if row, err = s.queries.PendingDeviceRequest(r.Context(), cleanUserCode(typed)); errors.Is(err, pgx.ErrNoRows) {
			return errNoCode
		}
		return err
	})
	return row, err
}

// showDevice asks for a code, or shows whose it is. It changes nothing.
func (s *Service) showDevice(w http.ResponseWriter, r *http.Request) (view, error) {
	typed := tenants.Trim(r.Form.Get("user_code"))
	if typed == "" {
		return view{Step: "ask"}, nil
	}
	row, err := s.pending(r, typed)
	if err != nil {
		return view{Step: "ask"}, err
	}
	d := row.DeviceRequest
	issuer, err := s.Issuer(r.Context(), d.TenantID)
	if err != nil {
		return view{}, err
	}
	browser := s.browser(r)
	browser.Value = cmp.Or(browser.Value, newSecret(""))
	http.SetCookie(w, browser)
	return view{
		Step: "confirm", Code: d.UserCode, Tenant: row.TenantName, Client: d.Client, Provider: issuer.URL,
		Address: d.Address, Elsewhere: d.Address != s.addressOf(r).String(), FormToken: formToken(browser, d.UserCode),
	}, nil
}

// decideDevice takes the click: it declines the request, or sends the browser to the provider.
func (s *Service) decideDevice(_ http.ResponseWriter, r *http.Request) (view, error) {
	ctx, browser, code := r.Context(), s.browser(r), field(r, "user_code")
	if browser.Value == "" || subtle.ConstantTimeCompare([]byte(field(r, "form_token")), []byte(formToken(browser, code))) != 1 {
		return view{}, &failure{Description: "this form was not made for this browser; allow cookies and open the link again", status: http.StatusForbidden}
	}
	row, err := s.pending(r, code)
	if err != nil {
		return view{}, err
	}
	d := row.DeviceRequest
	if field(r, "decision") != "approve" {
		return view{Step: "declined"}, s.decline(ctx, d, errCancelled)
	}
	issuer, err := s.Issuer(ctx, d.TenantID)
	if err != nil {
		return view{}, err
	}
	t, state := trip{oauth2.GenerateVerifier(), newSecret(""), s.RedirectURL(r, d.TenantID)}, newSecret("")
	_, client, err := s.client(ctx, issuer, t.Redirect)
	if err != nil {
		return view{}, err
	}
	err = s.queries.SendDeviceRequestToProvider(ctx, store.SendDeviceRequestToProviderParams{
		DeviceHash: d.DeviceHash, StateHash: hash(state), BrowserHash: hash(browser.Value), Sealed: s.seal("trip", d.TenantID, t),
	})
	// access_type is how a provider without the scope offline_access is asked for a refresh token.
	return view{redirect: client.AuthCodeURL(state, oauth2.S256ChallengeOption(t.Verifier), oidc.Nonce(t.Nonce), oauth2.AccessTypeOffline)}, err
}

func (s *Service) decline(ctx context.Context, d store.DeviceRequest, why denial) error {
	_, err := s.queries.DecideDeviceRequest(ctx, store.DecideDeviceRequestParams{DeviceHash: d.DeviceHash, Denial: string(why)})
	return err
}

// callback takes the browser back from the provider. A state works once, in the browser that it was made for.
func (s *Service) callback(_ http.ResponseWriter, r *http.Request) (view, error) {
	ctx := r.Context()
	d, err := s.queries.ReturnDeviceRequestFromProvider(ctx, store.ReturnDeviceRequestFromProviderParams{
		StateHash: hash(r.Form.Get("state")), BrowserHash: hash(s.browser(r).Value),
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return view{}, denial("this sign-in is finished, has expired, or began in another browser")
	}
	if err != nil {
		return view{}, fmt.Errorf("find a device's request: %w", err)
	}
	name, err := s.approve(r, d)
	if why, denied := errors.AsType[denial](err); denied {
		err = cmp.Or(s.decline(ctx, d, why), err)
	}
	if err != nil {
		return view{}, err
	}
	return view{Step: "done", User: name, Client: d.Client}, nil
}

// approve trades the provider's code, applies the policy, and leaves the grant for the device to collect.
func (s *Service) approve(r *http.Request, d store.DeviceRequest) (name string, err error) {
	ctx := r.Context()
	var t trip
	issuer, err := s.Issuer(ctx, d.TenantID)
	if err = cmp.Or(err, s.unseal("trip", d.TenantID, d.Sealed, &t)); err != nil {
		return "", err
	}
	switch refusal := r.Form.Get("error"); {
	case r.URL.Path != callbackPath(d.TenantID), r.Form.Has("iss") && r.Form.Get("iss") != issuer.URL: // iss is that of RFC 9207.
		return "", errMixUp
	case refusal == "invalid_scope":
		return "", denial("the identity provider refuses the scopes that the gateway asks for; an admin can set others")
	case refusal != "":
		return "", denial("the identity provider did not sign you in")
	}
	p, client, err := s.client(ctx, issuer, t.Redirect)
	if err != nil {
		return "", err
	}
	token, err := client.Exchange(s.calling(ctx, nil), r.Form.Get("code"), oauth2.VerifierOption(t.Verifier))
	if err != nil {
		return "", grantError(err)
	}
	c, err := s.describe(ctx, p, issuer, token, t.Nonce, nil)
	if err != nil {
		return "", err
	}
	account, err := issuer.admit(c, time.Now())
	if err == nil {
		err = s.underIssuer(ctx, issuer, account, func(ctx context.Context, user tenants.User) error {
			if name = user.Name; user.Disabled {
				return errDisabled
			}
			decided, err := s.queries.DecideDeviceRequest(ctx, store.DecideDeviceRequestParams{
				DeviceHash: d.DeviceHash, UserID: &user.ID, Sealed: s.seal("grant", user.ID, grant{token.RefreshToken, c}),
			})
			if err == nil && decided == 0 {
				return errNoCode
			}
			return err
		})
	}
	if why, denied := errors.AsType[denial](err); denied {
		entry := audit.Entry{Tenant: d.TenantID, Operation: "refuseSignIn", Target: "sign-ins"}
		entry.Details.Set("subject", account.Subject[:min(len(account.Subject), maxSettingLength)])
		entry.Details.Set("reason", string(why))
		err = cmp.Or(s.people.Audit(ctx, entry), err)
	}
	return name, err
}
