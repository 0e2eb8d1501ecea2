package threads

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/parallel"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Archive is an [engine.Archive] on Postgres. It is safe for concurrent use. Get one from [Store.Archive].
type Archive struct {
	store *Store
	queue *queue
	// flushing is held while a batch is written. It is a channel so that waiting can be given up.
	flushing chan struct{}
}

var _ engine.Archive = (*Archive)(nil)

// Archive returns the archive of the store's threads. The store's Close covers it too.
func (s *Store) Archive() *Archive { return s.archive }

// Put implements [engine.Archive]. Like an outline, a put counts as made when the store last read
// the thread's head, so it is void unless the thread was touched after its last erasure.
func (a *Archive) Put(ref engine.Ref, units []engine.Unit, branch engine.Branch, failed func()) {
	k, ok := parseRef(ref)
	p := put{tick: a.store.backlog.tick(k), at: time.Now(), units: units, failed: failed}
	if branch != (engine.Branch{}) {
		p.branch = &branch
	}
	if !ok || !a.queue.add(k, p) {
		failed()
	}
}

// read calls query with what is queued for the thread, unless ref can name no thread. The queue is
// read first, or a put that is written in between would be in neither place.
func (a *Archive) read(ctx context.Context, ref engine.Ref, what string, query func(context.Context, key, []put) error) error {
	if _, ok := parseRef(ref); !ok {
		return nil
	}
	return a.store.withThread(ctx, ref, what, func(ctx context.Context, k key) error { return query(ctx, k, a.queue.of(k)) })
}

// Keys implements [engine.Archive].
func (a *Archive) Keys(ctx context.Context, ref engine.Ref) (keys []uint64, err error) {
	err = a.read(ctx, ref, "list the thread's archive", func(ctx context.Context, k key, queued []put) error {
		rows, err := a.store.queries.ListArchiveKeys(ctx, store.ListArchiveKeysParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		for _, row := range rows {
			keys = append(keys, a.store.unitMask(k, int(row.Position)).reveal(row.Key))
		}
		for u := range unitsOf(queued) {
			keys = append(keys, u.Key)
		}
		return err
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// Branches implements [engine.Archive].
func (a *Archive) Branches(ctx context.Context, ref engine.Ref) (branches []engine.Branch, err error) {
	err = a.read(ctx, ref, "read the thread's branches", func(ctx context.Context, k key, queued []put) error {
		rows, err := a.store.queries.ListArchiveBranches(ctx, store.ListArchiveBranchesParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		if err != nil || len(rows) == 0 {
			return err
		}
		var puts []put
		for _, row := range rows {
			if row.Epoch != nil {
				b := engine.Branch{Epoch: int(*row.Epoch), Steps: int(*row.Steps), Answered: *row.Answered, Parent: *row.Parent}
				b.Tip, b.Envelope = a.store.unitMask(k, b.Steps).reveal(*row.Tip), a.store.unitMask(k, -1).reveal(*row.Envelope)
				puts = append(puts, put{tick: *row.Tick, branch: &b})
			}
		}
		for _, p := range lastBranches(append(puts, queued...)) {
			if p.tick > rows[0].ErasedTick {
				branches = append(branches, *p.branch)
			}
		}
		return nil
	})
	return branches, err
}

// lastBranches returns, by epoch, the put whose branch wins.
func lastBranches(puts []put) []put {
	last := map[int]put{}
	for _, p := range puts {
		if p.branch == nil {
			continue
		}
		if before, ok := last[p.branch.Epoch]; !ok || p.tick >= before.tick {
			if ok {
				p.at = before.at
			}
			last[p.branch.Epoch] = p
		}
	}
	return slices.SortedFunc(maps.Values(last), func(x, y put) int { return x.branch.Epoch - y.branch.Epoch })
}

// Units implements [engine.Archive].
func (a *Archive) Units(ctx context.Context, ref engine.Ref, from, to int) (units []engine.Unit, err error) {
	err = a.read(ctx, ref, "read the thread's archive", func(ctx context.Context, k key, queued []put) error {
		rows, err := a.store.queries.ListArchiveUnits(ctx, store.ListArchiveUnitsParams{
			TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, First: int64(from), Last: int64(to),
		})
		if err != nil {
			return err
		}
		stored, errs := make([]engine.Unit, len(rows)), make([]error, len(rows))
		parallel.For(len(rows), func(i int) {
			stored[i], errs[i] = a.store.openUnit(k, int(rows[i].Position), rows[i].Key, rows[i].Data)
		})
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		held := make(map[uint64]bool, len(rows))
		for _, u := range stored {
			held[u.Key] = true
		}
		units = stored
		for u := range unitsOf(queued) {
			if u.Position >= from && u.Position <= to && !held[u.Key] {
				units, held[u.Key] = append(units, u), true
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return units, nil
}

// Children implements [engine.Archive].
func (a *Archive) Children(ctx context.Context, ref engine.Ref) (children []string, err error) {
	err = a.read(ctx, ref, "list the thread's subagents", func(ctx context.Context, k key, _ []put) error {
		queued := a.queue.children(k)
		children, err = a.store.queries.ListArchiveChildren(ctx, store.ListArchiveChildrenParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		for _, child := range queued {
			if !slices.Contains(children, child) {
				children = append(children, child)
			}
		}
		return err
	})
	return children, err
}

// Find implements [engine.Archive]. It reads the shares each time, so a change holds at once.
func (a *Archive) Find(ctx context.Context, reader engine.Owner, prefix string) (refs []engine.Ref, err error) {
	lowest := engine.Ref{Owner: reader, Thread: prefix + strings.Repeat("0", max(0, threadIDLength-len(prefix)))}
	err = a.read(ctx, lowest, "find the thread", func(ctx context.Context, k key, _ []put) error {
		// A thread that has come back after an erasure is found by its outline.
		if err := a.store.flush(ctx, func(p key) bool { return p.user == k.user && strings.HasPrefix(p.thread, prefix) }); err != nil {
			return err
		}
		rows, err := a.store.queries.FindReadableThreads(ctx, store.FindReadableThreadsParams{TenantID: k.tenant, UserID: k.user, Prefix: prefix})
		for _, row := range rows {
			refs = append(refs, key{k.tenant, row.UserID, row.ThreadID}.ref())
		}
		return err
	})
	return refs, err
}

// Bind implements [engine.Archive].
func (a *Archive) Bind(ctx context.Context, ref engine.Ref, call string) error {
	return a.store.withThread(ctx, ref, "note the tool call", func(ctx context.Context, k key) error {
		rows, err := a.store.queries.BindCall(ctx, store.BindCallParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, Call: storable(call)})
		if err == nil && rows == 0 {
			return engine.ErrNotFound
		}
		return err
	})
}

// Bound implements [engine.Archive].
func (a *Archive) Bound(ctx context.Context, owner engine.Owner, call string) (ref engine.Ref, err error) {
	anyThread := engine.Ref{Owner: owner, Thread: strings.Repeat("0", threadIDLength)}
	err = a.store.withThread(ctx, anyThread, "find the tool call's thread", func(ctx context.Context, k key) error {
		thread, err := a.store.queries.GetBoundThread(ctx, store.GetBoundThreadParams{TenantID: k.tenant, UserID: k.user, Call: storable(call)})
		if err == nil {
			ref = engine.Ref{Owner: owner, Thread: thread}
		}
		return err
	})
	return ref, err
}
