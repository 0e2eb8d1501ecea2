package threads

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
)

// writeThrough is an archive whose puts are in the database when they return.
type writeThrough struct {
	*Archive
	tb testing.TB
}

func (w writeThrough) Put(ref engine.Ref, units []engine.Unit, branch engine.Branch, failed func()) {
	w.Archive.Put(ref, units, branch, failed)
	assert.NoError(w.tb, w.Flush(w.tb.Context()))
}

// putSteps queues the units from first to last, and returns whether that put has failed.
func putSteps(s *Store, ref engine.Ref, first, last, size int) *atomic.Bool {
	var units []engine.Unit
	for i := first; i <= last; i++ {
		units = append(units, engine.Unit{Key: uint64(100 + i), Position: i, Data: bytes.Repeat([]byte("secret! "), size/8)})
	}
	failed := new(atomic.Bool)
	s.Archive().Put(ref, units, engine.Branch{Tip: uint64(100 + last), Steps: last}, func() { failed.Store(true) })
	return failed
}

func (db *database) flush(s *Store) {
	db.tb.Helper()
	require.NoError(db.tb, s.Archive().Flush(db.tb.Context()))
}

func (db *database) count(rows string, args ...any) int {
	db.tb.Helper()
	return queryValue[int](db, "SELECT count(*) FROM "+rows, args...)
}

func TestUnitsAreProtectedAtRest(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	ref, other := db.create(s), db.create(s)
	putSteps(s, ref, 0, 1, 8000)
	db.flush(s)
	assert.Equal(t, 2, db.count("archive_units WHERE length(data) < 800 AND key NOT IN (100, 101) AND strpos(encode(data, 'escape'), 'secret') = 0"))
	assert.Equal(t, 1, db.count("archive_branches WHERE tip <> 101"))

	db.exec("INSERT INTO archive_units SELECT tenant_id, stored_at, key, position, $1, data FROM archive_units", other.Thread)
	db.exec("UPDATE archive_units SET key = key # 1 WHERE thread_id = $1", ref.Thread)
	for _, moved := range []engine.Ref{ref, other} {
		_, err := s.Archive().Units(t.Context(), moved, 0, 0)
		require.ErrorIs(t, err, secrets.ErrUnreadable)
	}
}

func TestTheWriterReachesOtherReplicasAndCloseFlushes(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.replica()
	ref := db.create(s)
	putSteps(s, ref, 0, 0, 8)
	require.Eventually(t, func() bool {
		branches, err := db.idleReplica().Archive().Branches(t.Context(), ref)
		return err == nil && len(branches) == 1
	}, 30*time.Second, 20*time.Millisecond)
	putSteps(s, ref, 1, 60, 100_000)
	require.NoError(t, s.Close(t.Context()))
	assert.Equal(t, 61, db.count("archive_units"))
	assert.Zero(t, s.archive.queue.size())
}

func TestAQueuedPutNeverBringsContentBack(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.idleReplica(), db.idleReplica()
	for name, remove := range map[string]func(engine.Ref){
		"erased": func(ref engine.Ref) { require.NoError(t, b.Erase(t.Context(), ref, engine.Entry{Version: 1})) },
		"erased, and back since": func(ref engine.Ref) {
			require.NoError(t, b.Erase(t.Context(), ref, engine.Entry{Version: 1}))
			request(t, a, ref, turns(0, 1))
			putSteps(a, ref, 2, 2, 8)
		},
		"erased here during a request": func(ref engine.Ref) {
			require.NoError(t, a.Erase(t.Context(), ref, engine.Entry{Version: 1}))
			putSteps(a, ref, 2, 2, 8)
		},
		"erased while being written": func(ref engine.Ref) {
			require.NoError(t, store.DB{Pool: db.pool}.Transact(t.Context(), func(ctx context.Context) error {
				defer db.flush(a)
				return b.Erase(ctx, ref, engine.Entry{Version: 1})
			}))
		},
		"user deleted": func(ref engine.Ref) { db.exec("DELETE FROM users WHERE id = $1", ref.User) },
	} {
		ref := db.newRef(db.addUser(db.tenant, name))
		require.NoError(t, a.Create(t.Context(), ref, engine.Seed{}))
		putSteps(a, ref, 0, 0, 8)
		db.flush(a)
		failed := putSteps(a, ref, 1, 1, 8)
		remove(ref)
		db.flush(a)
		assert.True(t, failed.Load(), name)
		assert.Zero(t, db.count("archive_units")+db.count("archive_branches"), name)
	}
}

