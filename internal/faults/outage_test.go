//go:build unix

package faults

import (
	"flag"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store/embedded"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

var outage = flag.Duration("outage", 3*time.Second, "how long Postgres stays away, at least")

func TestPostgresStops(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "pleat-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	var postgres *embedded.Server
	start := func() {
		started, err := embedded.StartDisposable(t.Context(), dir, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, started.Close()) })
		postgres = started
	}
	start()
	surviveOutage(newSite(t, postgres.URL()), func() { require.NoError(t, postgres.Close()) }, start)
}

func TestPostgresHangs(t *testing.T) {
	t.Parallel()
	proxy := newStallingProxy(t, storetest.URL(t))
	resume := sync.OnceFunc(proxy.hung.Unlock)
	surviveOutage(newSite(t, proxy.url), func() { proxy.hung.Lock(); t.Cleanup(resume) }, resume)
}

func surviveOutage(s *site, begin, end func()) {
	t := s.t
	// Another process makes the changes, so that none is still on its way to the one under test.
	setup := s.start()
	setup.foldEagerly()
	member, unseen, revoked := setup.addUser("member-a"), setup.addUser("member-b"), setup.addUser("member-c")
	setup.manage("DELETE", "tokens/"+revoked.ID.String(), "")
	uncached := s.talk(member.Token, "uncached")
	uncached.play(4, setup)
	setup.stop()
	r := s.start()
	require.Equal(t, 401, r.get(revoked.Token, "/v1/models"))
	c := s.talk(member.Token, "cached")
	c.play(4, r)
	folded := c.note.Folded
	require.Positive(t, folded)

	begin()
	back := time.Now().Add(*outage)
	var refusals sync.WaitGroup
	stranger := s.talk(unseen.Token, "stranger")
	for _, refused := range []*talk{uncached, stranger} {
		refusals.Go(func() {
			if response, _ := refused.try(r); assert.NotNil(t, response) {
				assert.Equal(t, 503, response.Status, refused.SessionID)
				assert.Equal(t, "true", response.Header.Get("X-Should-Retry"))
			}
		})
	}
	for _, token := range []string{revoked.Token, member.Token + "x", ""} {
		refusals.Go(func() { assert.Contains(t, []int{401, 503}, r.get(token, "/v1/models")) })
	}
	defer refusals.Wait()
	var slowest time.Duration
	for i := 0; i < 3 || time.Now().Before(back); i++ {
		began := time.Now()
		c.step(r)
		slowest = max(slowest, time.Since(began))
		require.True(t, c.note.Degraded)
		require.Equal(t, folded, c.note.Folded)
		time.Sleep(*outage / 20)
	}
	t.Logf("the slowest degraded request took %v", slowest)
	refusals.Wait()
	require.Eventually(t, func() bool { return r.get("", "/readyz/database") == 503 }, patience, tick)
	assert.Equal(t, 200, r.get("", "/readyz"))

	end()
	require.Eventually(t, func() bool { return r.get("", "/readyz/database") == 200 }, patience, tick)
	s.awaitUsage()
	c.play(4, r)
	assert.False(t, c.note.Degraded)
	assert.Greater(t, c.note.Folded, folded)
	uncached.play(1, r)
	stranger.play(1, r)
	assert.Equal(t, 401, r.get(revoked.Token, "/v1/models"))
	assert.Empty(t, s.sim.Rejections())
	s.awaitUsage()
}

func TestConversationsHealAfterARestore(t *testing.T) {
	t.Parallel()
	s, backup := newSite(t, storetest.URL(t)), storetest.URL(t)
	r := s.start()
	r.foldEagerly()
	old, young := s.talk(r.admin, "older than the backup"), s.talk(r.admin, "younger than the backup")
	// No automatic cut will make up for this conversation's lost fold.
	byHand := s.talk(r.addUser("member-b").Token, "folded by hand")
	r.manage("PUT", "users/member-b/settings", `{"mode":"compact"}`)
	byHand.play(2, r)
	old.play(4, r)
	overwrite(t, backup, s.database)
	old.play(4, r)
	young.play(5, r)
	old.step(r)
	r.manage("POST", "threads/"+byHand.note.Thread+"/fold", `{"at":"latest"}`)
	byHand.play(3, r)
	require.Positive(t, byHand.note.Folded)
	late := r.addUser("member-a").Token
	require.Equal(t, 200, r.get(late, "/v1/models"))

	overwrite(t, s.database, backup)
	// One replica remembers what the database has forgotten, and one does not.
	replicas := []*replica{r, s.start()}
	for i, c := range []*talk{old, young} {
		folded := c.note.Folded
		_, err := c.try(replicas[i])
		require.NoError(t, err)
		c.play(4, replicas...)
		assert.Greater(t, c.note.Folded, folded)
	}
	_, err := byHand.try(r)
	require.NoError(t, err)
	assert.Len(t, byHand.note.Retried, 1, "its thinking was bound to the lost fold")
	byHand.play(2, replicas...)
	assert.Equal(t, 401, replicas[1].get(late, "/v1/models"), "the backup has no such token")
	assert.Eventually(t, func() bool { return r.get(late, "/v1/models") == 401 }, time.Minute, 20*time.Millisecond, "on the replica that kept running")
}
