package storecheck

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pleat-gateway/pleat/internal/engine"
)

const (
	workers = 6
	rounds  = 10
)

// race runs work on several goroutines at once and requires all to succeed.
func (f *fixture) race(work func(worker int) error) {
	f.Helper()
	var group errgroup.Group
	start := make(chan struct{})
	for worker := range workers {
		group.Go(func() error {
			<-start
			return work(worker)
		})
	}
	close(start)
	require.NoError(f, group.Wait())
}

func concurrentCreates(f *fixture) {
	for range rounds {
		ref := newRef(f.owner)
		winners := make(chan engine.Entry, workers)
		f.race(func(worker int) error {
			own := entry(engine.Version(worker + 1))
			err := f.store.Create(f.Context(), ref, engine.Seed{Entries: []engine.Entry{own}})
			if errors.Is(err, engine.ErrConflict) {
				_, err = f.store.Head(f.Context(), ref) // A loser finds the winner's thread.
				return err
			}
			winners <- own
			return err
		})
		require.Len(f, winners, 1)
		f.expectEntries(ref, 0, true, <-winners)
	}
}

// appendPair appends the versions v and -v, as a replica does: it reloads after each conflict.
func (f *fixture) appendPair(ref engine.Ref, v engine.Version) error {
	for {
		log, _, err := f.store.Entries(f.Context(), ref, 0)
		if err != nil {
			return err
		}
		end := log[len(log)-1].Version
		if end > 0 {
			return fmt.Errorf("the log ends at %d, in the middle of an append", end)
		}
		pair := entries(v, -v)
		pair[0].Anchor = uint64(-end)
		if err := f.store.Append(f.Context(), ref, end, pair); !errors.Is(err, engine.ErrConflict) {
			return err
		}
	}
}

// expectPairs checks that a log is one first entry and then whole pairs, each appended to the
// version that it expected. It returns how many there are.
func (f *fixture) expectPairs(ref engine.Ref, first engine.Version) int {
	f.Helper()
	log, _, err := f.store.Entries(f.Context(), ref, 0)
	require.NoError(f, err)
	require.Equal(f, first, log[0].Version)
	end := first
	for pair := range slices.Chunk(log[1:], 2) {
		require.Len(f, pair, 2)
		require.Equal(f, uint64(-end), pair[0].Anchor)
		require.Equal(f, -pair[0].Version, pair[1].Version)
		end = pair[1].Version
	}
	assert.Equal(f, end, f.head(ref).Version)
	return len(log) / 2
}

func (f *fixture) appendPairs(ref engine.Ref, worker int) error {
	for round := range rounds {
		if err := f.appendPair(ref, engine.Version(100+worker*rounds+round)); err != nil {
			return err
		}
	}
	return nil
}

func concurrentAppends(f *fixture) {
	ref := f.create(entry(-1))
	f.race(func(worker int) error { return f.appendPairs(ref, worker) })
	assert.Equal(f, workers*rounds, f.expectPairs(ref, -1))
}

func concurrentErase(f *fixture) {
	ref := f.create(entry(-1))
	f.race(func(worker int) error {
		if err := f.appendPairs(ref, worker); err != nil || worker != 0 {
			return err
		}
		return f.store.Erase(f.Context(), ref, entry(-2))
	})
	f.expectPairs(ref, -2)
}

func concurrentTouches(f *fixture) {
	ref := f.create()
	given, returned := make([]time.Time, workers*rounds), make([]time.Time, workers*rounds)
	f.race(func(worker int) error {
		for i := worker * rounds; i < (worker+1)*rounds; i++ {
			given[i] = at(i + 1)
			head, err := f.store.Touch(f.Context(), ref, given[i])
			if err != nil {
				return err
			}
			returned[i] = head.Seen.UTC()
		}
		return nil
	})
	// Each time is handed on exactly once.
	assert.ElementsMatch(f, slices.Concat(given, []time.Time{at(0)}), slices.Concat(returned, []time.Time{f.head(ref).Seen}))
}

func concurrentCalibrations(f *fixture) {
	ref := f.create()
	f.race(func(worker int) error {
		return f.store.Calibrate(f.Context(), ref, strconv.Itoa(worker), engine.Calibration{Limit: worker + 1})
	})
	models := f.head(ref).Calibration
	for worker := range workers {
		assert.Equal(f, worker+1, models[strconv.Itoa(worker)].Limit)
	}
}

func concurrentOutlines(f *fixture) {
	// Half of the workers each grow a thread, and the others read them.
	refs := []engine.Ref{f.create(), f.create(), f.create()}
	const turns = 5 * rounds
	f.race(func(worker int) error {
		ref := refs[worker%len(refs)]
		for n := range turns {
			if worker >= len(refs) {
				if _, err := f.store.Outline(f.Context(), ref); err != nil {
					return err
				}
				continue
			}
			f.store.SaveOutline(ref, outlineOf(turn(n, uint64(n+1), n)))
			head, err := f.store.Touch(f.Context(), ref, at(n))
			if err != nil {
				return err
			}
			if head.LastTurn != n {
				return fmt.Errorf("the last turn is %d after saving %d", head.LastTurn, n)
			}
		}
		return nil
	})
	want := outlineOf()
	for n := range turns {
		want.Turns = append(want.Turns, turn(n, uint64(n+1), n))
	}
	for _, ref := range refs {
		assert.Equal(f, want, f.outline(ref))
	}
}
