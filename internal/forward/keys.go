package forward

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// A move to another key costs a thread its cache and its thinking, so a passing 429 goes to the
// client, which waits and retries. A key stays rate-limited once it has answered nothing else for
// limitedTimes calls and limitedFor, or asks for a longer wait than clients put up with.
const (
	limitedTimes = 3
	limitedFor   = time.Second
	longestWait  = 60 // seconds
	// ailingFor is how long new threads avoid a key that failed.
	ailingFor = time.Minute
)

// health remembers the keys whose last call failed. It only steers which key a thread is given;
// the choice itself is stored with the thread. The zero value works.
type health struct {
	mu     sync.Mutex
	ailing map[string]ailment
}

type ailment struct {
	times        int
	since, until time.Time
}

// failed notes a failure and returns the run of them that it belongs to.
func (h *health) failed(key string, now time.Time) ailment {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, a := range h.ailing {
		if now.After(a.until) {
			delete(h.ailing, id)
		}
	}
	a, known := h.ailing[key]
	if !known {
		a.since = now
	}
	if a.times, a.until = a.times+1, now.Add(ailingFor); h.ailing == nil {
		h.ailing = map[string]ailment{}
	}
	h.ailing[key] = a
	return a
}

func (h *health) served(key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.ailing, key)
}

func (h *health) well(key string, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !now.Before(h.ailing[key].until)
}

func (x *exchange) hasChoice() bool {
	return len(x.caller.Pool) > 1 || len(x.caller.Pool) == 1 && x.caller.Key.Secret != ""
}

// chooseKey sets the key for a thread whose log names stored, and returns what the log should name.
func (x *exchange) chooseKey(stored rewrite.KeyChoice, fresh bool) rewrite.KeyChoice {
	own, pool := x.caller.Key, x.caller.Pool
	at := slices.IndexFunc(pool, func(k Key) bool { return stored.ID != "" && k.ID == stored.ID })
	switch {
	case len(pool) == 0, own.Secret != "" && (at < 0 || stored.Instead != own.ID):
		x.key, x.shared = own, false
	case at >= 0:
		x.key, x.shared = pool[at], true
	case len(pool) == 1, stored.ID == "" && !fresh: // the thread began when the pool had one key
		x.key, x.shared = pool[0], true
	default:
		x.key, x.shared = x.pick(), true
		return rewrite.KeyChoice{ID: x.key.ID}
	}
	return stored
}

// pick returns the untried key of the pool that suits the user best, or the zero Key. Each user
// prefers the keys in an order of their own, so that their threads share a cached system prompt
// and the team's load is spread.
func (x *exchange) pick() (best Key) {
	now, user := time.Now(), xxh3.HashString(x.caller.Owner.User)
	var highest uint64
	for _, key := range x.caller.Pool {
		rank := xxh3.HashStringSeed(key.ID, user)>>1 | 1
		if x.health.well(key.ID, now) {
			rank |= 1 << 63
		}
		if rank > highest && !slices.Contains(x.tried, key.ID) {
			best, highest = key, rank
		}
	}
	return best
}

// failOver moves to another key if this status calls for it and there is one.
func (x *exchange) failOver(status int, h http.Header) bool {
	if !x.hasChoice() {
		return false
	}
	now, why := time.Now(), "refused"
	switch status {
	case http.StatusUnauthorized, http.StatusPaymentRequired:
		x.health.failed(x.key.ID, now)
	case http.StatusForbidden: // may concern this request alone, which a second key settles
		if len(x.tried) > 0 {
			return false
		}
	case http.StatusTooManyRequests:
		run := x.health.failed(x.key.ID, now)
		wait, err := strconv.ParseFloat(h.Get("Retry-After"), 64)
		hopeless := err == nil && wait > longestWait || h.Get("X-Should-Retry") == "false"
		if why = "rate_limited"; !x.shared || !hopeless && (run.times < limitedTimes || now.Sub(run.since) < limitedFor) {
			return false
		}
	default:
		return false
	}
	x.tried = append(x.tried, x.key.ID)
	next := x.pick()
	if next.Secret == "" {
		return false
	}
	x.key, x.shared, x.note.Failover, x.note.Key = next, true, why, next.ID
	return true
}

// keyServed notes that the key in use works, and keeps the thread on it if it has moved there.
func (x *exchange) keyServed(ctx context.Context) {
	if x.hasChoice() {
		x.health.served(x.key.ID)
	}
	if x.note.Failover != "" {
		x.call.Moved(ctx, rewrite.KeyChoice{ID: x.key.ID, Instead: x.caller.Key.ID})
	}
}
