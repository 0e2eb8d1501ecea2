// Package memstore keeps threads in memory, for hosts that run as one process and can
// afford to lose them when it ends.
package memstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// Store is an [engine.Store] and an [engine.Archive] that holds every thread until the process ends. It is safe
// for concurrent use. Make one with [New].
type Store struct {
	mu      sync.Mutex
	threads map[string]*thread
	// roots lists the entries that forks can find, oldest first.
	roots map[family][]engine.Relative
	puts  int
}

var _ engine.Store = (*Store)(nil)

// family is the threads of one owner that began alike.
type family struct {
	owner engine.Owner
	root  uint64
}

// thread shares its log and calibration with callers, so the log is only appended to and
// the calibration is replaced whole.
type thread struct {
	owner       engine.Owner
	seen        time.Time
	calibration map[string]engine.Calibration
	log         []engine.Entry
	summary     engine.Summary
	turns       []engine.Turn
	erased      bool
	archived
}

// New returns an empty store.
func New() *Store {
	return &Store{threads: map[string]*thread{}, roots: map[family][]engine.Relative{}}
}

// with calls use on ref's thread, under the lock.
func (s *Store) with(ref engine.Ref, use func(*thread) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.threads[ref.Thread]
	if t == nil || t.owner != ref.Owner {
		return engine.ErrNotFound
	}
	return use(t)
}

func (t *thread) head() engine.Head {
	head := engine.Head{Seen: t.seen, Calibration: t.calibration}
	if n := len(t.log); n > 0 {
		head.Version = t.log[n-1].Version
	}
	if n := len(t.turns); n > 0 {
		head.LastTurn, head.LastAnchor = t.turns[n-1].Number, t.turns[n-1].Anchor
	}
	return head
}

// Touch implements [engine.Store].
func (s *Store) Touch(_ context.Context, ref engine.Ref, now time.Time) (head engine.Head, err error) {
	err = s.with(ref, func(t *thread) error {
		head, t.seen = t.head(), now
		return nil
	})
	return head, err
}

// Head implements [engine.Store].
func (s *Store) Head(_ context.Context, ref engine.Ref) (head engine.Head, err error) {
	err = s.with(ref, func(t *thread) error {
		head = t.head()
		return nil
	})
	return head, err
}

// Create implements [engine.Store].
func (s *Store) Create(_ context.Context, ref engine.Ref, seed engine.Seed) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.threads[ref.Thread] != nil {
		return engine.ErrConflict
	}
	t := &thread{owner: ref.Owner, seen: seed.Seen, calibration: seed.Calibration}
	s.threads[ref.Thread] = t
	s.extend(ref, t, seed.Entries...)
	return nil
}

func (s *Store) extend(ref engine.Ref, t *thread, entries ...engine.Entry) {
	t.log = append(t.log, entries...)
	for _, e := range entries {
		if e.Root != 0 {
			f := family{ref.Owner, e.Root}
			s.roots[f] = append(s.roots[f], engine.Relative{Thread: ref.Thread, Anchor: e.Anchor})
		}
	}
}

// Entries implements [engine.Store].
func (s *Store) Entries(_ context.Context, ref engine.Ref, after engine.Version) (entries []engine.Entry, whole bool, err error) {
	err = s.with(ref, func(t *thread) error {
		i := slices.IndexFunc(t.log, func(e engine.Entry) bool { return e.Version == after })
		entries, whole = slices.Clip(t.log[i+1:]), i < 0
		return nil
	})
	return entries, whole, err
}

// Append implements [engine.Store].
func (s *Store) Append(_ context.Context, ref engine.Ref, expect engine.Version, entries []engine.Entry) error {
	return s.with(ref, func(t *thread) error {
		if t.head().Version != expect {
			return engine.ErrConflict
		}
		s.extend(ref, t, entries...)
		return nil
	})
}

// maxRelatives bounds the work of a thread's first request when many began alike.
const maxRelatives = 4096

// Relatives implements [engine.Store].
func (s *Store) Relatives(_ context.Context, ref engine.Ref, root uint64) ([]engine.Relative, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []engine.Relative
	for _, r := range slices.Backward(s.roots[family{ref.Owner, root}]) {
		if len(found) == maxRelatives {
			break
		}
		if r.Thread != ref.Thread {
			found = append(found, r)
		}
	}
	return found, nil
}

// Calibrate implements [engine.Store].
func (s *Store) Calibrate(_ context.Context, ref engine.Ref, model string, c engine.Calibration) error {
	return s.with(ref, func(t *thread) error {
		next := make(map[string]engine.Calibration, len(t.calibration)+1)
		maps.Copy(next, t.calibration)
		next[model] = c
		t.calibration = next
		return nil
	})
}

// SaveOutline implements [engine.Store].
func (s *Store) SaveOutline(ref engine.Ref, outline engine.Outline) {
	// The outline of an unknown thread has nowhere to go.
	_ = s.with(ref, func(t *thread) error {
		t.summary, t.erased = outline.Summary, false
		if len(outline.Turns) == 0 {
			return nil
		}
		first := outline.Turns[0].Number
		from, _ := slices.BinarySearchFunc(t.turns, first, func(turn engine.Turn, number int) int {
			return cmp.Compare(turn.Number, number)
		})
		turns := slices.Clone(outline.Turns)
		for _, old := range t.turns[from:] {
			if i := old.Number - first; i < len(turns) && turns[i].Anchor == old.Anchor {
				turns[i].At = old.At
			}
		}
		t.turns = append(t.turns[:from], turns...)
		return nil
	})
}

// Outline implements [engine.Store]. If saves skipped some turns, it starts after the last gap.
func (s *Store) Outline(_ context.Context, ref engine.Ref) (outline engine.Outline, err error) {
	err = s.with(ref, func(t *thread) error {
		if t.erased {
			return engine.ErrNotFound
		}
		outline.Summary = t.summary
		for _, turn := range t.turns {
			if n := len(outline.Turns); n > 0 && outline.Turns[n-1].Number != turn.Number-1 {
				outline.Turns = nil
			}
			outline.Turns = append(outline.Turns, turn)
		}
		return nil
	})
	return outline, err
}

// Erase implements [engine.Store].
func (s *Store) Erase(_ context.Context, ref engine.Ref, tombstone engine.Entry) error {
	return s.with(ref, func(t *thread) error {
		for _, e := range t.log {
			f := family{ref.Owner, e.Root}
			s.roots[f] = slices.DeleteFunc(s.roots[f], func(r engine.Relative) bool { return r.Thread == ref.Thread })
			if len(s.roots[f]) == 0 {
				delete(s.roots, f)
			}
		}
		*t = thread{owner: t.owner, seen: t.seen, erased: true}
		s.extend(ref, t, tombstone)
		return nil
	})
}
