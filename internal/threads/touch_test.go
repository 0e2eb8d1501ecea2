package threads

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

func TestTouchesGatherOnlyBehindARunningOne(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var (
			all     touches
			callers sync.WaitGroup
		)
		sizes, answer := make(chan int, 4), make(chan struct{})
		send := func(wanted []store.TouchThreadParams) (heads [][]byte, _ error) {
			sizes <- len(wanted)
			<-answer
			for _, p := range wanted {
				heads = append(heads, []byte(p.ThreadID))
			}
			return heads, nil
		}
		for _, id := range []string{"a", "b", "c", "d"} {
			callers.Go(func() {
				b, place := all.do(store.TouchThreadParams{ThreadID: id}, send)
				assert.Equal(t, id, string(b.heads[place]))
			})
			synctest.Wait()
		}
		require.Len(t, sizes, 1, "the first goes at once, and the others wait")
		assert.Equal(t, []int{1, 3}, []int{<-sizes, <-sizes}, "but not for a statement that hangs")
		close(answer)
		callers.Wait()
	})
}

func TestALockedThreadHoldsUpNoOtherInItsBatch(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	s.touchDeadline.timeout = time.Minute
	locked, free, missing := db.create(s), db.create(s, engine.Entry{Version: 7, Data: []byte("x")}), db.newRef(db.owner)
	params := func(refs ...engine.Ref) (all []store.TouchThreadParams) {
		for _, ref := range refs {
			k, _ := parseRef(ref)
			all = append(all, store.TouchThreadParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, SeenAt: time.Now()})
		}
		return all
	}
	heads, err := s.sendTouches(params(free, missing, locked, free))
	require.NoError(t, err)
	assert.Equal(t, []int64{7, 0, 7}, []int64{word(heads[0], wordVersion), word(heads[2], wordVersion), word(heads[3], wordVersion)})
	assert.Empty(t, heads[1])
	assert.Equal(t, word(heads[0], wordTick)+1, word(heads[3], wordTick))

	tx, err := db.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, tx.Rollback(t.Context())) }()
	_, err = tx.Exec(t.Context(), "SELECT FROM threads WHERE id = $1 FOR UPDATE", locked.Thread)
	require.NoError(t, err)
	_, err = s.sendTouches(params(free, locked))
	require.ErrorContains(t, err, "55P03", "lock_not_available")

	failed := &touchBatch{wanted: params(locked), err: err, done: make(chan struct{})}
	close(failed.done)
	s.touches.gathering = failed
	head, err := s.Touch(t.Context(), free, time.Now())
	require.NoError(t, err)
	assert.EqualValues(t, 7, head.Version)
}
