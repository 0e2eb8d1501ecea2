package threads

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// maxBacklogBytes bounds the drafts that wait for the database.
	maxBacklogBytes = 32 << 20
	// maxSightings need only cover the threads that are between a Touch and its SaveOutline.
	maxSightings = 1 << 14
)

// backlog holds the outlines that this replica has not written yet. It is safe for concurrent use.
//
// Writes are late and replicas are many, so order comes from each thread's tick, a counter that
// touches and erasures advance. A draft bears the last tick that this replica saw, and is void once
// the database holds an outline, or an erasure, of a later one. No wall clocks are compared.
type backlog struct {
	// urgent is signalled when a thread has a new last turn, which other replicas should learn soon.
	urgent chan struct{}

	mu sync.Mutex
	// A thread's draft in writing is older than its draft in waiting.
	waiting, writing map[key]*draft
	bytes, maxBytes  int
	// refused counts the saves that did not fit since takeRefused was last called.
	refused   int
	sightings *simplelru.LRU[key, sighting]
}

// sighting is what this replica last knew of a thread.
type sighting struct {
	tick       int64
	lastAnchor uint64
	stored     storedTail
}

// pendingTurn is the last turn of a draft.
type pendingTurn struct {
	tick   int64
	number int
	anchor uint64
}

func newBacklog(maxBytes int) *backlog {
	sightings, _ := simplelru.NewLRU[key, sighting](maxSightings, nil) // Fails only for a size below one.
	return &backlog{
		urgent: make(chan struct{}, 1), maxBytes: maxBytes, sightings: sightings,
		waiting: map[key]*draft{}, writing: map[key]*draft{},
	}
}

// put replaces the draft of k in one of the two maps; nil removes it. The caller holds the lock.
func (b *backlog) put(drafts map[key]*draft, k key, d *draft) {
	b.bytes += d.size() - drafts[k].size()
	if d == nil {
		delete(drafts, k)
	} else {
		drafts[k] = d
	}
}

// observe records what the database said of a thread, and drops the drafts that this makes void.
func (b *backlog) observe(k key, tick, outlineTick int64, lastAnchor uint64, stored storedTail) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Answers to concurrent calls arrive in any order.
	if seen, _ := b.sightings.Get(k); tick >= seen.tick {
		b.sightings.Add(k, sighting{tick, lastAnchor, stored})
	}
	for _, drafts := range [...]map[key]*draft{b.waiting, b.writing} {
		if d := drafts[k]; d != nil && d.tick < outlineTick {
			b.put(drafts, k, nil)
		}
	}
}

// add takes a new draft, unless the backlog is full. Refusing one loses little: the thread's
// head goes on naming an earlier last turn, so the next request saves the missing turns again.
func (b *backlog) add(k key, d *draft) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen, _ := b.sightings.Get(k)
	d.tick = seen.tick
	merged := b.waiting[k].then(d)
	if b.bytes+merged.size()-b.waiting[k].size() > b.maxBytes {
		b.refused++
		return
	}
	b.put(b.waiting, k, merged)
	if n := len(d.turns); n > 0 && d.turns[n-1].Anchor != seen.lastAnchor {
		b.sightings.Add(k, sighting{seen.tick, d.turns[n-1].Anchor, seen.stored})
		select {
		case b.urgent <- struct{}{}:
		default:
		}
	}
}

// known returns the end of k's head as last observed, and the last turn that is pending, if there is one.
func (b *backlog) known(k key) (stored storedTail, pending pendingTurn, isPending bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen, _ := b.sightings.Peek(k)
	for _, d := range [...]*draft{b.waiting[k], b.writing[k]} {
		if d != nil && len(d.turns) > 0 {
			last := d.turns[len(d.turns)-1]
			return seen.stored, pendingTurn{d.tick, last.Number, last.Anchor}, true
		}
	}
	return seen.stored, pendingTurn{}, false
}

// tick returns k's clock as last observed.
func (b *backlog) tick(k key) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen, _ := b.sightings.Peek(k)
	return seen.tick
}

// pending lists the threads that have a draft and satisfy match.
func (b *backlog) pending(match func(key) bool) []key {
	b.mu.Lock()
	defer b.mu.Unlock()
	var keys []key
	for k := range b.waiting {
		if match(k) {
			keys = append(keys, k)
		}
	}
	for k := range b.writing {
		if b.waiting[k] == nil && match(k) {
			keys = append(keys, k)
		}
	}
	return keys
}

// begin returns all that is pending for k, or nil, and keeps it until finish is called.
// After a failed write, calling it again returns the same draft with later saves merged in.
func (b *backlog) begin(k key) *draft {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.writing[k].then(b.waiting[k])
	b.put(b.waiting, k, nil)
	b.put(b.writing, k, d)
	return d
}

// finish forgets what begin returned for k.
func (b *backlog) finish(k key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.put(b.writing, k, nil)
}

func (b *backlog) takeRefused() (n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, b.refused = b.refused, 0
	return n
}
