package threads

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
)

const (
	// maxQueueBytes bounds the messages that wait for the archive. Its last quarter is kept for
	// threads that hold at most smallLane, so that long histories leave room for single steps.
	maxQueueBytes = 32 << 20
	smallLane     = 256 << 10
	// A batch takes about laneQuantum from each thread in turn, until it has about maxArchiveBatch.
	laneQuantum     = 512 << 10
	maxArchiveBatch = 2 << 20
	// What a put and a unit hold besides messages.
	putOverhead, unitOverhead = 192, 64
)

// put is one call of Put, or the start of one, which has no branch.
type put struct {
	// tick is the thread's clock as this replica knew it; see backlog.
	tick   int64
	at     time.Time
	units  []engine.Unit
	branch *engine.Branch
	failed func()
}

// fit returns how many of the put's first units fit in room, and the bytes that they hold with it.
func (p put) fit(room int) (n, size int) {
	for size = putOverhead; n < len(p.units) && size+unitOverhead+len(p.units[n].Data) <= room; n++ {
		size += unitOverhead + len(p.units[n].Data)
	}
	return n, size
}

func unitsOf(puts []put) iter.Seq[engine.Unit] {
	return func(yield func(engine.Unit) bool) {
		for _, p := range puts {
			for _, u := range p.units {
				if !yield(u) {
					return
				}
			}
		}
	}
}

// lane is what one thread has queued, oldest first.
type lane struct {
	key
	puts  []put
	bytes int
}

// queue holds the puts that this replica has not written. It is safe for concurrent use, but only
// one batch may be between next and done.
type queue struct {
	// filled is signalled when a thread that had nothing queued gets a put.
	filled chan struct{}

	mu    sync.Mutex
	lanes map[key]*lane
	// turns lists the lanes in the order in which they are served.
	turns           []*lane
	bytes, maxBytes int
	// refused counts the puts that did not fit since takeRefused was last called.
	refused int
}

func newQueue(maxBytes int) *queue {
	return &queue{filled: make(chan struct{}, 1), lanes: map[key]*lane{}, maxBytes: maxBytes}
}

// add queues as much of p as fits, and reports whether that is all of it. Keeping the start lets
// a history that is larger than the queue arrive over several requests.
func (q *queue) add(k key, p put) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[k]
	if l == nil {
		l = &lane{key: k}
	}
	room := min(q.maxBytes-q.bytes, max(smallLane-l.bytes, q.maxBytes/4*3-q.bytes))
	if len(p.units) > 0 && q.bytes <= q.maxBytes/4 { // a step of any size gets its turn
		room = max(room, putOverhead+unitOverhead+len(p.units[0].Data))
	}
	n, size := p.fit(room)
	whole := n == len(p.units) && size <= room
	if !whole {
		if q.refused++; n == 0 {
			return false
		}
		p.units, p.branch = slices.Clone(p.units[:n]), nil // a copy, to let go of the rest
	}
	if len(l.puts) == 0 {
		q.lanes[k], q.turns = l, append(q.turns, l)
		select {
		case q.filled <- struct{}{}:
		default:
		}
	}
	l.puts, l.bytes, q.bytes = append(l.puts, p), l.bytes+size, q.bytes+size
	return whole
}

// of returns what is queued for a thread, including what is being written.
func (q *queue) of(k key) []put {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l := q.lanes[k]; l != nil {
		return slices.Clone(l.puts)
	}
	return nil
}

// children lists the threads with a queued branch whose parent is k, oldest first.
func (q *queue) children(k key) (threads []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.turns {
		if l.tenant == k.tenant && l.user == k.user &&
			slices.ContainsFunc(l.puts, func(p put) bool { return p.branch != nil && p.branch.Parent == k.thread }) {
			threads = append(threads, l.thread)
		}
	}
	return threads
}

// portion is the start of a lane. If its last put has been cut short, rest counts the units left.
type portion struct {
	from  *lane
	puts  []put
	rest  int
	bytes int
}

// next returns the next batch, which stays queued until done is called.
func (q *queue) next() (batch []portion) {
	q.mu.Lock()
	defer q.mu.Unlock()
	total := 0
	for _, l := range q.turns {
		if total >= maxArchiveBatch || len(batch) == maxBatchThreads {
			break
		}
		part := l.start()
		batch, total = append(batch, part), total+part.bytes
	}
	return batch
}

// start returns about laneQuantum from the lane. A branch goes only with the last of its units.
func (l *lane) start() portion {
	part := portion{from: l}
	for _, p := range l.puts {
		n := 0
		for ; n < len(p.units) && part.bytes < laneQuantum; n++ {
			part.bytes += unitOverhead + len(p.units[n].Data)
		}
		if part.rest = len(p.units) - n; part.rest > 0 {
			p.units, p.branch = p.units[:n], nil
			part.puts = append(part.puts, p)
			break
		}
		part.puts, part.bytes = append(part.puts, p), part.bytes+putOverhead
	}
	return part
}

// done removes a portion, and sends what is left of its lane to the back.
func (q *queue) done(part portion) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l, finished := part.from, len(part.puts)
	if q.lanes[l.key] != l {
		return
	}
	if part.rest > 0 {
		finished--
		p := &l.puts[finished]
		p.units = slices.Clone(p.units[len(p.units)-part.rest:])
	}
	q.remove(l)
	if l.puts, l.bytes = slices.Delete(l.puts, 0, finished), l.bytes-part.bytes; len(l.puts) > 0 {
		q.lanes[l.key], q.turns, q.bytes = l, append(q.turns, l), q.bytes+l.bytes
	}
}

// remove takes a lane out of the queue. The caller holds the lock.
func (q *queue) remove(l *lane) {
	delete(q.lanes, l.key)
	i := slices.Index(q.turns, l)
	q.turns, q.bytes = slices.Delete(q.turns, i, i+1), q.bytes-l.bytes
}

// drop discards what is queued for a thread.
func (q *queue) drop(k key) {
	q.mu.Lock()
	var puts []put
	if l := q.lanes[k]; l != nil {
		q.remove(l)
		puts = l.puts
	}
	q.mu.Unlock()
	fail(puts)
}

func fail(puts []put) {
	for _, p := range puts {
		p.failed()
	}
}

// size returns the bytes that are queued.
func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}

func (q *queue) takeRefused() (n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, q.refused = q.refused, 0
	return n
}
