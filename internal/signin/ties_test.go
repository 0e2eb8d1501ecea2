package signin_test

import (
	"io"
	"net/url"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
)

func TestAnAnswerAtAnotherTenantsRedirectURLIsRefused(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.idp.Behave(oidctest.Behaviour{NoIssParameter: true})
	other := decode[api.CreatedTenant](t, w.Do(w.AdminToken, "POST", "/admin/v1/tenants", `{"name":"other"}`), 201)
	own, foreign := decode[api.Sso](t, w.Do(w.AdminToken, "GET", "/admin/v1/sso", ""), 200), decode[api.Sso](t, w.Do(other.Token, "GET", "/admin/v1/sso", ""), 200)
	require.Equal(t, api.Sso{RedirectURL: w.URL + "/oauth/callback/" + other.ID.String()}, foreign, "known before it is set up")

	device := w.post("/oauth/device", "")
	browser, form := w.open(device)
	login := w.ok(browser.PostForm(w.URL+"/device", form)).Request.URL
	query := login.Query()
	require.Equal(t, own.RedirectURL, query.Get("redirect_uri"))
	query.Set("redirect_uri", foreign.RedirectURL)
	login.RawQuery = query.Encode()
	page, err := io.ReadAll(w.ok(browser.PostForm(login.String(), url.Values{"user": {"a"}})).Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "another redirect URL")
	assert.Equal(t, "access_denied", w.poll(device).Error)
	assert.Equal(t, 1, w.idp.UnusedCodes(), "the code was sent nowhere")

	assert.Equal(t, 200, w.status(w.signIn("a").Access))
}

func TestTokensMintedWithAProvidersJWTEndWithItOrItsSettings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end        func(w world, bearer string)
		bearerGets int
	}{
		"saved again": {func(w world, _ string) { w.setIssuer(w.AdminToken, oidctest.ClientID) }, 200},
		"replaced":    {func(w world, _ string) { w.setIssuer(w.AdminToken, "second") }, 401},
		"deleted":     {func(w world, _ string) { w.Do(w.AdminToken, "DELETE", "/admin/v1/sso", "") }, 401},
		"revoked":     {func(w world, bearer string) { w.post("/oauth/revoke", "token="+bearer) }, 401},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t)
			unrelated := w.AddUser("member-c", api.RoleMember).Token
			require.Equal(t, 201, w.Do(w.AdminToken, "POST", "/admin/v1/users", `{"name":"ci","kind":"service"}`).Status)
			bearer := w.idp.JWT("lead")
			own, others, service := w.mint(bearer, "lead@example.org").Token, w.mint(bearer, "member-c").Token, w.mint(bearer, "ci").Token
			tied := []string{own, others, w.mint(own, "lead@example.org").Token, w.mint(own, "member-c").Token, w.mint(others, "member-c").Token}

			c.end(w, bearer)
			for i, token := range tied {
				assert.Equal(t, 401, w.status(token), "token %d", i)
			}
			assert.Equal(t, []int{c.bearerGets, 200, 200}, []int{w.status(bearer), w.status(service), w.status(unrelated)})
		})
	}
}

func (w world) invite(token, user string) string {
	return decode[api.MintedInvite](w.t, w.Do(token, "POST", "/admin/v1/invites", `{"name":"`+user+`"}`), 201).Invite
}

func (w world) change(user, body string) {
	decode[api.User](w.t, w.Do(w.AdminToken, "PATCH", "/admin/v1/users/"+user, body), 200)
}

func TestUnusedInvitesEndWithTheirMakersRights(t *testing.T) {
	t.Parallel()
	w := start(t)
	kept := w.invite(w.AdminToken, "member-c")
	for maker, lose := range map[string]func(){
		"deleted":  func() { require.Equal(t, 204, w.Do(w.AdminToken, "DELETE", "/admin/v1/users/deleted", "").Status) },
		"demoted":  func() { w.change("demoted", `{"role":"member"}`) },
		"disabled": func() { w.change("disabled", `{"disabled":true}`); w.change("disabled", `{"disabled":false}`) },
	} {
		token := w.AddUser(maker, api.RoleAdmin).Token
		used, unused := w.invite(token, "member-c"), w.invite(token, "member-c")
		w.change(maker, `{"role":"admin"}`)
		in := w.redeem(used)
		lose()
		assert.Equal(t, "invalid_grant", w.redeem(unused).Error, maker)
		assert.Equal(t, 200, w.status(w.renew(in).Access), maker)
	}

	unused := w.invite(w.idp.JWT("lead"), "member-c")
	require.Equal(t, api.RoleMember, w.me(w.idp.JWT("lead", func(c *oidctest.Claims) {
		c.Groups, c.IssuedAt = []string{"staff"}, jwt.NewNumericDate(c.IssuedAt.Add(time.Second))
	})).Role)
	assert.Equal(t, "invalid_grant", w.redeem(unused).Error, "demoted by the provider")

	w.AddUser("operator-b", api.RoleAdmin)
	w.change("operator-b", `{"operator":true}`)
	token := w.mint(w.AdminToken, "operator-b").Token
	forOperator, forMember := w.invite(token, "admin"), w.invite(token, "member-c")
	w.change("operator-b", `{"operator":false}`)
	assert.Equal(t, []string{"invalid_grant", "", ""}, []string{w.redeem(forOperator).Error, w.redeem(forMember).Error, w.redeem(kept).Error})
}
