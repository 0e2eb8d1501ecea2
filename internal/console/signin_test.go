//go:build claudecode

package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/browsertest"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
)

func TestBrowserSignsInWithAToken(t *testing.T) {
	t.Parallel()
	g := start(t, nil)
	b := signIn(t, g, g.AdminToken)
	assert.Equal(t, g.URL+"/console", b.eval("location.href"))
	b.Open(g.URL + "/console/")
	b.see("Admin of default")
	b.press("Sign out")
	b.see("Sign in")
	assert.NotContains(t, b.eval("JSON.stringify([sessionStorage, localStorage])"), g.AdminToken)
	b.look("sign-in")

	b.press("Continue with single sign-on")
	b.see("no single sign-on")
	b.set("token", "sk-test-key")
	b.press("Sign in")
	b.see("That is an API key")
	minted := g.AddUser("member-a", api.RoleMember)
	b.set("token", " Bearer "+minted.Token+" ")
	b.press("Sign in")
	b.see("Member of default")

	admin(t, g, http.MethodDelete, fmt.Sprint("/tokens/", minted.ID), "")
	b.visit("threads")
	b.see("You were signed out")
}

func TestBrowserSignsInThroughTheIssuerAndRenews(t *testing.T) {
	t.Parallel()
	provider := oidctest.Start(t, oidctest.User{Subject: "member-b", Email: "member-b@pleat.example", Groups: []string{"team"}})
	g := start(t, func(c *gateway.Config) {
		c.Egress.Allowed = append(c.Egress.Allowed, provider.Host())
		c.SignIn.AccessLifetime, c.SignIn.PollInterval = 6*time.Second, time.Second
	})
	admin(t, g, http.MethodPut, "/sso", fmt.Sprintf(`{"issuer":%q,"client_id":%q,"client_secret":%q,"allowed_groups":["team"]}`,
		provider.URL, oidctest.ClientID, oidctest.ClientSecret))
	b := open(t, g.URL+"/console")
	b.press("Continue with single sign-on")

	approver := browsertest.Start(t)
	approver.Open(b.eval("document.activeElement.href"))
	assert.Equal(t, b.Text("#code"), approver.Text("#code"))
	approver.Follow("#approve")
	approver.Follow("#user-member-b")
	b.see("member-b@pleat.example")

	first := b.eval("sessionStorage.getItem('pleat.token')")
	require.Eventually(t, func() bool {
		return g.Do(first, http.MethodGet, "/admin/v1/me", "").Status == http.StatusUnauthorized
	}, patience, 200*time.Millisecond)
	b.visit("account")
	b.see("web console")
	b.press("Sign out")
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, g.Do(g.AdminToken, http.MethodGet, "/admin/v1/sign-ins", "").Body, "ended_at")
	}, patience, 50*time.Millisecond)
}
