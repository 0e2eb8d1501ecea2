package scenario

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestASharedThreadIsReadUntilTheShareIsTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeOff), wide)
	c := buried(w, agent.Config{})
	ref, fold, teammate, bystander := c.ref(), c.folds()[0].ID, w.addUser("member-b"), w.addUser("member-c")
	require.NoError(t, w.store.Archive().Flush(t.Context()))
	other, _ := w.replica()
	readers := func() (reads []bool) {
		for _, reader := range []pleat.Owner{teammate, bystander, {Tenant: uuid.NewString(), User: teammate.User}} {
			detail, err := other.Unfold(t.Context(), reader, pleat.Ref{}, fold)
			if reads = append(reads, err == nil); err == nil {
				assert.Contains(t, detail, secretLine)
			} else {
				assert.ErrorIs(t, err, pleat.ErrNotFound)
			}
		}
		return reads
	}
	one := new(uuid.MustParse(teammate.User))
	for reader, want := range map[*uuid.UUID][]bool{one: {true, false, false}, nil: {true, true, false}} {
		require.NoError(t, w.store.Share(t.Context(), ref, reader))
		assert.Equal(t, want, readers())
		require.NoError(t, w.store.Unshare(t.Context(), ref, reader))
		assert.Equal(t, []bool{false, false, false}, readers())
	}
}

func TestASweptThreadComesBackWithAStripAndIsArchivedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeOff), wide)
	c := buried(w, agent.Config{})
	c.thread() // writes the outline
	_, err := w.pool.Exec(t.Context(), "UPDATE outlines SET updated_at = '2000-01-01'; UPDATE threads SET seen_at = '2000-01-01'")
	require.NoError(t, err)
	sweeper, store := w.replica()
	require.NoError(t, store.Sweep(t.Context(), sweeper.Delete))
	_, err = w.engine.Find(t.Context(), c.owner, c.ref().Thread)
	require.ErrorIs(t, err, pleat.ErrNotFound)
	require.NoError(t, w.store.Archive().Flush(t.Context()))

	back := c.ask("D")
	assert.NotEmpty(t, back.note.Edit)
	assertSees(t, back, secretLine)
	w.restart()
	excerpts, err := w.engine.Search(t.Context(), c.owner, c.ref(), "walrus")
	require.NoError(t, err)
	assert.NotEmpty(t, excerpts)
}