func TestALateReplicaDoesNotMoveTheBranchBack(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	a, b := db.idleReplica(), db.idleReplica()
	ref := db.create(a)
	putSteps(a, ref, 0, 0, 8)
	request(t, b, ref, turns(0, 1))
	putSteps(b, ref, 0, 1, 8)
	for _, s := range []*Store{b, a} {
		db.flush(s)
		branches, err := a.Archive().Branches(t.Context(), ref)
		require.NoError(t, err)
		assert.Equal(t, []engine.Branch{{Tip: 101, Steps: 1}}, branches)
	}
	assert.Equal(t, 2, db.count("archive_units"))
}

func TestALongHistoryLeavesRoomAndTurnsForOthers(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	s.archive.queue.maxBytes = 4 << 20
	long, short := db.create(s), db.create(s)
	assert.True(t, putSteps(s, long, 0, 49, 100_000).Load())
	assert.False(t, putSteps(s, short, 0, 0, 100_000).Load())
	assert.LessOrEqual(t, s.archive.queue.size(), 4<<20)
	_, err := s.archive.flushBatch(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, db.count("archive_branches WHERE thread_id = $1", short.Thread))
	assert.Less(t, db.count("archive_units"), 10)

	db.flush(s)
	assert.Equal(t, 1, db.count("archive_branches"), "a branch waits for its units")
	keys, err := s.Archive().Keys(t.Context(), long)
	require.NoError(t, err)
	assert.False(t, putSteps(s, long, int(slices.Max(keys))-99, 49, 100_000).Load(), "the next request brings the rest")
	db.flush(s)
	assert.Equal(t, []int{51, 2, 0}, []int{db.count("archive_units"), db.count("archive_branches"), s.archive.queue.size()})
}

func TestAStepLargerThanTheQueueIsKept(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	s.archive.queue.maxBytes = 1 << 20
	first, second := db.create(s), db.create(s)
	assert.False(t, putSteps(s, first, 0, 0, 3<<20).Load())
	assert.True(t, putSteps(s, second, 0, 0, 3<<20).Load(), "one at a time")
	db.flush(s)
	assert.False(t, putSteps(s, second, 0, 0, 3<<20).Load())
	db.flush(s)
	assert.Equal(t, 2, db.count("archive_units"))
}

func TestPutsOutliveAFailedWrite(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	good, bad := putSteps(s, db.create(s), 0, 0, 8), putSteps(s, db.create(s), 1, 1, 8)
	db.exec("ALTER TABLE archive_units RENAME TO away")
	require.Error(t, s.Archive().Flush(t.Context()))
	db.exec("ALTER TABLE away RENAME TO archive_units; ALTER TABLE archive_units ADD CHECK (position <> 1)")
	db.flush(s)
	assert.Equal(t, []any{false, true, 1}, []any{good.Load(), bad.Load(), db.count("archive_units")})
}

// BenchmarkArchive measures a put with its share of the writing, and reading 8 MB in 2,500 units.
func BenchmarkArchive(b *testing.B) {
	db := newDatabase(b)
	s := db.idleReplica()
	ref, data := db.create(s), bytes.Repeat([]byte(secrets.NewSecret()), 4096)
	for i := 0; i+32 < len(data); i += 64 { // about half of it compresses away
		copy(data[i:], secrets.NewSecret()[:32])
	}
	step := 0
	put := func(ref engine.Ref) {
		s.Archive().Put(ref, []engine.Unit{{Key: uint64(step), Position: step, Data: data[:3300]}}, engine.Branch{Steps: step}, func() { b.Error("dropped") })
		if step++; step%100 == 0 {
			require.NoError(b, s.Archive().Flush(b.Context()))
		}
	}
	for range 2500 {
		put(ref)
	}
	b.Run("units", func(b *testing.B) {
		for b.Loop() {
			units, err := s.Archive().Units(b.Context(), ref, 0, 2500)
			require.NoError(b, err)
			require.Len(b, units, 2500)
		}
	})
	other := db.create(s)
	b.Run("put and write", func(b *testing.B) {
		for b.Loop() {
			put(other)
		}
	})
}
