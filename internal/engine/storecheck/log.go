package storecheck

import (
	"bytes"
	"math"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
)

func missingThread(f *fixture) {
	ref := newRef(f.owner)
	f.expectNotFound(ref)
	assert.Empty(f, f.relatives(ref, 1))
}

func otherOwner(f *fixture) {
	rooted := engine.Entry{Version: 1, Root: 7, Anchor: 8, Data: []byte("private")}
	ref := f.create(rooted)
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 1)))
	head := f.head(ref)

	for _, owner := range []engine.Owner{
		f.stranger,
		{Tenant: f.owner.Tenant, User: f.stranger.User},
		{Tenant: f.stranger.Tenant, User: f.owner.User},
	} {
		if owner != f.owner {
			f.expectNotFound(engine.Ref{Owner: owner, Thread: ref.Thread})
			assert.Empty(f, f.relatives(newRef(owner), 7))
		}
	}
	assert.Equal(f, head, f.head(ref))
	assert.Equal(f, outlineOf(turn(0, 1, 1)), f.outline(ref))
	f.expectEntries(ref, 0, true, rooted)
}

func createKeepsSeed(f *fixture) {
	empty := f.create()
	assert.Equal(f, engine.Head{Seen: at(0)}, f.head(empty))
	assert.Equal(f, engine.Outline{}, f.outline(empty))
	f.expectEntries(empty, 0, true)

	ref := newRef(f.owner)
	seed := engine.Seed{
		Source: "session", Seen: at(5), Entries: entries(9, 3, 6),
		Calibration: map[string]engine.Calibration{"model": {Ratio: 1.0 / 3, Limit: 200_000}},
	}
	require.NoError(f, f.store.Create(f.Context(), ref, seed))
	assert.Equal(f, engine.Head{Version: 6, Seen: at(5), Calibration: seed.Calibration}, f.head(ref))
	f.expectEntries(ref, 0, true, seed.Entries...)
}

func createConflicts(f *fixture) {
	ref := f.create(entry(1))
	for _, owner := range []engine.Owner{f.owner, f.stranger} {
		err := f.store.Create(f.Context(), engine.Ref{Owner: owner, Thread: ref.Thread}, engine.Seed{Seen: at(1), Entries: entries(2)})
		require.ErrorIs(f, err, engine.ErrConflict)
	}
	assert.Equal(f, engine.Head{Version: 1, Seen: at(0)}, f.head(ref))
	f.expectEntries(ref, 0, true, entry(1))
}

func touchSwaps(f *fixture) {
	ref := f.create(entry(4))
	require.NoError(f, f.store.Calibrate(f.Context(), ref, "model", engine.Calibration{Ratio: 2}))
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 0), turn(1, 2, 0)))
	want := engine.Head{
		Version: 4, Seen: at(0), LastTurn: 1, LastAnchor: 2,
		Calibration: map[string]engine.Calibration{"model": {Ratio: 2}},
	}
	for _, now := range []int{10, 5, 5} { // A replayed clock may go back.
		before, err := f.store.Touch(f.Context(), ref, at(now))
		require.NoError(f, err)
		assert.Equal(f, want, plainHead(before))
		want.Seen = at(now)
		assert.Equal(f, want, f.head(ref))
	}
}

func calibrateReplaces(f *fixture) {
	ref := f.create()
	want := map[string]engine.Calibration{}
	for _, step := range []struct {
		model string
		c     engine.Calibration
	}{
		{"a", engine.Calibration{Ratio: 1.25, Limit: 1000}},
		{"b", engine.Calibration{Limit: 5}},
		{"a", engine.Calibration{Ratio: 0.1}},
		{"", engine.Calibration{Ratio: 3}},
		{"odd \x00\xff%41+\"é", engine.Calibration{Ratio: 4}},
	} {
		require.NoError(f, f.store.Calibrate(f.Context(), ref, step.model, step.c))
		want[step.model] = step.c
		assert.Equal(f, engine.Head{Seen: at(0), Calibration: want}, f.head(ref))
	}
}

func entriesFollow(f *fixture) {
	ref := f.create(entries(30, -10)...)
	require.NoError(f, f.store.Append(f.Context(), ref, -10, entries(20, 5)))
	f.create(entries(77, 30)...)

	f.expectEntries(ref, 30, false, entries(-10, 20, 5)...)
	f.expectEntries(ref, 20, false, entry(5))
	f.expectEntries(ref, 5, false)
	f.expectEntries(ref, 0, true, entries(30, -10, 20, 5)...)
	f.expectEntries(ref, 77, true, entries(30, -10, 20, 5)...)
}

func entriesRoundTrip(f *fixture) {
	log := []engine.Entry{
		{Version: math.MinInt64, Root: math.MaxUint64, Anchor: math.MaxUint64, Data: []byte("\x00\xff\\x'")},
		{Version: math.MaxInt64, Anchor: 1 << 63, Data: bytes.Repeat([]byte("a long fold\n"), 200_000)},
	}
	ref := f.create(log...)
	require.NoError(f, f.store.Append(f.Context(), ref, math.MaxInt64, []engine.Entry{{Version: 1}}))

	got, _, err := f.store.Entries(f.Context(), ref, 0)
	require.NoError(f, err)
	require.Len(f, got, 3)
	assert.True(f, assert.ObjectsAreEqual(log, got[:2]), "the entries changed") // A diff would be megabytes.
	assert.Empty(f, got[2].Data)
	assert.Equal(f, []engine.Relative{{Thread: ref.Thread, Anchor: math.MaxUint64}}, f.relatives(newRef(f.owner), math.MaxUint64))
}

