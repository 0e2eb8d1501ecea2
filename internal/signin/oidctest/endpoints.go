package oidctest

import (
	"cmp"
	"crypto/rand"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
)

const loginPage = `<!doctype html><title>Test provider</title><h1>Test provider</h1><form method="post">
{{range .}}<button id="user-{{.Subject}}" name="user" value="{{.Subject}}">Sign in as {{.Subject}}</button>{{end}}
<button id="cancel">Cancel</button></form>`

// authorization is what a code stands for.
type authorization struct {
	subject string
	request url.Values
}

func (p *Provider) discovery(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, struct {
		Issuer     string   `json:"issuer"`
		Authorize  string   `json:"authorization_endpoint"`
		Token      string   `json:"token_endpoint"`
		Userinfo   string   `json:"userinfo_endpoint"`
		Keys       string   `json:"jwks_uri"`
		Scopes     []string `json:"scopes_supported"`
		Algorithms []string `json:"id_token_signing_alg_values_supported"`
	}{
		p.URL, p.URL + "/authorize", p.URL + "/token", p.URL + "/userinfo", cmp.Or(p.behaviour.KeysURL, p.URL+"/keys"),
		[]string{"openid", "email", "profile", "groups", "offline_access"}, []string{"ES256"},
	})
}

func (p *Provider) keys(w http.ResponseWriter, _ *http.Request) {
	p.fetches++
	reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.key.Public()}})
}

// authorize shows the login page, which posts back to the same URL.
func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("client_id") != ClientID || q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" ||
		q.Get("nonce") == "" || q.Get("state") == "" || !strings.Contains(q.Get("redirect_uri"), "/oauth/callback/") {
		http.Error(w, "the authorization request is not valid", http.StatusBadRequest)
		return
	}
	if r.Method != http.MethodPost {
		_ = template.Must(template.New("").Parse(loginPage)).Execute(w, p.users) // The caller sees a cut page.
		return
	}
	back := url.Values{"state": {q.Get("state")}}
	if !p.behaviour.NoIssParameter {
		back.Set("iss", p.URL)
	}
	if user, ok := p.users[r.PostFormValue("user")]; ok {
		back.Set("code", rand.Text())
		p.codes[back.Get("code")] = authorization{user.Subject, q}
	} else {
		back.Set("error", "access_denied")
	}
	http.Redirect(w, r, q.Get("redirect_uri")+"?"+back.Encode(), http.StatusSeeOther)
}

// token takes each code and each refresh token once.
func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		reply(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client"})
		return
	}
	var subject, nonce string
	renewal, offline := r.PostFormValue("grant_type") == "refresh_token", true
	if renewal {
		subject = p.refresh[r.PostFormValue("refresh_token")]
		delete(p.refresh, r.PostFormValue("refresh_token"))
	} else {
		a := p.codes[r.PostFormValue("code")]
		delete(p.codes, r.PostFormValue("code"))
		if a.request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) &&
			a.request.Get("redirect_uri") == r.PostFormValue("redirect_uri") {
			subject, nonce, offline = a.subject, a.request.Get("nonce"), strings.Contains(a.request.Get("scope"), "offline_access")
		}
	}
	if _, ok := p.users[subject]; !ok {
		reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
		return
	}
	tokens := map[string]string{"token_type": "Bearer", "access_token": rand.Text()}
	p.access[tokens["access_token"]] = subject
	if offline && !p.behaviour.NoRefreshToken {
		tokens["refresh_token"] = rand.Text()
		p.refresh[tokens["refresh_token"]] = subject
	}
	if !renewal || !p.behaviour.NoIDTokenOnRefresh {
		claims := p.claims(subject)
		if claims.Nonce = nonce; p.behaviour.ThinIDToken {
			claims.Email, claims.Groups, claims.EmailVerified = "", nil, false
		}
		tokens["id_token"] = p.sign(claims)
	}
	reply(w, http.StatusOK, tokens)
}

func (p *Provider) userinfo(w http.ResponseWriter, r *http.Request) {
	user, ok := p.users[p.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]]
	if !ok {
		reply(w, http.StatusUnauthorized, map[string]string{"error": "invalid_token"})
		return
	}
	reply(w, http.StatusOK, p.claims(user.Subject))
}
