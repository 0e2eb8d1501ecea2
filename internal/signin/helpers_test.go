package signin_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// world is a gateway whose first tenant has an issuer.
type world struct {
	*gatewaytest.Gateway
	t   *testing.T
	idp *oidctest.Provider
}

func start(t *testing.T) world {
	t.Helper()
	idp := oidctest.Start(t,
		oidctest.User{Subject: "a", Email: "Member-A@example.com"},
		oidctest.User{Subject: "lead", Email: "lead@example.org", Groups: []string{"staff", "leads"}},
		oidctest.User{Subject: "unverified", Email: "member-b@example.com", Unverified: true})
	w := world{gatewaytest.Start(t, gatewaytest.Options{Configure: func(c *gateway.Config) { c.Egress.Allowed = append(c.Egress.Allowed, idp.Host()) }}), t, idp}
	require.Equal(t, 200, w.setIssuer(w.AdminToken, oidctest.ClientID).Status)
	return w
}

func (w world) setIssuer(token, client string) gatewaytest.Reply {
	return w.Do(token, "PUT", "/admin/v1/sso", fmt.Sprintf(
		`{"issuer":%q,"client_id":%q,"client_secret":%q,"allowed_groups":["staff"],"allowed_domains":[" @Example.com"],"admin_groups":["leads"]}`,
		w.idp.URL, client, oidctest.ClientSecret))
}

func decode[T any](t *testing.T, r gatewaytest.Reply, status int) (v T) {
	t.Helper()
	require.Equal(t, status, r.Status, r.Body)
	require.NoError(t, json.Unmarshal([]byte(r.Body), &v))
	return v
}

// answer is any reply of the OAuth endpoints.
type answer struct {
	Error   string
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Device  string `json:"device_code"`
	Page    string `json:"verification_uri_complete"`
}

func (w world) post(path, form string) answer {
	r := w.Do("", "POST", path, form+"&client_id=pleat-cli", "Content-Type", "application/x-www-form-urlencoded")
	return decode[answer](w.t, r, r.Status)
}

func (w world) poll(device answer) answer {
	return w.post("/oauth/token", "grant_type=urn:ietf:params:oauth:grant-type:device_code&device_code="+device.Device)
}

func (w world) renew(a answer) answer {
	return w.post("/oauth/token", "grant_type=refresh_token&refresh_token="+a.Refresh)
}

func (w world) redeem(invite string) answer {
	return w.post("/oauth/token", "grant_type=urn:pleat:params:oauth:grant-type:invite&invite="+url.QueryEscape(invite))
}

func (w world) me(token string) api.Me {
	return decode[api.Me](w.t, w.Do(token, "GET", "/admin/v1/me", ""), 200)
}

func (w world) status(token string) int { return w.Do(token, "GET", "/admin/v1/me", "").Status }

func (w world) audited(operation string) int {
	return len(decode[api.AuditPage](w.t, w.Do(w.AdminToken, "GET", "/admin/v1/audit?operation="+operation, ""), 200).Entries)
}

func (w world) mint(token, user string) api.MintedToken {
	return decode[api.MintedToken](w.t, w.Do(token, "POST", "/admin/v1/users/"+user+"/tokens", ""), 201)
}

// open returns a new browser, and the form that approves the device in it.
func (w world) open(device answer) (*http.Client, url.Values) {
	jar, err := cookiejar.New(nil)
	require.NoError(w.t, err)
	browser, form := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, url.Values{"decision": {"approve"}}
	page := w.ok(browser.Get(device.Page))
	body, err := io.ReadAll(page.Body)
	require.NoError(w.t, err)
	for _, input := range regexp.MustCompile(`type="hidden" name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(string(body), -1) {
		form.Set(input[1], input[2])
	}
	return browser, form
}

func (w world) ok(r *http.Response, err error) *http.Response {
	require.NoError(w.t, err)
	w.t.Cleanup(func() { r.Body.Close() })
	return r
}

func (w world) signIn(subject string) answer {
	device := w.post("/oauth/device", "")
	browser, form := w.open(device)
	login := w.ok(browser.PostForm(w.URL+"/device", form))
	w.ok(browser.PostForm(login.Request.URL.String(), url.Values{"user": {subject}}))
	return w.poll(device)
}
