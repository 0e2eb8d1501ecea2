// Package storecheck tests an implementation of [engine.Store] against that interface's contract.
// It cannot see durability, or encryption at rest; a store's own tests must.
package storecheck

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// Run checks a store in parallel subtests. Each calls open for a store and for two different
// owners that have no threads. Thread ids are 20 hex characters, and times whole microseconds.
func Run(t *testing.T, open func(t *testing.T) (store engine.Store, ownerA, ownerB engine.Owner)) {
	t.Helper()
	for name, check := range map[string]func(*fixture){
		"a missing thread is not found":          missingThread,
		"nothing crosses between owners":         otherOwner,
		"create keeps the seed":                  createKeepsSeed,
		"create refuses a taken id":              createConflicts,
		"touch swaps the time":                   touchSwaps,
		"calibrate replaces one model":           calibrateReplaces,
		"entries follow a version":               entriesFollow,
		"entries come back as given":             entriesRoundTrip,
		"append compares and swaps":              appendCompares,
		"relatives share a root":                 relativesShareRoot,
		"relatives reach past a thousand":        manyRelatives,
		"erase leaves the tombstone":             eraseLeavesTombstone,
		"an erased thread can come back":         erasedComesBack,
		"outlines replace from their first turn": outlineReplaces,
		"turns keep their time":                  turnsKeepTime,
		"outlines have no gaps":                  outlineHasNoGaps,
		"results do not change later":            resultsAreStable,
		"one creator wins":                       concurrentCreates,
		"appends are serial and whole":           concurrentAppends,
		"touches form one chain":                 concurrentTouches,
		"calibrations do not overwrite others":   concurrentCalibrations,
		"outlines are saved while being read":    concurrentOutlines,
		"erase wins over earlier appends":        concurrentErase,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fixture{T: t}
			f.store, f.owner, f.stranger = open(t)
			check(f)
		})
	}
}

// fixture is one subtest with its store.
type fixture struct {
	*testing.T
	store           engine.Store
	owner, stranger engine.Owner
}

func newRef(owner engine.Owner) engine.Ref {
	var id [10]byte
	_, _ = rand.Read(id[:]) // Documented never to fail.
	return engine.Ref{Owner: owner, Thread: hex.EncodeToString(id[:])}
}

// at returns the nth of a series of times.
func at(n int) time.Time {
	return time.Date(2027, time.January, 1, 0, 0, n, 123_456_000, time.UTC)
}

func entry(version engine.Version) engine.Entry {
	return engine.Entry{Version: version, Data: fmt.Appendf(nil, "entry %d", version)}
}

func entries(versions ...engine.Version) (list []engine.Entry) {
	for _, v := range versions {
		list = append(list, entry(v))
	}
	return list
}

// create adds a thread of the fixture's owner, seen at(0).
func (f *fixture) create(log ...engine.Entry) engine.Ref {
	f.Helper()
	ref := newRef(f.owner)
	require.NoError(f, f.store.Create(f.Context(), ref, engine.Seed{Seen: at(0), Entries: log}))
	return ref
}

// head returns a thread's head without the differences that the contract leaves open.
func (f *fixture) head(ref engine.Ref) engine.Head {
	f.Helper()
	head, err := f.store.Head(f.Context(), ref)
	require.NoError(f, err)
	return plainHead(head)
}

func plainHead(head engine.Head) engine.Head {
	head.Seen = head.Seen.UTC()
	if len(head.Calibration) == 0 {
		head.Calibration = nil
	}
	return head
}

func (f *fixture) expectEntries(ref engine.Ref, after engine.Version, wantWhole bool, want ...engine.Entry) {
	f.Helper()
	got, whole, err := f.store.Entries(f.Context(), ref, after)
	require.NoError(f, err)
	assert.Equal(f, wantWhole, whole, "whole, after %d", after)
	assert.Equal(f, want, append([]engine.Entry(nil), got...), "after %d", after)
}

func (f *fixture) relatives(ref engine.Ref, root uint64) []engine.Relative {
	f.Helper()
	found, err := f.store.Relatives(f.Context(), ref, root)
	require.NoError(f, err)
	return found
}

func (f *fixture) outline(ref engine.Ref) engine.Outline {
	f.Helper()
	outline, err := f.store.Outline(f.Context(), ref)
	require.NoError(f, err)
	turns := outline.Turns
	outline.Turns = nil
	for _, turn := range turns {
		turn.At = turn.At.UTC()
		outline.Turns = append(outline.Turns, turn)
	}
	return outline
}

// expectNotFound calls every method that must not find ref.
func (f *fixture) expectNotFound(ref engine.Ref) {
	f.Helper()
	ctx := f.Context()
	f.store.SaveOutline(ref, outlineOf(turn(0, 99, 99)))
	_, touchErr := f.store.Touch(ctx, ref, at(99))
	_, headErr := f.store.Head(ctx, ref)
	_, _, entriesErr := f.store.Entries(ctx, ref, 0)
	_, outlineErr := f.store.Outline(ctx, ref)
	for method, err := range map[string]error{
		"Touch": touchErr, "Head": headErr, "Entries": entriesErr, "Outline": outlineErr,
		"Append to the empty log": f.store.Append(ctx, ref, 0, entries(98)),
		"Append":                  f.store.Append(ctx, ref, 1, entries(99)),
		"Calibrate":               f.store.Calibrate(ctx, ref, "model", engine.Calibration{Ratio: 9}),
		"Erase":                   f.store.Erase(ctx, ref, entry(97)),
	} {
		assert.ErrorIs(f, err, engine.ErrNotFound, method)
	}
}
