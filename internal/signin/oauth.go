package signin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	grantDevice  = "urn:ietf:params:oauth:grant-type:device_code"
	grantRefresh = "refresh_token"
	grantInvite  = "urn:pleat:params:oauth:grant-type:invite"

	maxForm = 32 << 10
	// requestTimeout is shorter than the lease on a sign-in.
	requestTimeout = 25 * time.Second
)

// failure is an error reply of RFC 6749, section 5.2.
type failure struct {
	Code        string `json:"error"`
	Description string `json:"error_description,omitempty"`

	status     int
	retryAfter time.Duration
}

func (f *failure) Error() string { return f.Description }

func refuse(code, description string) error {
	return &failure{Code: code, Description: description, status: http.StatusBadRequest}
}

// explain turns any error into a reply. Whatever is not known to be the caller's fault tells them
// to try again, so that no client drops its sign-in over an outage.
func (s *Service) explain(w http.ResponseWriter, r *http.Request, err error) *failure {
	f, ok := errors.AsType[*failure](err)
	if why, denied := errors.AsType[denial](err); denied {
		f = &failure{Code: "invalid_grant", Description: string(why), status: http.StatusBadRequest}
	} else if !ok {
		s.logger.WarnContext(r.Context(), "a step of a sign-in failed", "error", err)
		f = &failure{"temporarily_unavailable", "the gateway cannot do this at the moment; try again shortly", http.StatusServiceUnavailable, fetchEvery}
		if errors.Is(err, tenants.ErrProviderAway) {
			f.Description = err.Error()
		}
	}
	if f.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.retryAfter.Seconds())))
	}
	return f
}

// prepare reads the form, and gives the request a context that outlives a client that leaves: a
// provider's rotated token must be stored whether or not anybody waits for it.
func prepare(w http.ResponseWriter, r *http.Request) (*http.Request, context.CancelFunc, error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	r = r.WithContext(ctx)
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return r, cancel, refuse("invalid_request", "the request is not a URL-encoded form of at most 32 KiB")
	}
	return r, cancel, nil
}

// endpoint serves what handle returns as JSON.
func (s *Service) endpoint(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r, cancel, err := prepare(w, r)
		defer cancel()
		var reply any
		if err == nil {
			reply, err = handle(r)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			f := s.explain(w, r, err)
			w.WriteHeader(f.status)
			reply = f
		}
		_ = json.NewEncoder(w).Encode(reply) // Fails only if the client has left.
	}
}

// field reads a parameter from the body alone, so that no secret is ever expected in a URL.
func field(r *http.Request, name string) string { return tenants.Trim(r.PostForm.Get(name)) }

// clientOf returns what the client is called on pages and in lists. Clients are public: the id proves nothing.
func clientOf(r *http.Request) (string, error) {
	id, _, _ := r.BasicAuth()
	if given := field(r, "client_id"); given != "" {
		id = given
	}
	switch strings.ToLower(id) {
	case "pleat-cli":
		return "command line", nil
	case "pleat-console":
		return "web console", nil
	}
	return "", refuse("invalid_client", "client_id must be pleat-cli or pleat-console, in a URL-encoded form")
}

// metadata is the document of RFC 8414.
func (s *Service) metadata(r *http.Request) (any, error) {
	base, none := s.baseURL(r), []string{"none"}
	return struct {
		Issuer        string   `json:"issuer"`
		Device        string   `json:"device_authorization_endpoint"`
		Token         string   `json:"token_endpoint"`
		Revoke        string   `json:"revocation_endpoint"`
		Grants        []string `json:"grant_types_supported"`
		ResponseTypes []string `json:"response_types_supported"`
		TokenAuth     []string `json:"token_endpoint_auth_methods_supported"`
		RevokeAuth    []string `json:"revocation_endpoint_auth_methods_supported"`
	}{
		base, base + "/oauth/device", base + "/oauth/token", base + "/oauth/revoke",
		[]string{grantDevice, grantRefresh, grantInvite}, []string{}, none, none,
	}, nil
}

func (s *Service) token(r *http.Request) (any, error) {
	var parameter string
	var redeem func(r *http.Request, secret string) (tokenReply, error)
	switch field(r, "grant_type") {
	case grantDevice:
		parameter, redeem = "device_code", s.collectDevice
	case grantRefresh:
		parameter, redeem = "refresh_token", s.renew
	case grantInvite:
		parameter, redeem = "invite", s.redeemInvite
	case "":
		return nil, refuse("invalid_request", "grant_type is missing; send a URL-encoded form")
	default:
		return nil, refuse("unsupported_grant_type", "grant_type is none of those that the gateway's metadata lists")
	}
	if field(r, parameter) == "" {
		return nil, refuse("invalid_request", parameter+" is missing")
	}
	return redeem(r, field(r, parameter))
}
