package tenants

import (
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func (f *fixture) install(t *testing.T, teamKey string) string {
	t.Helper()
	token, err := f.Install(t.Context(), teamKey)
	require.NoError(t, err)
	return token
}

func TestConcurrentFirstStartsMakeOneAdmin(t *testing.T) {
	t.Parallel()
	s, err := Open(t.Context(), storetest.New(t), secrets.Random(), egress.New(egress.Config{}), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer s.Close()
	var tokens [6]string
	var errs [6]error
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() { tokens[i], errs[i] = s.Install(t.Context(), "sk-team") })
	}
	wg.Wait()
	for i := range tokens {
		require.NoError(t, errs[i])
		assert.Equal(t, tokens[0], tokens[i])
	}
	admin, err := s.Authenticate(t.Context(), tokens[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"default", "admin", "admin"}, []string{admin.TenantName, admin.Name, string(admin.Role)})
}

func TestStartUpTokenIsReplacedOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	f, ctx := setup(t), t.Context()
	first := f.token
	assert.Equal(t, first, f.install(t, ""))

	other, _, err := f.Mint(ctx, TokenRequest{For: f.admin.UserRef})
	require.NoError(t, err)
	require.NoError(t, f.Revoke(ctx, f.admin.Tenant, nil, f.admin.TokenID))
	assert.Empty(t, f.install(t, ""), "revoked in favour of another")

	require.NoError(t, f.Revoke(ctx, f.admin.Tenant, nil, other.ID))
	f.token = f.install(t, "")
	assert.Equal(t, RoleAdmin, f.who(t).Role, "locked out")

	f.advance(MaxLifetime)
	f.token = f.install(t, "")
	assert.Equal(t, RoleAdmin, f.who(t).Role, "expired")
	_, err = f.Authenticate(ctx, first)
	require.Error(t, err)
}

func TestStartUpKeyAppliesOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	f := setup(t)
	keyAfter := func(teamKey string) string {
		f.install(t, teamKey)
		if pool := f.who(t).Caller.Pool; len(pool) > 0 {
			return pool[0].Secret
		}
		return ""
	}
	assert.Equal(t, "sk-team", keyAfter(""))
	require.NoError(t, f.SetTeamKey(t.Context(), f.admin.Tenant, "sk-by-admin"))
	assert.Equal(t, "sk-by-admin", keyAfter("sk-team\r\n"))
	assert.Equal(t, "sk-rotated", keyAfter("sk-rotated"))
	require.NoError(t, f.DeleteTeamKey(t.Context(), f.admin.Tenant))
	assert.Empty(t, keyAfter("sk-rotated"))

	_, err := f.Install(t.Context(), "two words")
	require.ErrorContains(t, err, "GATEWAY_UPSTREAM_KEY: has a space")
}
