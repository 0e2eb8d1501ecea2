package threads

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

// appendParams returns the columns that extend a log from version expect with entries.
func (s *Store) appendParams(k key, expect engine.Version, entries []engine.Entry) store.AppendEntriesParams {
	p := store.AppendEntriesParams{
		TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, Expect: int64(expect), Version: int64(expect),
	}
	for _, e := range entries {
		p.Version = int64(e.Version)
		p.Versions = append(p.Versions, int64(e.Version))
		p.Roots = append(p.Roots, s.blindRoot(k, e.Root))
		p.Anchors = append(p.Anchors, s.entryMask(k, e.Version).hide(e.Anchor))
		p.Data = append(p.Data, s.sealEntry(k, e))
	}
	return p
}

// Create implements [engine.Store].
func (s *Store) Create(ctx context.Context, ref engine.Ref, seed engine.Seed) error {
	if _, ok := parseRef(ref); !ok {
		return errors.New("create the thread: its tenant and user must be UUIDs, and its id 20 lower-case hex characters")
	}
	return s.withThread(ctx, ref, "create the thread", func(ctx context.Context, k key) error {
		log := s.appendParams(k, 0, seed.Entries)
		rows, err := s.queries.CreateThread(ctx, store.CreateThreadParams{
			TenantID: k.tenant, UserID: k.user, ThreadID: k.thread,
			Source: storable(seed.Source), SeenAt: seed.Seen, CreatedAt: time.Now(),
			Calibration: encodeCalibration(seed.Calibration),
			Version:     log.Version, Versions: log.Versions, Roots: log.Roots, Anchors: log.Anchors, Data: log.Data,
		})
		if err == nil && rows == 0 {
			return engine.ErrConflict
		}
		return err
	})
}

// Append implements [engine.Store].
func (s *Store) Append(ctx context.Context, ref engine.Ref, expect engine.Version, entries []engine.Entry) error {
	return s.withThread(ctx, ref, "append to the thread's log", func(ctx context.Context, k key) error {
		appended, err := s.queries.AppendEntries(ctx, s.appendParams(k, expect, entries))
		if err == nil && !appended {
			return engine.ErrConflict
		}
		return err
	})
}

// Entries implements [engine.Store].
func (s *Store) Entries(ctx context.Context, ref engine.Ref, after engine.Version) (entries []engine.Entry, whole bool, err error) {
	err = s.withThread(ctx, ref, "read the thread's log", func(ctx context.Context, k key) error {
		rows, err := s.queries.ListEntries(ctx, store.ListEntriesParams{
			TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, After: int64(after),
		})
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return engine.ErrNotFound
		}
		whole = rows[0].Whole
		if rows[0].Version == nil {
			return nil
		}
		entries = make([]engine.Entry, len(rows))
		for i, row := range rows {
			if entries[i], err = s.openEntry(k, engine.Version(*row.Version), row.Data); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return entries, whole, nil
}

// Relatives implements [engine.Store]. It stops after 4,096.
func (s *Store) Relatives(ctx context.Context, ref engine.Ref, root uint64) ([]engine.Relative, error) {
	k, ok := parseRef(ref)
	if !ok || root == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	rows, err := s.queries.ListRelatives(ctx, store.ListRelativesParams{
		TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, Root: s.blindRoot(k, root),
	})
	if err != nil {
		return nil, describe("list the thread's relatives", err)
	}
	relatives := make([]engine.Relative, len(rows))
	for i, row := range rows {
		k.thread = row.ThreadID
		relatives[i] = engine.Relative{Thread: row.ThreadID, Anchor: s.entryMask(k, engine.Version(row.Version)).reveal(row.Anchor)}
	}
	return relatives, nil
}

// Erase implements [engine.Store]. It deletes the thread's archive and shares too. Outlines and
// puts that are pending on any replica are void afterwards.
func (s *Store) Erase(ctx context.Context, ref engine.Ref, tombstone engine.Entry) error {
	return s.withThread(ctx, ref, "erase the thread", func(ctx context.Context, k key) error {
		var tick int64
		// Separate statements, so that the deletions see what was committed while the first waited for its lock.
		err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
			q := s.queries.WithTx(tx)
			thread := store.ResetThreadParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread}
			if tick, err = q.ResetThread(ctx, thread); err != nil {
				return err
			}
			if err := q.ClearThread(ctx, store.ClearThreadParams(thread)); err != nil {
				return err
			}
			if err := q.ClearArchive(ctx, k.thread); err != nil {
				return err
			}
			_, err = q.AppendEntries(ctx, s.appendParams(k, 0, []engine.Entry{tombstone}))
			return err
		})
		if err == nil {
			store.AfterCommit(ctx, func() {
				s.backlog.observe(k, tick, tick, 0, storedTail{})
				s.archive.queue.drop(k)
			})
		}
		return err
	})
}
