package storecheck

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// RunArchive is Run for an archive and the store whose threads it keeps. The owners share nothing.
func RunArchive(t *testing.T, open func(t *testing.T) (store engine.Store, archive engine.Archive, ownerA, ownerB engine.Owner)) {
	t.Helper()
	for name, check := range map[string]func(*archiveFixture){
		"units come back as given, once":   unitsRoundTrip,
		"the last branch of an epoch wins": lastBranchWins,
		"children are listed oldest first": childrenInOrder,
		"threads are found by prefix":      foundByPrefix,
		"calls find their thread":          callsAreBound,
		"no archive crosses owners":        archiveOfAnother,
		"erase deletes the archive":        eraseDeletesArchive,
		"concurrent puts are all kept":     concurrentPuts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &archiveFixture{fixture: &fixture{T: t}}
			f.store, f.archive, f.owner, f.stranger = open(t)
			check(f)
		})
	}
}

type archiveFixture struct {
	*fixture
	archive engine.Archive
}

func unit(position int) engine.Unit {
	key := math.MaxUint64 - uint64(position+1)
	return engine.Unit{Key: key, Parent: key + 1, Position: position, Turn: position / 2, Data: fmt.Appendf(nil, "unit %d \x00\xff", position)}
}

func (f *archiveFixture) put(ref engine.Ref, branch engine.Branch, units ...engine.Unit) {
	f.archive.Put(ref, units, branch, func() {})
}

func (f *archiveFixture) units(ref engine.Ref, from, to int) []engine.Unit {
	f.Helper()
	units, err := f.archive.Units(f.Context(), ref, from, to)
	require.NoError(f, err)
	return units
}

// expect checks all that the archive has of a thread.
func (f *archiveFixture) expect(ref engine.Ref, branches []engine.Branch, units ...engine.Unit) {
	f.Helper()
	assert.ElementsMatch(f, units, f.units(ref, -1, math.MaxInt))
	var want []uint64
	for _, u := range units {
		want = append(want, u.Key)
	}
	keys, err := f.archive.Keys(f.Context(), ref)
	require.NoError(f, err)
	assert.ElementsMatch(f, want, keys)
	got, err := f.archive.Branches(f.Context(), ref)
	require.NoError(f, err)
	assert.Equal(f, branches, append([]engine.Branch(nil), got...))
}

func (f *archiveFixture) find(reader engine.Owner, prefix string) []engine.Ref {
	f.Helper()
	refs, err := f.archive.Find(f.Context(), reader, prefix)
	require.NoError(f, err)
	return refs
}

func (f *archiveFixture) children(ref engine.Ref) []string {
	f.Helper()
	children, err := f.archive.Children(f.Context(), ref)
	require.NoError(f, err)
	return children
}

func (f *archiveFixture) expectUnbound(owner engine.Owner, call string) {
	f.Helper()
	_, err := f.archive.Bound(f.Context(), owner, call)
	assert.ErrorIs(f, err, engine.ErrNotFound)
}

func unitsRoundTrip(f *archiveFixture) {
	ref, branch := f.create(), engine.Branch{Tip: unit(2).Key, Envelope: unit(-1).Key, Steps: 2}
	f.expect(ref, nil)
	rewound, again := unit(1), unit(1)
	rewound.Key, rewound.Data, again.Data = 7, []byte(strings.Repeat("long ", 10_000)), []byte("spelled otherwise")
	f.put(ref, engine.Branch{}, unit(-1), unit(0))
	f.expect(ref, nil, unit(-1), unit(0))
	f.put(ref, branch, unit(1))
	f.put(ref, branch, again, rewound, unit(2))
	f.expect(ref, []engine.Branch{branch}, unit(-1), unit(0), unit(1), rewound, unit(2))
	assert.ElementsMatch(f, []engine.Unit{unit(0), unit(1), rewound}, f.units(ref, 0, 1))
	assert.Empty(f, f.units(ref, 3, 9))
}

func lastBranchWins(f *archiveFixture) {
	ref := f.create()
	later, shorter := engine.Branch{Epoch: 9, Tip: 1, Envelope: 2, Steps: 3}, engine.Branch{Tip: 4, Steps: 1, Answered: true}
	f.put(ref, later)
	f.put(ref, engine.Branch{Tip: 5, Envelope: 6, Steps: 8})
	f.put(ref, shorter)
	f.expect(ref, []engine.Branch{shorter, later})
}

