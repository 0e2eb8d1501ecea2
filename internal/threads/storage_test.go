package threads

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/secrets"
)

func TestEntriesAreProtectedAtRest(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	entry := engine.Entry{Version: 1, Root: 7, Anchor: 8, Data: bytes.Repeat([]byte("private words "), 1000)}
	ref, other := db.create(s, entry), db.newRef(db.addUser(db.tenant, "member-b"))
	require.NoError(t, s.Create(t.Context(), other, engine.Seed{Entries: []engine.Entry{entry}}))
	request(t, s, ref, turns(0, 8, 8))
	outlineIn(t, s, ref)

	stored := queryValue[[]byte](db, "SELECT data FROM entries WHERE thread_id = $1", ref.Thread)
	assert.NotContains(t, string(stored), "private")
	assert.Less(t, len(stored), len(entry.Data)/10)
	assert.Equal(t, 2, queryValue[int](db, "SELECT count(DISTINCT root) FROM entries WHERE root <> 7"))
	assert.Equal(t, 4, queryValue[int](db, `SELECT count(*) FROM (SELECT anchor FROM entries UNION SELECT anchor FROM turns
		UNION SELECT last_anchor FROM threads) a WHERE anchor NOT IN (0, 8)`))

	sibling := db.create(s, entry)
	db.exec("UPDATE entries SET data = $1", stored)
	db.exec("UPDATE entries SET version = 2 WHERE thread_id = $1", ref.Thread)
	for name, moved := range map[string]engine.Ref{"version": ref, "thread": sibling, "user": other} {
		_, _, err := s.Entries(t.Context(), moved, 0)
		assert.ErrorIs(t, err, secrets.ErrUnreadable, "moved to another %s", name)
	}
}

func TestRowsGoWithTheirUser(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	ref := db.create(s, engine.Entry{Version: 1})
	request(t, s, ref, turns(0, 1))
	outlineIn(t, s, ref)
	request(t, s, ref, turns(1, 2))

	db.exec("DELETE FROM users")
	require.NoError(t, s.flush(t.Context(), everyThread))
	for _, table := range []string{"threads", "entries", "outlines", "turns"} {
		assert.Zero(t, queryValue[int](db, "SELECT count(*) FROM "+table), table)
	}
	require.Error(t, s.Create(t.Context(), ref, engine.Seed{}))
}

func TestMalformedRefs(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s := db.idleReplica()
	id := db.create(s).Thread
	for _, ref := range []engine.Ref{
		{Owner: db.owner},
		{Owner: db.owner, Thread: id[:19] + "\x00"},
		{Owner: db.owner, Thread: strings.Repeat("a", 10_000)},
		{Owner: engine.Owner{Tenant: "default", User: db.owner.User}, Thread: id},
	} {
		_, err := s.Touch(t.Context(), ref, time.Now())
		require.ErrorIs(t, err, engine.ErrNotFound)
		require.ErrorIs(t, s.Erase(t.Context(), ref, engine.Entry{Version: 1}), engine.ErrNotFound)
		require.ErrorContains(t, s.Create(t.Context(), ref, engine.Seed{}), "20 lower-case hex")
		s.SaveOutline(ref, turns(0, 1))
	}
	assert.Empty(t, s.backlog.pending(everyThread))
}

// statementCounter counts the statements that a pool sends.
type statementCounter struct{ atomic.Int64 }

func (c *statementCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (*statementCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// oneConnection returns the database behind a pool in which every call uses the same session.
func (db *database) oneConnection(tracer pgx.QueryTracer) *database {
	return db.withPool(func(c *pgxpool.Config) {
		c.MaxConns, c.ConnConfig.Tracer = 1, tracer
		c.ConnConfig.RuntimeParams["synchronous_commit"] = "on"
	})
}

func TestWhichCommitsWaitForTheDisk(t *testing.T) {
	t.Parallel()
	var statements statementCounter
	db := newDatabase(t).oneConnection(&statements)
	// A deferred trigger runs as its transaction commits, and so sees the setting that decides.
	db.exec(`CREATE TABLE commits (id serial, setting text);
		CREATE FUNCTION note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO commits (setting) VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER note_commit AFTER INSERT OR UPDATE ON threads
			INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_commit()`)
	s, ctx, ref := db.idleReplica(), t.Context(), db.newRef(db.owner)
	log := []engine.Entry{{Version: 1}, {Version: 2}}
	touch := func() error {
		_, err := s.Touch(ctx, ref, time.Now())
		return err
	}
	for _, call := range []struct {
		name, setting string
		run           func() error
	}{
		{"Create", "off", func() error { return s.Create(ctx, ref, engine.Seed{}) }},
		{"Create with entries", "on", func() error { return s.Create(ctx, db.newRef(db.owner), engine.Seed{Entries: log}) }},
		{"Touch", "off", touch},
		{"Append", "on", func() error { return s.Append(ctx, ref, 0, log) }},
		{"Calibrate", "off", func() error { return s.Calibrate(ctx, ref, "model", engine.Calibration{Ratio: 1}) }},
		{"Erase", "on", func() error { return s.Erase(ctx, ref, engine.Entry{Version: 3}) }},
	} {
		statements.Store(0)
		require.NoError(t, call.run(), call.name)
		if call.name != "Erase" {
			assert.EqualValues(t, 1, statements.Load(), call.name)
		}
		assert.Equal(t, call.setting, queryValue[string](db, "SELECT setting FROM commits ORDER BY id DESC LIMIT 1"), call.name)
		assert.Equal(t, "on", queryValue[string](db, "SHOW synchronous_commit"), "after %s", call.name)
	}
}

func TestTouchStaysOnItsPage(t *testing.T) {
	t.Parallel()
	db := newDatabase(t).oneConnection(nil)
	s := db.idleReplica()
	ref := db.create(s)
	for range 20 {
		request(t, s, ref, turns(0, 1))
	}
	db.exec("SELECT pg_stat_force_next_flush()")
	assert.Equal(t, 20, queryValue[int](db, "SELECT n_tup_hot_upd FROM pg_stat_user_tables WHERE relname = 'threads'"))
}

func TestCallsGiveUpOnAStuckDatabase(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	s, ctx := db.idleReplica(), t.Context()
	ref := db.create(s)
	s.SaveOutline(ref, turns(0, 1))

	tx, err := db.pool.Begin(ctx)
	require.NoError(t, err)
	_, err = tx.Exec(ctx, "LOCK threads")
	require.NoError(t, err)
	s.touchDeadline.timeout, s.callTimeout = 50*time.Millisecond, 50*time.Millisecond
	_, touchErr := s.Touch(ctx, ref, time.Now())
	_, headErr := s.Head(ctx, ref)
	_, listErr := s.List(ctx, ListQuery{Tenant: db.tenant})
	for _, err := range []error{touchErr, headErr, listErr, s.Append(ctx, ref, 0, []engine.Entry{{Version: 1}})} {
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	}
	require.NoError(t, tx.Rollback(ctx))

	s.touchDeadline.timeout, s.callTimeout = time.Minute, time.Minute
	assert.EqualValues(t, 1, request(t, s, ref, turns(1, 2)).LastAnchor)
	assert.Equal(t, turns(0, 1, 2), outlineIn(t, s, ref))
}
