package threads

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

func listAll(t *testing.T, s *Store, q ListQuery) (refs []engine.Ref) {
	t.Helper()
	for {
		page, err := s.List(t.Context(), q)
		require.NoError(t, err)
		for _, info := range page.Threads {
			refs = append(refs, info.Ref)
		}
		if page.Next == "" {
			return refs
		}
		require.Len(t, page.Threads, q.Limit)
		q.Cursor = page.Next
	}
}

func TestList(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	var refs []engine.Ref
	for range 6 {
		refs = append(refs, db.create(s))
	}
	colleague, stranger := db.newRef(db.addUser(db.tenant, "member-b")), db.newRef(db.addUser(db.addTenant(), "member-c"))
	for _, ref := range []engine.Ref{colleague, stranger} {
		require.NoError(t, s.Create(t.Context(), ref, engine.Seed{}))
	}
	db.exec("UPDATE outlines SET updated_at = '2020-01-01'") // Ties must not confuse the paging.
	request(t, s, refs[1], turns(0, 1))
	require.NoError(t, s.Erase(t.Context(), refs[3], engine.Entry{Version: 1}))

	want := []engine.Ref{refs[1], colleague, refs[5], refs[4], refs[2], refs[0]}
	user := uuid.MustParse(db.owner.User)
	for _, limit := range []int{-1, 0, 1, 2, 4, 6, 1 << 30} {
		assert.Equal(t, want, listAll(t, s, ListQuery{Tenant: db.tenant, Limit: limit}))
		assert.Equal(t, slices.Concat(want[:1], want[2:]), listAll(t, s, ListQuery{Tenant: db.tenant, User: &user, Limit: limit}))
	}
	assert.Empty(t, listAll(t, s, ListQuery{Tenant: uuid.MustParse(stranger.Tenant), User: &user}))

	for _, bad := range []string{"x", "-", "1-" + refs[0].Thread + "0", "zzzzzzzzzzzz-" + refs[0].Thread, "1-\x00"} {
		_, err := s.List(t.Context(), ListQuery{Tenant: db.tenant, Cursor: bad})
		var fieldErr *rewrite.FieldError
		require.ErrorAs(t, err, &fieldErr, bad)
		assert.Equal(t, "cursor", fieldErr.Field)
	}
}

func TestFind(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	start := time.Now().Truncate(time.Microsecond)
	ref := db.create(s)
	request(t, s, ref, turns(0, 1, 2))

	info, err := s.Find(t.Context(), db.tenant, nil, " "+strings.ToUpper(ref.Thread)+"\r\n")
	require.NoError(t, err)
	assert.WithinRange(t, info.Created, start, info.Updated)
	assert.WithinRange(t, info.Updated, start, time.Now())
	info.Created, info.Updated = time.Time{}, time.Time{}
	assert.Equal(t, Info{Ref: ref, UserName: "member-a", Source: "session", Summary: turns(0, 1, 2).Summary}, info)

	_, err = s.Find(t.Context(), db.addTenant(), nil, ref.Thread)
	require.ErrorIs(t, err, engine.ErrNotFound)
	require.NoError(t, s.Erase(t.Context(), ref, engine.Entry{Version: 1}))
	for _, id := range []string{ref.Thread, "", "\x00"} {
		_, err = s.Find(t.Context(), db.tenant, nil, id)
		require.ErrorIs(t, err, engine.ErrNotFound)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add(cursor{time.Unix(1_800_000_000, 0), "0123456789abcdef0123"}.String())
	f.Add("-1-0123456789abcdef0123")
	f.Fuzz(func(t *testing.T, text string) {
		if c, ok := parseCursor(text); ok && c.thread != "" {
			again, ok := parseCursor(c.String())
			require.True(t, ok)
			require.Equal(t, c, again)
			require.WithinRange(t, c.updated, time.Unix(0, 0), time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC))
		}
	})
}

func TestFindTakesAUniquePrefix(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	ref := db.create(s)
	info, err := s.Find(t.Context(), db.tenant, nil, ref.Thread[:4])
	require.NoError(t, err)
	assert.Equal(t, ref, info.Ref)
	_, err = s.Find(t.Context(), db.tenant, nil, ref.Thread[:3])
	require.ErrorIs(t, err, engine.ErrNotFound)

	twin := engine.Ref{Owner: ref.Owner, Thread: ref.Thread[:4] + strings.Repeat("f", 16)}
	require.NoError(t, s.Create(t.Context(), twin, engine.Seed{Seen: time.Now()}))
	_, err = s.Find(t.Context(), db.tenant, nil, ref.Thread[:4])
	require.ErrorIs(t, err, engine.ErrAmbiguous)
	_, err = s.Find(t.Context(), db.tenant, &db.tenant, ref.Thread[:4])
	require.ErrorIs(t, err, engine.ErrNotFound, "another user does not even learn that there are two")
}
