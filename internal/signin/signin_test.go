package signin_test

import (
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/signin/oidctest"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func TestApprovalIsBoundToOneBrowserAndCollectedOnce(t *testing.T) {
	t.Parallel()
	w := start(t)
	replica := world{w.Replica(), t, w.idp}
	device := w.post("/oauth/device", "")
	assert.Equal(t, "authorization_pending", replica.poll(device).Error)
	browser, form := w.open(device)
	other, _ := w.open(device)
	assert.Equal(t, 403, w.ok(other.PostForm(w.URL+"/device", form)).StatusCode)
	login, choice := w.ok(browser.PostForm(replica.URL+"/device", form)).Request.URL.String(), url.Values{"user": {"a"}}
	assert.Equal(t, 400, w.ok(other.PostForm(login, choice)).StatusCode)
	require.Equal(t, 200, w.ok(browser.PostForm(login, choice)).StatusCode)
	assert.Equal(t, "member-a@example.com", replica.me(w.poll(device).Access).Name)
	assert.Equal(t, "invalid_grant", w.poll(device).Error)
	assert.Equal(t, "access_denied", w.signIn("unverified").Error)
	assert.Equal(t, 1, w.audited("refuseSignIn"))
}

func TestRenewalFollowsTheProvider(t *testing.T) {
	t.Parallel()
	for _, behaviour := range []oidctest.Behaviour{{}, {ThinIDToken: true}, {NoIDTokenOnRefresh: true}} {
		w := start(t)
		w.idp.Behave(behaviour)
		in := w.signIn("lead")
		require.Equal(t, api.RoleAdmin, w.me(in.Access).Role)
		minted := w.mint(in.Access, "lead@example.org")
		assert.WithinDuration(t, time.Now().AddDate(0, 0, 30), minted.ExpiresAt, 2*time.Hour)
		assert.Equal(t, 422, w.Do(w.AdminToken, "PATCH", "/admin/v1/users/lead@example.org", `{"operator":true}`).Status)

		w.idp.Behave(oidctest.Behaviour{Down: true})
		assert.Equal(t, "temporarily_unavailable", w.renew(in).Error)
		w.idp.Behave(behaviour)
		w.idp.RotateKey()
		w.idp.SetUser(oidctest.User{Subject: "lead", Groups: []string{"staff"}})
		in = w.renew(in)
		assert.Equal(t, api.RoleMember, w.me(in.Access).Role)

		w.idp.RemoveUser("lead")
		assert.Equal(t, "invalid_grant", w.renew(in).Error)
		assert.Equal(t, []int{401, 401}, []int{w.status(in.Access), w.status(minted.Token)})
	}
}

func TestSweepEndsMintedTokensOfARemovedUser(t *testing.T) {
	t.Parallel()
	w := start(t)
	minted := w.mint(w.signIn("a").Access, "member-a@example.com")
	pool, err := store.Open(t.Context(), w.Config.DatabaseURL)
	require.NoError(t, err)
	defer pool.Close()
	keyring, err := secrets.Load(t.Context(), pool, w.Config.Secret)
	require.NoError(t, err)
	guard := egress.New(w.Config.Egress)
	people, err := tenants.Open(t.Context(), pool, keyring, guard, slog.Default())
	require.NoError(t, err)
	defer people.Close()
	s, err := signin.Open(signin.Config{AccessLifetime: time.Nanosecond}, pool, keyring, guard, people, slog.Default())
	require.NoError(t, err)
	defer s.Close()
	w.idp.RemoveUser("a")
	require.NoError(t, s.Sweep(t.Context()))
	_, err = people.Authenticate(t.Context(), minted.Token)
	assert.ErrorIs(t, err, tenants.ErrRevokedToken)
}

func TestSignInWithoutARefreshTokenIsShortAndCanBeRevoked(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.idp.Behave(oidctest.Behaviour{NoRefreshToken: true})
	in := w.renew(w.signIn("a"))
	assert.WithinDuration(t, time.Now().Add(8*time.Hour), w.mint(in.Access, "member-a@example.com").ExpiresAt, time.Hour)
	w.post("/oauth/revoke", "token="+in.Refresh)
	assert.Equal(t, 401, w.status(in.Access))
}

