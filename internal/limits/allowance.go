package limits

import (
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	// leaseShare is how many leases the rest of a minute's requests make.
	leaseShare = 10
	// readyFor is how long after a subject's last request a replica keeps a lease ready for it.
	readyFor = 10 * time.Minute
)

// allowance is what this replica knows of one subject, which is a user or a tenant.
type allowance struct {
	subject uuid.UUID
	// turn is held by the one request that asks the database, so that the others share its answer.
	turn chan struct{}

	mu     sync.Mutex
	limits Limits
	// marker is the database's, from when the limits were read.
	marker uuid.UUID
	// confirmed is when the last question began whose answer is held here; zero before the first.
	confirmed time.Time
	// changed is when this replica last changed the limits, and used when a request last came.
	changed, used time.Time
	// spent adds this replica's calls as they end, and rises to the database's figure when that is higher.
	spent spent
	// windows holds this minute and the next, by the minute's parity.
	windows [2]window
}

// window is this replica's share of one minute's requests.
type window struct {
	minute, cap int64
	// leased is what all replicas have taken, as last heard; left is this one's unused part.
	leased, left int64
}

// lease asks for some of a minute's requests, or with a negative want gives them back.
type lease struct {
	of                *allowance
	minute, cap, want int64
}

// window needs mu and a rate limit.
func (a *allowance) window(minute int64) *window {
	w := &a.windows[minute&1]
	if w.minute != minute || w.cap != *a.limits.Rate {
		*w = window{minute: minute, cap: *a.limits.Rate}
	}
	return w
}

func (w *window) leaseSize() int64 { return max(1, (w.cap-w.leased)/leaseShare) }

// apply takes in the answer to a question that began at asked.
func (a *allowance) apply(row store.ReadAllowancesRow, asked time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent.merge(asked, row.Today, row.ThisMonth, func(own, all float64) float64 { return max(own, all) })
	if asked.Before(a.confirmed) {
		return
	}
	a.limits, a.marker, a.confirmed = limitsOf(row), row.Marker, asked
	if a.limits.Rate != nil {
		a.window(minuteOf(asked)).leased = row.Leased
	}
}

func (a *allowance) grant(row store.RateLease) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := &a.windows[row.Minute&1]; w.minute == row.Minute && w.cap == row.Cap {
		w.leased, w.left = row.Leased, w.left+max(row.Granted, 0)
	}
}

// take uses one request of this minute. Without one, it returns the lease to ask for, whose want is
// zero if the minute is used up. A replica that is alone, without the database, leases to itself.
func (a *allowance) take(now time.Time, alone bool) (ok bool, need lease) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limits.Rate == nil {
		return true, need
	}
	w := a.window(minuteOf(now))
	need = lease{of: a, minute: w.minute, cap: w.cap}
	switch {
	case w.left > 0:
		w.left--
	case w.leased >= w.cap:
		return false, need
	case alone:
		w.leased++
	default:
		need.want = w.leaseSize()
		return false, need
	}
	return true, need
}

// refund undoes the take that returned this lease. The zero lease took nothing.
func (taken lease) refund() {
	a := taken.of
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if w := &a.windows[taken.minute&1]; w.minute == taken.minute && w.cap == taken.cap {
		w.left++
	}
}

// plan appends the leases to ask for in the background. While half of a minute's requests are
// free, a lease is kept ready so that no request waits. Past that, idle leases go back to the others.
func (a *allowance) plan(leases []lease, now time.Time) []lease {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limits.Rate == nil {
		return leases
	}
	idle := now.Sub(a.used)
	for minute := minuteOf(now); minute <= minuteOf(now.Add(2*pollInterval)); minute++ {
		w := a.window(minute)
		switch size := w.leaseSize(); {
		case w.left > 0 && 2*w.leased > w.cap && idle > pollInterval:
			leases = append(leases, lease{a, minute, w.cap, -w.left})
			w.left = 0
		case 2*w.left < size && 2*(w.leased+size) <= w.cap && idle < readyFor:
			leases = append(leases, lease{a, minute, w.cap, size})
		}
	}
	return leases
}
