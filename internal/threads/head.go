package threads

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Touch implements [engine.Store]. It gives up once Postgres has answered no Touch for about two
// seconds, and once begun does not heed ctx: interrupting the statement would cost its connection.
func (s *Store) Touch(ctx context.Context, ref engine.Ref, now time.Time) (engine.Head, error) {
	const what = "touch the thread"
	k, ok := parseRef(ref)
	if !ok {
		return engine.Head{}, engine.ErrNotFound
	}
	if err := ctx.Err(); err != nil {
		return engine.Head{}, describe(what, err)
	}
	head, err := s.readHead(k, func() ([]byte, error) {
		return s.touch(store.TouchThreadParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, SeenAt: now})
	})
	return head, describe(what, err)
}

// Head implements [engine.Store].
func (s *Store) Head(ctx context.Context, ref engine.Ref) (head engine.Head, err error) {
	err = s.withThread(ctx, ref, "read the thread", func(ctx context.Context, k key) error {
		head, err = s.readHead(k, func() ([]byte, error) {
			return s.queries.GetThreadHead(ctx, store.GetThreadHeadParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		})
		return err
	})
	return head, err
}

// The layout of what the SQL function thread_head returns: these 64-bit words, then the calibration.
const (
	wordVersion = iota
	wordSeen
	wordTick
	wordOutlineTick
	wordLastTurn
	wordLastAnchor
	headWords

	// postgresEpoch is the start of 2000, from which Postgres counts time, in Unix microseconds.
	postgresEpoch = 946_684_800_000_000
)

func word(packed []byte, i int) int64 { return int64(binary.BigEndian.Uint64(packed[i*8:])) }

// storedTail is a stored head from wordLastTurn on. Decoding it takes a keyed hash and a JSON
// parse, and most requests find it unchanged, so it is kept with the bytes that it came from.
type storedTail struct {
	packed      string
	lastTurn    int
	lastAnchor  uint64
	calibration map[string]engine.Calibration
}

func (s *Store) decodeTail(k key, packed []byte, previous storedTail) (tail storedTail, err error) {
	if string(packed[wordLastTurn*8:]) == previous.packed {
		return previous, nil
	}
	tail.packed = string(packed[wordLastTurn*8:])
	if masked := word(packed, wordLastAnchor); masked != 0 {
		tail.lastTurn = int(word(packed, wordLastTurn))
		tail.lastAnchor = s.turnMask(k, tail.lastTurn).reveal(masked)
	}
	tail.calibration, err = decodeCalibration(packed[headWords*8:])
	return tail, err
}

// readHead decodes the result of query and lays this replica's pending outline over it.
func (s *Store) readHead(k key, query func() ([]byte, error)) (engine.Head, error) {
	// Before the query, or a draft written in between would be in neither place.
	tail, pending, isPending := s.backlog.known(k)
	packed, err := query()
	if err != nil {
		return engine.Head{}, err
	}
	if len(packed) < headWords*8 {
		return engine.Head{}, engine.ErrNotFound
	}
	if tail, err = s.decodeTail(k, packed, tail); err != nil {
		return engine.Head{}, err
	}
	head := engine.Head{
		Version:     engine.Version(word(packed, wordVersion)),
		Seen:        time.UnixMicro(word(packed, wordSeen) + postgresEpoch).UTC(),
		Calibration: tail.calibration, LastTurn: tail.lastTurn, LastAnchor: tail.lastAnchor,
	}
	outlineTick := word(packed, wordOutlineTick)
	if isPending && pending.tick >= outlineTick {
		head.LastTurn, head.LastAnchor = pending.number, pending.anchor
	}
	s.backlog.observe(k, word(packed, wordTick), outlineTick, head.LastAnchor, tail)
	return head, nil
}

// Calibrate implements [engine.Store]. It keeps nothing for a model whose name is over 256 bytes.
func (s *Store) Calibrate(ctx context.Context, ref engine.Ref, model string, c engine.Calibration) error {
	return s.withThread(ctx, ref, "calibrate the thread", func(ctx context.Context, k key) error {
		rows, err := s.queries.CalibrateThread(ctx, store.CalibrateThreadParams{
			TenantID: k.tenant, UserID: k.user, ThreadID: k.thread,
			Calibration: encodeCalibration(map[string]engine.Calibration{model: c}),
		})
		if err == nil && rows == 0 {
			return engine.ErrNotFound
		}
		return err
	})
}

// encodeCalibration escapes model names, which jsonb might refuse, so that they come back
// unchanged. A ratio that JSON cannot hold becomes unknown.
func encodeCalibration(models map[string]engine.Calibration) string {
	escaped := make(map[string]engine.Calibration, len(models))
	for model, c := range models {
		if math.IsNaN(c.Ratio) || math.IsInf(c.Ratio, 0) {
			c.Ratio = 0
		}
		if len(model) <= maxTextBytes {
			escaped[url.PathEscape(model)] = c
		}
	}
	return toJSON(escaped)
}

func decodeCalibration(text []byte) (models map[string]engine.Calibration, err error) {
	if string(text) == "{}" {
		return models, nil
	}
	var escaped map[string]engine.Calibration
	if err := json.Unmarshal(text, &escaped); err != nil {
		return nil, fmt.Errorf("decode its calibration: %w", err)
	}
	models = make(map[string]engine.Calibration, len(escaped))
	for name, c := range escaped {
		model, err := url.PathUnescape(name)
		if err != nil {
			return nil, fmt.Errorf("decode its calibration: %w", err)
		}
		models[model] = c
	}
	return models, nil
}