func TestReplaysAreRefusedButALostReplyIsRepeated(t *testing.T) {
	t.Parallel()
	w := start(t)
	invite := decode[api.MintedInvite](t, w.Do(w.AdminToken, "POST", "/admin/v1/invites", `{"name":"member-c"}`), 201).Invite
	first := w.redeem(" " + strings.ToUpper(invite) + "\r\n")
	assert.Equal(t, "invalid_grant", w.redeem(invite).Error)
	lost, second := w.renew(first), w.renew(first)
	assert.Equal(t, []int{401, 200}, []int{w.status(lost.Access), w.status(second.Access)})
	assert.Equal(t, "invalid_grant", w.renew(first).Error)
	assert.Equal(t, "invalid_grant", w.renew(second).Error)
	assert.Equal(t, []int{401, 1, 1}, []int{w.status(second.Access), w.audited("refuseInviteReplay"), w.audited("refuseRefreshReplay")})
}

func TestGuessesAreCountedAcrossReplicas(t *testing.T) {
	t.Parallel()
	w := start(t)
	both := []world{w, {w.Replica(), t, w.idp}}
	for i := range 10 {
		require.Equal(t, "invalid_grant", both[i%2].redeem("wrong").Error)
		require.Equal(t, 400, both[i%2].Do("", "GET", "/device?user_code=BBBB-BBBB", "").Status)
	}
	assert.Equal(t, "slow_down", w.redeem("wrong").Error)
	assert.Equal(t, 429, w.Do("", "GET", "/device?user_code=BBBB-BBBB", "", "X-Forwarded-For", "192.0.2.1").Status)
}

func TestProvidersOwnJWTs(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.AddUser("member-a@example.com", api.RoleAdmin)
	token := w.idp.JWT("a")
	me := w.me(token)
	assert.Regexp(t, `^member-a@example.com-[0-9a-f]{6}$`, me.Name)
	assert.Equal(t, api.RoleMember, me.Role)
	require.Equal(t, 200, w.setIssuer(w.AdminToken, oidctest.ClientID).Status)
	assert.Equal(t, me, w.me(token))
	unseen := w.idp.JWT("a")
	w.idp.RotateKey()
	assert.Equal(t, me.Name, w.me(w.idp.JWT("a")).Name)
	assert.Equal(t, []int{401, 401}, []int{w.status(unseen), w.status(w.idp.JWT("unverified"))})

	outsider := decode[struct{ Token string }](t, w.Do(w.AdminToken, "POST", "/admin/v1/tenants", `{"name":"other"}`), 201).Token
	assert.Equal(t, 422, w.setIssuer(outsider, oidctest.ClientID).Status)
	require.Equal(t, 200, w.setIssuer(outsider, "second").Status)
	assert.Equal(t, 401, w.status(w.idp.JWT("a", func(c *oidctest.Claims) { c.Audience = append(c.Audience, "second") })))
	assert.Equal(t, me.Tenant, w.me(w.idp.JWT("a", func(c *oidctest.Claims) { c.Audience, c.Party = append(c.Audience, "second"), oidctest.ClientID })).Tenant)
	assert.Equal(t, "invalid_request", w.post("/oauth/device", "").Error)

	require.Equal(t, 204, w.Do(w.AdminToken, "DELETE", "/admin/v1/sso", "").Status)
	assert.Equal(t, 401, w.status(token))
	assert.Equal(t, "unauthorized_client", w.post("/oauth/device", "tenant=default").Error)
}

func TestDiscoveredURLsPassTheGuard(t *testing.T) {
	t.Parallel()
	w, elsewhere := start(t), oidctest.Start(t)
	w.idp.Behave(oidctest.Behaviour{KeysURL: elsewhere.URL + "/keys"})
	assert.Contains(t, w.Do(w.AdminToken, "POST", "/admin/v1/sso/test", "").Body, "--allow-host")
	assert.Equal(t, 503, w.status(w.idp.JWT("a")))
	assert.Zero(t, elsewhere.KeyFetches())
}

func TestServiceTokensLastLongAndWarn(t *testing.T) {
	t.Parallel()
	w := start(t)
	require.Equal(t, 201, w.Do(w.AdminToken, "POST", "/admin/v1/users", `{"name":"ci","kind":"service"}`).Status)
	assert.WithinDuration(t, time.Now().AddDate(0, 0, 365), w.mint(w.signIn("lead").Access, "ci").ExpiresAt, 2*time.Hour)
	short := decode[api.MintedToken](t, w.Do(w.AdminToken, "POST", "/admin/v1/users/ci/tokens", `{"expires_in":86400}`), 201)
	assert.NotEmpty(t, w.me(short.Token).Warning)
	assert.Len(t, decode[api.TokenPage](t, w.Do(w.AdminToken, "GET", "/admin/v1/expiring-tokens", ""), 200).Tokens, 1)
	assert.Contains(t, w.Do(w.AdminToken, "GET", "/metrics", "").Body, "pleat_expiring_service_tokens 1\n")
}
