package threads

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
)

func (s *Store) bury(ctx context.Context, ref engine.Ref) error {
	return s.Erase(ctx, ref, engine.Entry{Version: 1})
}

// idle creates a thread whose last request was so many days ago.
func (db *database) idle(s *Store, owner engine.Owner, days int) engine.Ref {
	ref := db.newRef(owner)
	require.NoError(db.tb, s.Create(db.tb.Context(), ref, engine.Seed{}))
	putSteps(s, ref, 0, 0, 8)
	db.flush(s)
	db.exec("UPDATE outlines SET updated_at = now() - make_interval(days => $2) WHERE thread_id = $1", ref.Thread, days)
	return ref
}

func (db *database) live() []string {
	return queryValue[[]string](db, "SELECT ARRAY(SELECT thread_id FROM outlines ORDER BY 1)")
}

func TestIdleThreadsGoByTheirTenantsRetention(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s, brief := db.idleReplica(), db.addTenant()
	require.NoError(t, s.ChangeRetention(t.Context(), brief, new(int32(7)), nil))
	other := db.addUser(brief, "member-b")
	young, touched, youngOther := db.idle(s, db.owner, 29), db.idle(s, db.owner, 31), db.idle(s, other, 6)
	stuck := db.idle(s, db.owner, 40)
	db.idle(s, db.owner, 31)
	db.idle(s, other, 8)
	db.exec("UPDATE threads SET seen_at = now() WHERE id = $1", touched.Thread)

	err := s.Sweep(t.Context(), func(ctx context.Context, ref engine.Ref) error {
		assert.NoError(t, db.idleReplica().Sweep(t.Context(), func(context.Context, engine.Ref) error { return errors.New("swept twice") }))
		if ref == stuck {
			return errors.New("unreadable")
		}
		return s.bury(ctx, ref)
	})
	require.ErrorContains(t, err, stuck.Thread)
	assert.Equal(t, []string{young.Thread, touched.Thread, youngOther.Thread, stuck.Thread}, db.live())
	assert.Equal(t, []int{4, 2}, []int{db.count("archive_units"), db.count("tombstones")})
}

func TestOldDetailCallsAndTombstonesGo(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s, ctx := db.idleReplica(), t.Context()
	long, ended := db.create(s), db.create(s)
	putSteps(s, long, 0, 2*sweepRows, 8)
	putSteps(s, ended, 0, 1, 8)
	db.flush(s)
	db.exec("UPDATE archive_units SET stored_at = now() - interval '1 day' * CASE WHEN position < $1 THEN 91 ELSE 89 END", 2*sweepRows)
	require.NoError(t, errors.Join(s.archive.Bind(ctx, long, "old"), s.archive.Bind(ctx, long, "new")))
	db.exec("UPDATE archive_calls SET bound_at = now() - interval '25 hours' WHERE call = 'old'")
	gone, back, recent := db.create(s), db.create(s), db.create(s)
	require.NoError(t, errors.Join(s.bury(ctx, gone), s.bury(ctx, back), s.bury(ctx, recent)))
	request(t, s, back, turns(0, 1))
	db.exec("UPDATE tombstones SET erased_at = now() - interval '366 days' WHERE thread_id <> $1", recent.Thread)

	require.NoError(t, s.Sweep(ctx, s.bury))
	assert.Equal(t, 2*sweepRows, queryValue[int](db, "SELECT min(position) FROM archive_units"))
	assert.Equal(t, []string{long.Thread}, queryValue[[]string](db, "SELECT array_agg(thread_id) FROM archive_branches"))
	assert.Equal(t, []string{"new"}, queryValue[[]string](db, "SELECT array_agg(call) FROM archive_calls"))
	assert.Equal(t, []string{long.Thread, ended.Thread, back.Thread, recent.Thread}, queryValue[[]string](db, "SELECT array_agg(id ORDER BY id) FROM threads"))
}