func childrenInOrder(f *archiveFixture) {
	parent := f.create()
	var want []string
	for range 5 {
		child := f.create()
		f.put(child, engine.Branch{Parent: parent.Thread})
		want = append(want, child.Thread)
	}
	f.put(engine.Ref{Owner: f.owner, Thread: want[0]}, engine.Branch{Epoch: 3, Parent: parent.Thread})
	f.put(f.create(), engine.Branch{Steps: 1})
	assert.Equal(f, want, f.children(parent))
	assert.Empty(f, f.children(engine.Ref{Owner: f.stranger, Thread: parent.Thread}))
}

func foundByPrefix(f *archiveFixture) {
	prefix := newRef(f.owner).Thread[:12]
	low, high := engine.Ref{Owner: f.owner, Thread: prefix + "00000000"}, engine.Ref{Owner: f.owner, Thread: prefix + "ffffffff"}
	for _, ref := range []engine.Ref{low, high, {Owner: f.stranger, Thread: prefix + "f0000000"}, newRef(f.owner)} {
		require.NoError(f, f.store.Create(f.Context(), ref, engine.Seed{}))
	}
	assert.ElementsMatch(f, []engine.Ref{low, high}, f.find(f.owner, prefix))
	assert.Equal(f, []engine.Ref{high}, f.find(f.owner, prefix+"f"))
	assert.Equal(f, []engine.Ref{low}, f.find(f.owner, low.Thread))
	for _, other := range []string{prefix + "1", low.Thread + "0", "%", "\x00"} {
		assert.Empty(f, f.find(f.owner, other), "%q", other)
	}
}

func callsAreBound(f *archiveFixture) {
	ref := f.create()
	for range 2 {
		require.NoError(f, f.archive.Bind(f.Context(), ref, "toolu_1"))
	}
	bound, err := f.archive.Bound(f.Context(), f.owner, "toolu_1")
	require.NoError(f, err)
	assert.Equal(f, ref, bound)
	f.expectUnbound(f.owner, "toolu_\x00")
	f.expectUnbound(f.stranger, "toolu_1")
	assert.ErrorIs(f, f.archive.Bind(f.Context(), newRef(f.owner), "toolu_2"), engine.ErrNotFound)
}

func archiveOfAnother(f *archiveFixture) {
	ref, branch := f.create(), engine.Branch{Tip: unit(0).Key}
	foreign := engine.Ref{Owner: f.stranger, Thread: ref.Thread}
	f.put(ref, branch, unit(0))
	f.expect(foreign, nil)
	f.put(foreign, engine.Branch{Tip: unit(1).Key, Steps: 1}, unit(1))
	f.expect(ref, []engine.Branch{branch}, unit(0))
	assert.ErrorIs(f, f.archive.Bind(f.Context(), foreign, "toolu_1"), engine.ErrNotFound)
}

func eraseDeletesArchive(f *archiveFixture) {
	parent, ref := f.create(), f.create()
	f.put(ref, engine.Branch{Parent: parent.Thread}, unit(0))
	require.NoError(f, f.archive.Bind(f.Context(), ref, "toolu_1"))
	require.NoError(f, f.store.Erase(f.Context(), ref, entry(1)))
	f.expect(ref, nil)
	f.expectUnbound(f.owner, "toolu_1")
	assert.Empty(f, f.find(f.owner, ref.Thread))
	assert.Empty(f, f.children(parent))

	_, err := f.store.Touch(f.Context(), ref, at(1))
	require.NoError(f, err)
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 1)))
	f.put(ref, engine.Branch{Steps: 1}, unit(1))
	f.expect(ref, []engine.Branch{{Steps: 1}}, unit(1))
	assert.Equal(f, []engine.Ref{ref}, f.find(f.owner, ref.Thread))
}

func concurrentPuts(f *archiveFixture) {
	ref := f.create()
	var want []engine.Unit
	var writers sync.WaitGroup
	for i := range 16 {
		want = append(want, unit(i))
		writers.Go(func() { f.put(ref, engine.Branch{Steps: 1}, unit(0), unit(i)) })
	}
	writers.Wait()
	f.expect(ref, []engine.Branch{{Steps: 1}}, want...)
}
