package mcp

import (
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/pleat-gateway/pleat"
)

// What one user may ask of one replica. A model's step makes a handful of calls and takes seconds.
const (
	callsAtOnce    = 32
	callsPerMinute = 600
	// rationedUsers bounds the users who are remembered. One who is forgotten starts afresh.
	rationedUsers = 1 << 14
)

// rations keeps one user's loop from taking the database and the memory that all users share. It
// counts tool calls and not requests, since one request may hold a batch of them.
type rations struct {
	users *lru.Cache[pleat.Owner, *ration]
}

type ration struct {
	running chan struct{}
	rate    *rate.Limiter
}

func newRations() rations {
	users, _ := lru.New[pleat.Owner, *ration](rationedUsers) // Fails only for a size below one.
	return rations{users}
}

// take admits a call, which must end with done, or says at once why not, in words for the model.
func (rs rations) take(owner pleat.Owner) (done func(), refusal string) {
	r, ok := rs.users.Get(owner)
	if !ok {
		r = &ration{make(chan struct{}, callsAtOnce), rate.NewLimiter(callsPerMinute/60.0, callsPerMinute)}
		if first, raced, _ := rs.users.PeekOrAdd(owner, r); raced {
			r = first
		}
	}
	select {
	case r.running <- struct{}{}:
	default:
		return nil, fmt.Sprintf("Not run: this user already has %d calls of Pleat's tools running. Call again once those have answered.", callsAtOnce)
	}
	if !r.rate.Allow() {
		<-r.running
		return nil, fmt.Sprintf("Not run: this user is over %d calls of Pleat's tools a minute. Wait a few seconds, and make fewer calls.", callsPerMinute)
	}
	return func() { <-r.running }, ""
}
