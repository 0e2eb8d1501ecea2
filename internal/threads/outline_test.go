package threads

import (
	"context"
	"log/slog"
	"math"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
)

func awaitOutline(t *testing.T, reader *Store, ref engine.Ref, want engine.Outline) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got, err := reader.Outline(t.Context(), ref)
		require.NoError(c, err)
		assert.Equal(c, want, got)
	}, 30*time.Second, 10*time.Millisecond)
}

func TestWriterReachesOtherReplicas(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.replica(), db.idleReplica()
	ref := db.create(a)
	outline := turns(0, 1, 2)
	request(t, a, ref, outline)
	awaitOutline(t, b, ref, outline)

	outline = turns(0, 1, 2)
	outline.Turns[1].Steps = 4
	request(t, a, ref, outline)
	awaitOutline(t, b, ref, outline)

	request(t, a, ref, turns(2, 3))
	require.NoError(t, a.Close(t.Context()))
	assert.Len(t, outlineIn(t, b, ref).Turns, 3)
}

func TestOnlyANewLastTurnIsUrgent(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	ref := db.create(s)
	urgent := func(s *Store, outline engine.Outline) bool {
		request(t, s, ref, outline)
		require.NoError(t, s.flush(t.Context(), everyThread))
		select {
		case <-s.backlog.urgent:
			return true
		default:
			return false
		}
	}
	assert.True(t, urgent(s, turns(0, 1)))
	assert.False(t, urgent(s, turns(0, 1)))
	assert.False(t, urgent(db.idleReplica(), turns(0, 1)))
	assert.True(t, urgent(s, turns(0, 1, 2)))
	assert.True(t, urgent(s, turns(1, 3)))
}

func TestPendingOutlineDoesNotUndoErase(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.idleReplica(), db.idleReplica()
	pendingThenErased := func() engine.Ref {
		ref := db.create(a)
		request(t, a, ref, turns(0, 1, 2))
		require.NoError(t, b.Erase(t.Context(), ref, engine.Entry{Version: 1}))
		return ref
	}

	ref := pendingThenErased()
	require.NoError(t, a.flush(t.Context(), everyThread))
	_, err := a.Outline(t.Context(), ref)
	require.ErrorIs(t, err, engine.ErrNotFound)
	assert.Zero(t, queryValue[int](db, "SELECT (SELECT count(*) FROM turns) + (SELECT count(*) FROM outlines)"))

	// When the conversation comes back first, the earlier turns are not merged into its outline.
	ref = pendingThenErased()
	assert.Zero(t, request(t, a, ref, turns(2, 3)).LastAnchor)
	assert.Equal(t, turns(2, 3), outlineIn(t, a, ref))
	info, err := b.Find(t.Context(), db.tenant, nil, ref.Thread)
	require.NoError(t, err)
	assert.Empty(t, info.Source)
}

func TestLateOutlineLosesToANewerOne(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.idleReplica(), db.idleReplica()
	flushed, reread := db.create(a), db.create(a)
	for _, ref := range []engine.Ref{flushed, reread} {
		request(t, a, ref, turns(0, 1))
		request(t, b, ref, turns(0, 1, 2))
	}
	require.NoError(t, b.flush(t.Context(), everyThread))

	head, err := a.Head(t.Context(), reread)
	require.NoError(t, err)
	assert.Equal(t, 1, head.LastTurn)
	assert.Equal(t, turns(0, 1, 2), outlineIn(t, a, flushed))
}

func TestReplicasFlushTheSameThreads(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.idleReplica(), db.idleReplica()
	refs := make([]engine.Ref, maxBatchThreads+10)
	for i := range refs {
		refs[i] = db.create(a)
	}
	for round := range uint64(4) {
		for _, ref := range refs {
			request(t, a, ref, turns(0, 1, 2, 10+round))
			request(t, b, ref, turns(0, 1, 20+round))
		}
		var flushes sync.WaitGroup
		for _, s := range []*Store{a, b} {
			flushes.Go(func() { assert.NoError(t, s.flush(t.Context(), everyThread)) })
		}
		flushes.Wait()
		for _, ref := range refs {
			require.Equal(t, turns(0, 1, 20+round), outlineIn(t, a, ref))
		}
	}
}

// logLines is a log destination that tests can wait on.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func (l logLines) expect(t *testing.T, text string) {
	t.Helper()
	select {
	case line := <-l:
		require.Contains(t, line, text)
	case <-time.After(30 * time.Second):
		require.FailNow(t, "nothing was logged", text)
	}
}

func TestWriterOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	lines := make(logLines, 16)
	s := New(db.pool, db.keyring, slog.New(slog.NewTextHandler(lines, nil)))
	t.Cleanup(func() { assert.NoError(t, s.Close(context.Background())) })
	ref := db.create(s)

	db.exec("ALTER TABLE turns RENAME TO unavailable")
	request(t, s, ref, turns(0, 1, 2))
	lines.expect(t, "cannot write thread outlines")
	assert.Equal(t, 1, request(t, s, ref, turns(2, 3)).LastTurn)
	db.exec("ALTER TABLE unavailable RENAME TO turns")
	lines.expect(t, "writing thread outlines again")
	awaitOutline(t, db.idleReplica(), ref, turns(0, 1, 2, 3))
}

