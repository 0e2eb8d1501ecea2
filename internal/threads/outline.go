package threads

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

// SaveOutline implements [engine.Store]. The outline counts as made when this Store last read
// the thread's head, as a request does first: an erasure or another replica's outline that came
// after that moment wins over it.
func (s *Store) SaveOutline(ref engine.Ref, outline engine.Outline) {
	if k, ok := parseRef(ref); ok {
		s.backlog.add(k, newDraft(outline, time.Now()))
	}
}

// Outline implements [engine.Store]. If saves skipped some turns, it starts after the last gap.
func (s *Store) Outline(ctx context.Context, ref engine.Ref) (outline engine.Outline, err error) {
	err = s.withThread(ctx, ref, "read the thread's outline", func(ctx context.Context, k key) error {
		if err := s.flush(ctx, func(pending key) bool { return pending == k }); err != nil {
			return err
		}
		rows, err := s.queries.GetOutline(ctx, store.GetOutlineParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		if err != nil {
			return err
		}
		outline, err = s.decodeOutline(k, rows)
		return err
	})
	return outline, err
}

func (s *Store) decodeOutline(k key, rows []store.GetOutlineRow) (outline engine.Outline, err error) {
	if len(rows) == 0 {
		return engine.Outline{}, engine.ErrNotFound
	}
	if err := json.Unmarshal(rows[0].Summary, &outline.Summary); err != nil {
		return engine.Outline{}, err
	}
	if rows[0].Number == nil {
		return outline, nil
	}
	start := len(rows) - 1
	for start > 0 && *rows[start-1].Number == *rows[start].Number-1 {
		start--
	}
	for _, row := range rows[start:] {
		turn := engine.Turn{Number: int(*row.Number), At: row.FirstSeenAt.UTC(), Steps: int(*row.Steps), Tokens: int(*row.Tokens)}
		turn.Anchor = s.turnMask(k, turn.Number).reveal(*row.Anchor)
		if err := json.Unmarshal(row.Tools, &turn.Tools); err != nil {
			return engine.Outline{}, err
		}
		outline.Turns = append(outline.Turns, turn)
	}
	return outline, nil
}
