package limits

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// Refusal is why a request may not go upstream.
type Refusal struct {
	Status  int
	Message string
	// Wait is how long until the limit resets; zero if waiting does not help or its length is unknown.
	Wait time.Duration
	// Retry says that the client should try again by itself.
	Retry bool
}

// Write answers with the refusal. Claude Code 2.1.358 waits out a short Retry-After, and with
// X-Should-Retry false shows the message at once.
func (r *Refusal) Write(w http.ResponseWriter) {
	w.Header().Set("X-Should-Retry", strconv.FormatBool(r.Retry))
	if r.Wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.Wait.Seconds()))))
	}
	pleat.WriteError(w, r.Status, r.Message)
}

// cost is what a request can do to the bill.
type cost int

const (
	// exempt requests run no model, and Claude Code sends them in bursts.
	exempt cost = iota
	// free requests run no model.
	free
	// metered requests name one model, and report what they used.
	metered
	// unmetered requests may spend where Pleat cannot see it. Any unknown path is one.
	unmetered
)

func costOf(r *http.Request) cost {
	p := r.URL.Path
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodDelete:
		if p == "/v1/models" || path.Dir(p) == "/v1/models" {
			return exempt
		}
		return free
	case http.MethodPost:
		switch p {
		case "/v1/messages":
			return metered
		case "/v1/messages/count_tokens":
			return exempt
		}
		if cancels, _ := path.Match("/v1/messages/batches/*/cancel", p); cancels || p == "/v1/files" {
			return free
		}
	}
	return unmetered
}

// holder words whose limit it is, in the order in which Admit checks them.
func holder(i int) string { return [...]string{"your", "your team's"}[i] }

// Admit counts a request against the limits of its user and of their tenant, or refuses it. It
// returns the value for pleat.Caller.AllowModel. It asks the database only about a subject that is
// new to this replica or just changed, or when the lease on a rate limit has run out.
func (s *Service) Admit(r *http.Request, user tenants.UserRef) (allowModel func(string) error, refusal *Refusal) {
	ctx, now, cost := r.Context(), s.now(), costOf(r)
	allowances := [...]*allowance{s.allowance(user.ID, now), s.allowance(user.Tenant, now)}
	var all [len(allowances)]Limits
	for i, a := range allowances {
		l, spent, ok := s.current(ctx, a, now)
		if !ok {
			return nil, unavailable()
		}
		if refusal := checkSpend(l, spent, cost, holder(i), now); refusal != nil {
			return nil, refusal
		}
		all[i] = l
	}
	var taken [len(allowances)]lease
	for i, a := range allowances {
		if cost == exempt || all[i].Rate == nil {
			continue
		}
		request, refusal := s.takeRequest(ctx, a, holder(i))
		if refusal != nil {
			taken[0].refund()
			return nil, refusal
		}
		taken[i] = request
	}
	if all[0].Models == nil && all[1].Models == nil {
		return nil, nil
	}
	return modelCheck(all, taken), nil
}

func unavailable() *Refusal {
	return &Refusal{Status: http.StatusServiceUnavailable, Retry: true, Message: "Pleat cannot reach its database to check your limits; try again shortly."}
}

// ask runs question, which may use the database, while no other request of the subject does. It
// reports false if the client left first.
func (s *Service) ask(ctx context.Context, a *allowance, question func(context.Context) error) bool {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return false
	}
	// Others wait for this answer, so it outlives the client that asked.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	if err := question(ctx); err != nil && !s.alone.Swap(true) {
		s.logger.WarnContext(ctx, "a request's limits could not be checked in the database", "error", err)
	}
	return true
}

// current returns the subject's limits and spend, unless they are unknown or too old.
func (s *Service) current(ctx context.Context, a *allowance, now time.Time) (l Limits, sum spent, ok bool) {
	look := func() (settled bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.used = now
		a.spent.advance(now)
		l, sum, ok = a.limits, a.spent, now.Sub(a.confirmed) < maxStaleness
		return ok && !a.confirmed.Before(a.changed)
	}
	if look() {
		return l, sum, true
	}
	answered := s.ask(ctx, a, func(ctx context.Context) error {
		if look() || s.alone.Load() {
			return nil
		}
		return s.load(ctx, a)
	})
	if look(); !ok && answered && s.roster.Load().unlimited(a.subject, now) {
		return Limits{}, sum, true
	}
	return l, sum, ok
}

func checkSpend(l Limits, sum spent, cost cost, whose string, now time.Time) *Refusal {
	if cost == unmetered && (l.capsSpend() || l.Models != nil) {
		return &Refusal{Status: http.StatusForbidden, Message: "Pleat cannot hold this path to " + whose +
			" limits on spend and models, so it is closed to you. Use POST /v1/messages, or ask an admin to lift those limits."}
	}
	if cost != metered {
		return nil
	}
	for _, use := range sum.appendUses(make([]Use, 0, 2), l) {
		if use.State() != StateReached {
			continue
		}
		return &Refusal{Status: http.StatusTooManyRequests, Wait: use.Resets.Sub(now), Message: fmt.Sprintf(
			"Pleat refused the request: %s %s spend cap of $%s (%s) is used up. It resets at %s; an admin can raise it.",
			whose, strings.TrimSuffix(use.Limit, "_dollars"), strconv.FormatFloat(use.Cap, 'f', -1, 64), use.Limit, use.Resets.Format(time.RFC3339))}
	}
	return nil
}

// takeRequest uses one of the minute's requests, leasing more if it must.
func (s *Service) takeRequest(ctx context.Context, a *allowance, whose string) (lease, *Refusal) {
	for {
		now := s.now()
		ok, need := a.take(now, s.alone.Load())
		if ok {
			return need, nil
		}
		if need.want == 0 {
			resets := nextMinute(now)
			return need, &Refusal{Status: http.StatusTooManyRequests, Retry: true, Wait: resets.Sub(now), Message: fmt.Sprintf(
				"Pleat refused the request: %s limit of %d requests a minute (%s) is used up. It resets at %s.",
				whose, need.cap, nameRate, resets.Format(time.RFC3339))}
		}
		waited := s.ask(ctx, a, func(ctx context.Context) error {
			if ok, need = a.take(s.now(), s.alone.Load()); ok || need.want == 0 {
				return nil
			}
			return s.lease(ctx, need)
		})
		if ok {
			return need, nil
		}
		if !waited || ctx.Err() != nil {
			return need, unavailable()
		}
	}
}

// modelCheck gives back what a request has taken of the rate limits if it refuses its model.
func modelCheck(all [2]Limits, taken [2]lease) func(string) error {
	refund := sync.OnceFunc(func() {
		for _, request := range taken {
			request.refund()
		}
	})
	return func(model string) error {
		for i, l := range all {
			if !l.allows(model) {
				refund()
				return fmt.Errorf("%s limit on models allows only %s; choose one of those, or ask an admin", holder(i), strings.Join(l.Models, ", "))
			}
		}
		return nil
	}
}
