package memstore

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/engine"
)

var _ engine.Archive = (*Store)(nil)

// archived is what a thread has in the archive.
type archived struct {
	units    map[uint64]engine.Unit
	branches map[int]engine.Branch
	calls    map[string]bool
	// order numbers the threads by their first Put.
	order int
}

// Put implements [engine.Archive].
func (s *Store) Put(ref engine.Ref, units []engine.Unit, branch engine.Branch, failed func()) {
	err := s.with(ref, func(t *thread) error {
		if t.erased {
			return engine.ErrNotFound
		}
		if t.units == nil {
			s.puts++
			t.units, t.branches, t.order = map[uint64]engine.Unit{}, map[int]engine.Branch{}, s.puts
		}
		for _, u := range units {
			if _, held := t.units[u.Key]; !held {
				t.units[u.Key] = u
			}
		}
		if branch != (engine.Branch{}) {
			t.branches[branch.Epoch] = branch
		}
		return nil
	})
	if err != nil {
		failed()
	}
}

// read calls use with the thread's archive, which is empty if there is no such thread.
func (s *Store) read(ref engine.Ref, use func(*archived)) {
	_ = s.with(ref, func(t *thread) error { use(&t.archived); return nil })
}

// Keys implements [engine.Archive].
func (s *Store) Keys(_ context.Context, ref engine.Ref) (keys []uint64, _ error) {
	s.read(ref, func(a *archived) { keys = slices.Collect(maps.Keys(a.units)) })
	return keys, nil
}

// Branches implements [engine.Archive].
func (s *Store) Branches(_ context.Context, ref engine.Ref) (branches []engine.Branch, _ error) {
	s.read(ref, func(a *archived) {
		branches = slices.SortedFunc(maps.Values(a.branches), func(x, y engine.Branch) int { return x.Epoch - y.Epoch })
	})
	return branches, nil
}

// Units implements [engine.Archive].
func (s *Store) Units(_ context.Context, ref engine.Ref, from, to int) (units []engine.Unit, _ error) {
	s.read(ref, func(a *archived) {
		for _, u := range a.units {
			if u.Position >= from && u.Position <= to {
				units = append(units, u)
			}
		}
	})
	return units, nil
}

// owned returns the ids of the owner's threads that match, by their first Put.
func (s *Store) owned(owner engine.Owner, match func(id string, t *thread) bool) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, t := range s.threads {
		if t.owner == owner && !t.erased && match(id, t) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return s.threads[a].order - s.threads[b].order })
	return ids
}

// Children implements [engine.Archive].
func (s *Store) Children(_ context.Context, ref engine.Ref) ([]string, error) {
	return s.owned(ref.Owner, func(_ string, t *thread) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(t.branches)), func(b engine.Branch) bool { return b.Parent == ref.Thread })
	}), nil
}

// Find implements [engine.Archive]. Nothing is shared, so it finds only the reader's own threads.
func (s *Store) Find(_ context.Context, reader engine.Owner, prefix string) (refs []engine.Ref, _ error) {
	for _, id := range s.owned(reader, func(id string, _ *thread) bool { return strings.HasPrefix(id, prefix) }) {
		refs = append(refs, engine.Ref{Owner: reader, Thread: id})
	}
	return refs, nil
}

// Bind implements [engine.Archive].
func (s *Store) Bind(_ context.Context, ref engine.Ref, call string) error {
	return s.with(ref, func(t *thread) error {
		if t.calls == nil {
			t.calls = map[string]bool{}
		}
		t.calls[call] = true
		return nil
	})
}

// Bound implements [engine.Archive].
func (s *Store) Bound(_ context.Context, owner engine.Owner, call string) (engine.Ref, error) {
	if ids := s.owned(owner, func(_ string, t *thread) bool { return t.calls[call] }); len(ids) > 0 {
		return engine.Ref{Owner: owner, Thread: ids[0]}, nil
	}
	return engine.Ref{}, engine.ErrNotFound
}
