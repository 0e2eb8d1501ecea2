package threads

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	flushInterval = 500 * time.Millisecond
	// flushPause follows each flush, so that a stream of new turns still goes in batches.
	flushPause = 50 * time.Millisecond
	// A statement keeps its threads from being touched, so batches are small.
	maxBatchThreads = 64
	maxBatchBytes   = 256 << 10
)

func everyThread(key) bool { return true }

// writeUntil flushes the backlog until stop is closed. It logs an outage once, and its end.
func (s *Store) writeUntil(stop <-chan struct{}) {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		case <-s.backlog.urgent:
		}
		err := s.flush(context.Background(), everyThread)
		switch {
		case err != nil && !failing:
			s.logger.Warn("cannot write thread outlines; holding them to try again", "error", err)
		case err == nil && failing:
			s.logger.Info("writing thread outlines again")
		}
		failing = err != nil
		pause := flushPause
		if failing {
			pause = flushInterval
		} else if refused := s.backlog.takeRefused(); refused > 0 {
			s.logger.Warn("dropped thread outlines because too many were waiting for the database", "count", refused)
		}
		select {
		case <-stop:
			return
		case <-time.After(pause):
		}
	}
}

// flush returns once all that was pending for the matching threads is in the database.
// What it cannot write stays pending.
func (s *Store) flush(ctx context.Context, match func(key) bool) error {
	// A rollback would lose the drafts, and the background writer may be waiting for this transaction's locks.
	if store.InTransaction(ctx) {
		return nil
	}
	for keys := s.backlog.pending(match); len(keys) > 0; {
		var err error
		if keys, err = s.flushBatch(ctx, keys); err != nil {
			return describe("write outlines", err)
		}
	}
	return nil
}

type keyedDraft struct {
	key
	*draft
}

// flushBatch writes the drafts of the first few keys and returns the other keys.
func (s *Store) flushBatch(ctx context.Context, keys []key) (rest []key, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	select {
	case s.flushing <- struct{}{}:
		defer func() { <-s.flushing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var batch []keyedDraft
	for size := 0; len(keys) > 0 && len(batch) < maxBatchThreads && size < maxBatchBytes; keys = keys[1:] {
		if d := s.backlog.begin(keys[0]); d != nil {
			batch = append(batch, keyedDraft{keys[0], d})
			size += d.size()
		}
	}
	if len(batch) == 0 {
		return keys, nil
	}
	return keys, s.write(ctx, batch)
}

// write stores a batch. A draft that Postgres will never accept is dropped, lest it hold up the others.
func (s *Store) write(ctx context.Context, batch []keyedDraft) error {
	err := s.queries.SaveOutlines(ctx, s.saveParams(batch))
	code, refused := refusal(err)
	switch {
	case refused && len(batch) > 1:
		for one := range slices.Chunk(batch, 1) {
			if err := s.write(ctx, one); err != nil {
				return err
			}
		}
		return nil
	case refused:
		// The message might quote the outline.
		s.logger.Error("the database refused a thread's outline", "thread", batch[0].thread, "sqlstate", code)
	case err != nil:
		return err
	}
	for _, d := range batch {
		s.backlog.finish(d.key)
	}
	return nil
}

// refusal reports whether err blames the data: SQLSTATE classes 21 (cardinality), 22 (data),
// 23 (constraint) and 54 (too large).
func refusal(err error) (code string, ok bool) {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return "", false
	}
	return pgErr.Code, slices.ContainsFunc([]string{"21", "22", "23", "54"}, func(class string) bool {
		return strings.HasPrefix(pgErr.Code, class)
	})
}

func (s *Store) saveParams(batch []keyedDraft) (p store.SaveOutlinesParams) {
	for i, d := range batch {
		var firstTurn, lastTurn, lastAnchor int64
		for _, turn := range d.turns {
			firstTurn, lastTurn = int64(d.turns[0].Number), int64(turn.Number)
			lastAnchor = s.turnMask(d.key, turn.Number).hide(turn.Anchor)
			p.Places = append(p.Places, int64(i+1))
			p.Numbers = append(p.Numbers, lastTurn)
			p.Anchors = append(p.Anchors, lastAnchor)
			p.FirstSeenAts = append(p.FirstSeenAts, turn.At)
			p.Inherits = append(p.Inherits, turn.inherits)
			p.Steps = append(p.Steps, int64(turn.Steps))
			p.Tokens = append(p.Tokens, int64(turn.Tokens))
			p.Tools = append(p.Tools, toJSON(turn.Tools))
		}
		p.TenantIds = append(p.TenantIds, d.tenant.String())
		p.UserIds = append(p.UserIds, d.user.String())
		p.ThreadIds = append(p.ThreadIds, d.thread)
		p.Ticks = append(p.Ticks, d.tick)
		p.UpdatedAts = append(p.UpdatedAts, d.savedAt)
		p.Summaries = append(p.Summaries, toJSON(d.summary))
		p.HasTurns = append(p.HasTurns, len(d.turns) > 0)
		p.FirstTurns = append(p.FirstTurns, firstTurn)
		p.LastTurns = append(p.LastTurns, lastTurn)
		p.LastAnchors = append(p.LastAnchors, lastAnchor)
	}
	return p
}
