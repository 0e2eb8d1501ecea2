package login

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// issuer is a gateway's token endpoint that can lose or refuse a request, with a user signed in to it.
type issuer struct {
	Store
	t   *testing.T
	url *url.URL
	// minutes is the clock, issued the number of the live tokens, and grants the count of requests for some.
	minutes, issued, grants atomic.Int64
	revoked                 atomic.Value
	// fault, if set, takes the next request that is not for discovery.
	fault atomic.Pointer[http.HandlerFunc]
}

func signedIn(t *testing.T) *issuer {
	i, start := &issuer{t: t}, time.Now()
	i.Store = Store{Dir: t.TempDir(), Now: func() time.Time { return start.Add(time.Duration(i.minutes.Load()) * time.Minute) }}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.url, _ = url.Parse(server.URL)
	require.NoError(t, i.Login(t.Context(), i.url, Invite("code")))
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"token_endpoint":"%s/t","device_authorization_endpoint":"%[1]s/d","revocation_endpoint":"%[1]s/r"}`, "http://"+r.Host)
		return
	}
	i.grants.Add(1)
	if fault := i.fault.Swap(nil); fault != nil {
		(*fault)(w, r)
		return
	}
	switch {
	case r.URL.Path == "/r":
		i.revoked.Store(r.FormValue("token"))
	case r.FormValue("grant_type") == inviteGrant && r.FormValue("invite") == "code", r.FormValue("refresh_token") == fmt.Sprint("r", i.issued.Load()):
		fmt.Fprintf(w, `{"access_token":"a%d","refresh_token":"r%[1]d","expires_in":3600}`, i.issued.Add(1))
	default:
		http.Error(w, `{"error":"invalid_grant","error_description":"replayed"}`, http.StatusBadRequest)
	}
}

func (i *issuer) fail(fault http.HandlerFunc) { i.fault.Store(&fault) }

func (i *issuer) tokenAt(minute int64) string {
	i.minutes.Store(minute)
	token, err := i.Token(i.t.Context(), i.url)
	assert.NoError(i.t, err)
	return token
}

func TestManyCallersRenewOnce(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	assert.Equal(t, "a1", i.tokenAt(44))
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { assert.Equal(t, "a2", i.tokenAt(61)) })
	}
	callers.Wait()
	assert.EqualValues(t, 2, i.grants.Load())
	assert.Equal(t, "a3", i.tokenAt(61+45), "renewed ahead of expiry")
	for path, mode := range map[string]os.FileMode{i.path(i.url): 0o600, i.folder(): 0o700} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
}

func TestALostReplyIsAskedForAgain(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	i.fail(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.Equal(t, "a1", i.tokenAt(50))
	assert.Equal(t, "a2", i.tokenAt(50))
}

func TestATokenThatWasNotStoredIsNeverUsed(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	i.fail(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, os.Remove(i.path(i.url)))
		assert.NoError(t, os.Mkdir(i.path(i.url), 0o700))
		i.ServeHTTP(w, r)
	})
	assert.Equal(t, "a1", i.tokenAt(50))
}

func TestARefusedRenewalIsNotRepeated(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	i.issued.Add(1)
	i.minutes.Store(50)
	for range 2 {
		_, err := i.Token(t.Context(), i.url)
		require.ErrorIs(t, err, ErrEnded)
		assert.ErrorContains(t, err, "(replayed); run `gateway login")
	}
	assert.EqualValues(t, 2, i.grants.Load())
}

func TestAnInterruptOrABusyGatewayLosesNothing(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	i.fail(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"temporarily_unavailable"}`, http.StatusServiceUnavailable)
	})
	assert.Equal(t, "a1", i.tokenAt(50))
	assert.Equal(t, "a2", i.tokenAt(50))

	ctx, interrupt := context.WithCancel(t.Context())
	i.fail(func(w http.ResponseWriter, r *http.Request) { interrupt(); i.ServeHTTP(w, r) })
	i.minutes.Store(200)
	token, err := i.Token(ctx, i.url)
	require.NoError(t, err)
	assert.Equal(t, "a3", token)
}

func TestLogout(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	require.NoError(t, i.Login(t.Context(), i.url, Invite("code")))
	assert.Equal(t, "r1", i.revoked.Load(), "a new sign-in ends the one that it replaces")

	i.fail(http.NotFound)
	_, err := i.Logout(t.Context(), i.url, false)
	require.ErrorContains(t, err, "still signed in")
	assert.Equal(t, i.url.String(), i.Latest())

	revoked, err := i.Logout(t.Context(), i.url, false)
	require.NoError(t, err)
	assert.True(t, revoked)
	assert.Equal(t, "r2", i.revoked.Load())
	assert.Empty(t, i.Latest())
}

func TestTokensStayWithTheirGateway(t *testing.T) {
	t.Parallel()
	i := signedIn(t)
	other := &url.URL{Scheme: "https", Host: "pleat.example"}
	_, err := i.Token(t.Context(), other)
	require.ErrorIs(t, err, ErrNone)
	s := server{gateway: other}
	require.NoError(t, s.owns("https://PLEAT.example/oauth/token"))
	for _, address := range []string{"http://pleat.example/t", "https://other.example/t", i.url.String(), "file:///t", ""} {
		assert.Error(t, s.owns(address), address)
	}
	assert.ErrorContains(t, CheckURL(&url.URL{Scheme: "http", Host: "pleat.example"}), "plain HTTP")
}
