//go:build unix

package faults

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

// life is what one process answered before it was killed.
type life struct {
	answered map[string]time.Time
	killed   time.Time
	long     bool
}

func TestKillAtRandomMoments(t *testing.T) {
	t.Parallel()
	s := newSite(t, storetest.URL(t))
	r := s.start()
	r.foldEagerly()
	c := s.talk(r.admin, "session")
	c.play(3, r)
	dice := rand.New(rand.NewPCG(1, 2))
	var lives []life
	var pinned []int
	for i := range 50 {
		// Most processes die in a burst of requests. Some live long enough to show how far usage lags.
		l := life{answered: map[string]time.Time{}, long: i%10 == 9}
		span, pause := time.Duration(dice.Int64N(int64(40*time.Millisecond))), time.Duration(0)
		if l.long {
			span, pause = 1500*time.Millisecond+10*span, 40*time.Millisecond
		}
		// The killed request may have committed an edit, which no note then reports.
		cut := c.note.CutTurn
		_, err := c.try(r)
		require.NoError(t, err)
		if i%8 == 0 {
			pinned = append(pinned, i/8)
			c.pin(r, i/8)
		}
		killed, victim := make(chan time.Time, 1), r
		timer := time.AfterFunc(span, func() { killed <- time.Now(); victim.kill() })
		for first := true; err == nil; first = false {
			l.answered[requestID(c.call)] = time.Now()
			require.GreaterOrEqual(t, c.note.CutTurn, cut, "a cut was lost")
			require.Empty(t, c.note.Retried)
			require.Empty(t, c.call.Dropped)
			if !first {
				require.True(t, c.call.Extends || c.note.Edit != "", "the prefix changed without an edit")
				require.ElementsMatch(t, pinned, c.note.Pinned)
			}
			cut = c.note.CutTurn
			time.Sleep(pause)
			_, err = c.try(r)
		}
		require.False(t, timer.Stop(), "a request failed before the kill: %v", err)
		require.EqualError(t, r.wait(), "signal: killed")
		l.killed = <-killed
		lives, r = append(lives, l), s.start()
	}
	_, err := c.try(r)
	require.NoError(t, err)
	c.play(2, r)
	assert.ElementsMatch(t, pinned, c.note.Pinned)
	assert.Greater(t, c.note.Folded, len(pinned))
	for _, call := range s.sim.Calls(simulator.Messages) {
		if call.Request != nil { // A kill can cut an upload short.
			assert.Empty(t, call.Rejection)
		}
	}
	checkLostUsage(t, s, lives)
}

func checkLostUsage(t *testing.T, s *site, lives []life) {
	t.Helper()
	written, err := column(s.database, usageQuery)
	require.NoError(t, err)
	slices.Sort(written)
	assert.Len(t, slices.Compact(slices.Clone(written)), len(written), "no call is written twice")
	var worst time.Duration
	var lags []time.Duration
	var answered int
	for _, l := range lives {
		var lag time.Duration
		for id, at := range l.answered {
			if answered++; !slices.Contains(written, id) {
				lag = max(lag, l.killed.Sub(at))
			}
		}
		if worst = max(worst, lag); l.long {
			lags = append(lags, lag)
		}
	}
	t.Logf("%d kills, %d requests; the oldest call whose usage was lost ended %v before its kill; in long lives: %v", len(lives), answered, worst, lags)
	// A busy machine can hold any one write up, but a writer that is too slow by design loses in every life.
	assert.Less(t, slices.Min(lags), time.Second)
}
