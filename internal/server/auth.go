package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// credentials are the two places where a client may put its token. Claude Code fills both when
// ANTHROPIC_API_KEY is set beside ANTHROPIC_AUTH_TOKEN, so one may be something else.
type credentials struct{ bearer, apiKey string }

func credentialsOf(h http.Header) credentials {
	const scheme = "Bearer "
	bearer := h.Get("Authorization")
	if len(bearer) >= len(scheme) && strings.EqualFold(bearer[:len(scheme)], scheme) {
		bearer = bearer[len(scheme):]
	}
	return credentials{tenants.Trim(bearer), tenants.Trim(h.Get("X-Api-Key"))}
}

// authenticate returns the caller, or answers the request itself.
func (s *server) authenticate(c *gin.Context) (*tenants.Identity, bool) {
	ctx, sent := c.Request.Context(), credentialsOf(c.Request.Header)
	err := tenants.ErrNotAToken
	for _, token := range [...]string{sent.bearer, sent.apiKey} {
		if token == "" {
			continue
		}
		caller, refusal := s.Tenants.Authenticate(ctx, token)
		if refusal == nil {
			c.Set(callerKey{}, caller) // For the request's log line.
			return caller, true
		}
		if errors.Is(refusal, tenants.ErrNotAToken) {
			continue
		}
		// The first token of ours decides, so a request never falls through to another identity.
		if err = refusal; !errors.Is(err, tenants.ErrForeignToken) {
			break
		}
	}
	if errors.Is(err, tenants.ErrUnavailable) || errors.Is(err, tenants.ErrProviderAway) {
		s.fail(c, err)
	} else {
		sent.refuse(c.Writer, err)
	}
	return nil, false
}

func (sent credentials) refuse(w http.ResponseWriter, err error) {
	const how = " Send your Pleat token as ANTHROPIC_AUTH_TOKEN (Authorization: Bearer) or as x-api-key."
	message := "Pleat refused the request: " + err.Error() + "."
	switch {
	case sent == credentials{}:
		message = "Pleat got no token." + how
	case errors.Is(err, tenants.ErrNotAToken):
		if strings.HasPrefix(sent.bearer, "sk-ant-") || strings.HasPrefix(sent.apiKey, "sk-ant-") {
			message = "Pleat got an Anthropic credential, where it needs a token of its own."
		}
		message += how
	case errors.Is(err, tenants.ErrDisabledUser):
		message += " Ask an admin to enable it."
	default:
		message += " Sign in again with `gateway login`, or ask an admin for a new token."
		// Claude Code 2.1.358 puts the value of apiKeyHelper in both headers, and runs the helper
		// again before it retries a 401. With a static token, the retries would only take minutes.
		if sent.bearer == sent.apiKey && !errors.Is(err, tenants.ErrForeignToken) {
			w.Header().Set("X-Should-Retry", "true")
		}
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="pleat"`)
	pleat.WriteError(w, http.StatusUnauthorized, message)
}