func TestBacklogIsBounded(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	s.backlog = newBacklog(2 * newDraft(turns(0, 1), time.Now()).size())
	first, second, third := db.create(s), db.create(s), db.create(s)
	for _, ref := range []engine.Ref{first, second, third, first} {
		request(t, s, ref, turns(0, 1))
	}
	assert.Equal(t, 1, s.backlog.takeRefused())

	require.NoError(t, s.flush(t.Context(), everyThread))
	assert.Zero(t, s.backlog.bytes)
	assert.Zero(t, request(t, s, third, turns(0, 1)).LastAnchor, "the head asks for the refused turns again")
	assert.Equal(t, turns(0, 1), outlineIn(t, s, third))
}

func TestRefusedOutlineSparesItsBatch(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	db.exec("ALTER TABLE turns ADD CHECK (number <> 13)")
	good, bad := db.create(s), db.create(s)
	request(t, s, good, turns(0, 1))
	request(t, s, bad, turns(13, 1))

	require.NoError(t, s.flush(t.Context(), everyThread))
	assert.Empty(t, s.backlog.pending(everyThread))
	assert.Equal(t, turns(0, 1), outlineIn(t, s, good))
	assert.Empty(t, outlineIn(t, s, bad).Turns)
}

func TestClientTextCannotPoisonAWrite(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	for given, want := range map[string]string{
		"nul\x00":                  "nul\ufffd",
		"bad\xff\xed\xa0\x80":      "bad\ufffd\ufffd\ufffd\ufffd",
		`'"\u0000{},NULL`:          `'"\u0000{},NULL`,
		strings.Repeat("語", 1<<20): strings.Repeat("語", maxTextBytes/3),
	} {
		ref := db.newRef(db.owner)
		seed := engine.Seed{Source: given, Calibration: map[string]engine.Calibration{given: {Ratio: math.NaN()}}}
		require.NoError(t, s.Create(t.Context(), ref, seed))
		require.NoError(t, s.Calibrate(t.Context(), ref, given, engine.Calibration{Ratio: math.Inf(1), Limit: math.MaxInt}))
		outline := turns(0, 1)
		outline.Summary.Model = given
		outline.Turns[0].Tokens = math.MaxInt
		outline.Turns[0].Tools = []engine.ToolCount{{Name: given, Calls: 1}}
		request(t, s, ref, outline)

		info, err := s.Find(t.Context(), db.tenant, nil, ref.Thread)
		require.NoError(t, err)
		assert.Equal(t, want, info.Source)
		assert.Equal(t, want, info.Summary.Model)
		assert.Equal(t, want, outlineIn(t, s, ref).Turns[0].Tools[0].Name)
	}
	assert.Less(t, queryValue[int](db, "SELECT max(length(calibration::text)) FROM threads"), 1000)
}

func FuzzStorable(f *testing.F) {
	f.Add("plain")
	f.Add("\x00\xff" + strings.Repeat("é", maxTextBytes))
	f.Fuzz(func(t *testing.T, text string) {
		got := storable(text)
		require.True(t, utf8.ValidString(got))
		require.NotContains(t, got, "\x00")
		require.LessOrEqual(t, len(got), maxTextBytes)
		require.Equal(t, got, storable(got))
	})
}

// The in-memory store applies each save at once, so it is the simple twin of the merging here.
func TestMergedSavesMatchSeparateOnes(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s, ctx := db.idleReplica(), t.Context()
	type step struct {
		Action, First int
		Anchors       []uint64
	}
	scripts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{
			Action:  rapid.IntRange(0, 9).Draw(t, "action"),
			First:   rapid.IntRange(0, 3).Draw(t, "first"),
			Anchors: rapid.SliceOfN(rapid.Uint64Range(1, 2), 0, 4).Draw(t, "anchors"),
		}
	}), 4, 12)

	for seed := range 150 {
		ref, twin := db.create(s), memstore.New()
		require.NoError(t, twin.Create(ctx, ref, engine.Seed{}))
		for i, step := range scripts.Example(seed) {
			switch step.Action {
			case 7:
				require.NoError(t, s.flush(ctx, everyThread))
			case 8: // A write that fails.
				k, _ := parseRef(ref)
				s.backlog.begin(k)
			case 9:
				require.NoError(t, s.Erase(ctx, ref, engine.Entry{Version: 1}))
				require.NoError(t, twin.Erase(ctx, ref, engine.Entry{Version: 1}))
			}
			outline := turns(step.First, step.Anchors...)
			for j := range outline.Turns {
				outline.Turns[j].At = time.Unix(int64(i), 0).UTC()
			}
			want, err := twin.Head(ctx, ref)
			require.NoError(t, err)
			twin.SaveOutline(ref, outline)
			require.Equal(t, want, request(t, s, ref, outline), "seed %d, step %d", seed, i)
		}
		want, err := twin.Outline(ctx, ref)
		require.NoError(t, err)
		require.Equal(t, want, outlineIn(t, s, ref), "seed %d", seed)
	}
	assert.Zero(t, s.backlog.bytes)
}
