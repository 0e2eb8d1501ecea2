package threads

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// BenchmarkTouch measures the hot path beside the cheapest statement there is.
func BenchmarkTouch(b *testing.B) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe} {
		db := newDatabase(b).withMode(mode)
		s := db.replica()
		ref := db.create(s)
		require.NoError(b, s.Calibrate(b.Context(), ref, "claude-model", engine.Calibration{Ratio: 1.0625}))
		outline := turns(0, 1)
		b.Run(mode.String()+"/select 1", func(b *testing.B) {
			for b.Loop() {
				queryValue[int](db, "SELECT $1::int", 1)
			}
		})
		b.Run(mode.String()+"/touch and save", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := s.Touch(b.Context(), ref, time.Now()); err != nil {
					b.Fatal(err)
				}
				s.SaveOutline(ref, outline)
			}
		})
	}
}

// BenchmarkLargeTenant runs against 1,000 users and 100,000 threads with a turn and an entry each.
func BenchmarkLargeTenant(b *testing.B) {
	db := newDatabase(b)
	db.exec("INSERT INTO users (tenant_id, name, role) SELECT $1, 'member-' || n, 'member' FROM generate_series(1, 999) n", db.tenant)
	db.exec(`INSERT INTO threads (tenant_id, user_id, id, version, seen_at, previous_seen_at, created_at, calibration)
		SELECT tenant_id, id, left(md5(name || ' ' || n), 20), 1, now(), now(), now(), '{}' FROM users, generate_series(1, 100) n;
		INSERT INTO outlines (tenant_id, user_id, thread_id, updated_at)
		SELECT tenant_id, user_id, id, now() - random() * interval '30 days' FROM threads;
		INSERT INTO turns SELECT tenant_id, user_id, 0, 1, now(), 1, 1, id, 'null' FROM threads;
		INSERT INTO entries (tenant_id, user_id, thread_id, version, root, anchor, data)
		SELECT tenant_id, user_id, id, 1, hashtext(id), 1, '' FROM threads;
		ANALYZE`)
	s, ctx, user := db.idleReplica(), b.Context(), uuid.MustParse(db.owner.User)
	ref := db.create(s, engine.Entry{Version: 1})
	deep := cursor{time.Now().AddDate(0, 0, -29), ref.Thread}.String()
	own, err := s.List(ctx, ListQuery{Tenant: db.tenant, User: &user, Limit: maxBatchThreads})
	require.NoError(b, err)

	run := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, call())
			}
		})
	}
	list := func(q ListQuery) func() error {
		return func() error { _, err := s.List(ctx, q); return err }
	}
	run("first page", list(ListQuery{Tenant: db.tenant}))
	run("deep page", list(ListQuery{Tenant: db.tenant, Cursor: deep}))
	run("one user", list(ListQuery{Tenant: db.tenant, User: &user}))
	run("touch", func() error { _, err := s.Touch(ctx, ref, time.Now()); return err })
	run("create", func() error { return s.Create(ctx, db.newRef(db.owner), engine.Seed{}) })
	run("entries", func() error { _, _, err := s.Entries(ctx, ref, 0); return err })
	run("relatives", func() error { _, err := s.Relatives(ctx, ref, 1); return err })
	for name, batch := range map[string][]Info{"write one outline": own.Threads[:1], "write a full batch": own.Threads} {
		run(name, func() error {
			for _, info := range batch {
				s.SaveOutline(info.Ref, turns(0, 1, 2))
			}
			return s.flush(ctx, everyThread)
		})
	}
}