func appendCompares(f *fixture) {
	ref := f.create()
	require.ErrorIs(f, f.store.Append(f.Context(), ref, 1, entries(2)), engine.ErrConflict)
	require.NoError(f, f.store.Append(f.Context(), ref, 0, entries(1, 2)))
	for _, stale := range []engine.Version{0, 1, 3} {
		require.ErrorIs(f, f.store.Append(f.Context(), ref, stale, entries(3, 4)), engine.ErrConflict)
	}
	assert.Equal(f, engine.Head{Version: 2, Seen: at(0)}, f.head(ref))
	f.expectEntries(ref, 0, true, entries(1, 2)...)
}

func relativesShareRoot(f *fixture) {
	rooted := func(version engine.Version, root uint64) engine.Entry {
		return engine.Entry{Version: version, Root: root, Anchor: uint64(version) * 10}
	}
	first := f.create(rooted(1, 7), rooted(2, 0), rooted(3, 7))
	second := f.create(rooted(4, 7), rooted(5, 8))
	require.NoError(f, f.store.Append(f.Context(), first, 3, []engine.Entry{rooted(6, 7)}))
	require.NoError(f, f.store.Create(f.Context(), newRef(f.stranger), engine.Seed{Entries: []engine.Entry{rooted(9, 7)}}))

	assert.Equal(f, []engine.Relative{
		{Thread: first.Thread, Anchor: 60},
		{Thread: second.Thread, Anchor: 40},
		{Thread: first.Thread, Anchor: 30},
		{Thread: first.Thread, Anchor: 10},
	}, f.relatives(newRef(f.owner), 7))
	assert.Equal(f, []engine.Relative{{Thread: second.Thread, Anchor: 40}}, f.relatives(first, 7))
	assert.Empty(f, f.relatives(second, 0))
}

func manyRelatives(f *fixture) {
	log := make([]engine.Entry, 5000)
	for i := range log {
		log[i] = engine.Entry{Version: engine.Version(i + 1), Root: 7, Anchor: uint64(i + 1)}
	}
	f.create(log...)
	found := f.relatives(newRef(f.owner), 7)
	require.GreaterOrEqual(f, len(found), 2000)
	for i, r := range found {
		require.Equal(f, log[len(log)-1-i].Anchor, r.Anchor)
	}
}

func eraseLeavesTombstone(f *fixture) {
	rooted := engine.Entry{Version: 1, Root: 7, Anchor: 8, Data: []byte("private")}
	ref, fork := f.create(rooted, entry(2)), f.create(rooted)
	require.NoError(f, f.store.Calibrate(f.Context(), ref, "model", engine.Calibration{Ratio: 2}))
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 0)))
	f.outline(ref)
	f.store.SaveOutline(ref, outlineOf(turn(1, 2, 0)))

	for _, tombstone := range entries(3, 4) {
		require.NoError(f, f.store.Erase(f.Context(), ref, tombstone))
		assert.Equal(f, engine.Head{Version: tombstone.Version, Seen: at(0)}, f.head(ref))
		f.expectEntries(ref, 2, true, tombstone)
		_, err := f.store.Outline(f.Context(), ref)
		require.ErrorIs(f, err, engine.ErrNotFound)
	}
	assert.Empty(f, f.relatives(fork, 7))
	assert.Len(f, f.relatives(ref, 7), 1)
	f.expectEntries(fork, 0, true, rooted)
}

func erasedComesBack(f *fixture) {
	ref := f.create(entry(1))
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 0), turn(1, 2, 0)))
	f.outline(ref)
	require.NoError(f, f.store.Erase(f.Context(), ref, entry(2)))

	require.ErrorIs(f, f.store.Create(f.Context(), ref, engine.Seed{}), engine.ErrConflict)
	require.ErrorIs(f, f.store.Append(f.Context(), ref, 1, entries(3)), engine.ErrConflict)
	require.NoError(f, f.store.Append(f.Context(), ref, 2, entries(3)))
	_, err := f.store.Touch(f.Context(), ref, at(1))
	require.NoError(f, err)
	_, err = f.store.Outline(f.Context(), ref)
	require.ErrorIs(f, err, engine.ErrNotFound)

	f.store.SaveOutline(ref, outlineOf(turn(1, 2, 9)))
	assert.Equal(f, outlineOf(turn(1, 2, 9)), f.outline(ref))
	f.expectEntries(ref, 0, true, entries(2, 3)...)
}

func resultsAreStable(f *fixture) {
	ref := f.create(entry(1))
	require.NoError(f, f.store.Calibrate(f.Context(), ref, "model", engine.Calibration{Ratio: 1}))
	f.store.SaveOutline(ref, outlineOf(turn(0, 1, 1)))
	head := f.head(ref)
	log, _, err := f.store.Entries(f.Context(), ref, 0)
	require.NoError(f, err)
	outline, err := f.store.Outline(f.Context(), ref)
	require.NoError(f, err)

	given := outlineOf(turn(0, 1, 2))
	f.store.SaveOutline(ref, given)
	f.store.SaveOutline(ref, outlineOf(turn(0, 5, 3)))
	require.NoError(f, f.store.Calibrate(f.Context(), ref, "model", engine.Calibration{Ratio: 2}))
	require.NoError(f, f.store.Erase(f.Context(), ref, entry(2)))

	assert.Equal(f, map[string]engine.Calibration{"model": {Ratio: 1}}, head.Calibration)
	assert.Equal(f, entries(1), log)
	assert.Equal(f, uint64(1), outline.Turns[0].Anchor)
	assert.Equal(f, outlineOf(turn(0, 1, 2)), given)
}
