//go:build unix

package faults

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestTwoReplicasSendWhatOneSends(t *testing.T) {
	t.Parallel()
	compareWithOneReplica(t, func(database string) string { return database })
}

// compareWithOneReplica plays the same conversation through a lone gateway, and through two
// replicas that reach their database by way of via.
func compareWithOneReplica(t *testing.T, via func(database string) string) {
	t.Helper()
	play := func(replicas ...*replica) (sent []string) {
		first, last := replicas[0], replicas[len(replicas)-1]
		c := first.talk(first.admin, "session")
		c.play(4, replicas...)
		c.pin(last, 1)
		c.play(4, replicas...)
		require.Equal(t, []int{1}, c.note.Pinned)
		first.manage("DELETE", c.pinPath(1), "")
		last.manage("POST", "threads/"+c.note.Thread+"/fold", `{"at":"latest"}`)
		c.play(3, replicas...)
		require.Greater(t, c.note.Folded, 5)
		require.Empty(t, first.sim.Rejections())
		first.awaitUsage()
		for _, call := range first.sim.Calls(simulator.Messages) {
			sent = append(sent, string(call.Body))
		}
		return sent
	}
	// Both start from one state, since a fold's id depends on its owner's, which is random.
	lone, twin := newSite(t, storetest.URL(t)), storetest.URL(t)
	setup := lone.start()
	setup.foldEagerly()
	setup.stop()
	overwrite(t, twin, lone.database)
	pair := newSite(t, via(twin))
	got, want := play(pair.start(), pair.start()), play(lone.start())
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, want[i], got[i], "request %d", i)
	}
}

func TestReplicasStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	startTogether(t, storetest.URL(t))
}

func startTogether(t *testing.T, database string) {
	t.Helper()
	s := newSite(t, database)
	replicas := []*replica{s.launch(), s.launch(), s.launch(), s.launch(), s.launch()}
	for _, r := range replicas {
		assert.Equal(t, r.listening().admin, replicas[0].admin)
	}
	s.talk(replicas[0].admin, "session").play(1, replicas...)
	for _, table := range []string{"tenants", "users", "tokens", "upstream_keys"} {
		rows, err := column(s.database, "SELECT 'row' FROM "+table)
		require.NoError(t, err)
		assert.Len(t, rows, 1, table)
	}
}

func TestSIGTERMTurnsUnreadyAndKeepsServing(t *testing.T) {
	t.Parallel()
	r := newSite(t, storetest.URL(t)).start("--shutdown-delay=1h")
	require.Equal(t, 200, r.get("", "/readyz"))
	r.signal(syscall.SIGTERM)
	require.Eventually(t, func() bool { return r.get("", "/readyz") == 503 }, patience, tick)
	assert.Equal(t, 200, r.get("", "/healthz"))
	r.talk(r.admin, "session").play(1, r)
	r.signal(syscall.SIGTERM)
	assert.EqualError(t, r.wait(), "signal: terminated", "a second signal ends it at once")
}

func TestShutdownFinishesStreamsAndFlushes(t *testing.T) {
	t.Parallel()
	for signal, delay := range map[syscall.Signal]string{syscall.SIGTERM: "200ms", syscall.SIGINT: "1h"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, storetest.URL(t))
			r := s.start("--shutdown-delay", delay)
			c := s.talk(r.admin, "session")
			c.play(1, r)
			release, answered := make(chan struct{}), make(chan error, 1)
			s.sim.Inject(simulator.Messages, simulator.StallAfter(2, release))
			go func() { _, err := c.try(r); answered <- err }()
			require.Eventually(t, func() bool { return s.sim.Last().Stalled }, patience, tick)

			r.signal(signal)
			require.Eventually(t, func() bool { return r.get("", "/healthz") == 0 }, patience, tick)
			close(release)
			require.NoError(t, <-answered)
			require.NoError(t, r.wait(), r.read("log"))
			s.checkUsage(t)
			assert.Contains(t, s.start().manage("GET", "threads/"+c.note.Thread+"/transcript", ""), "session: "+work().Prompt(1, 4)[:20])
		})
	}
}
