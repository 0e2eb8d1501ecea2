// Package limits holds users and tenants to their spend caps, request rates and allowed models.
// Each replica decides from memory, which a background poll keeps current.
package limits

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// The names of the limits, as the API spells them.
const (
	nameDaily   = "daily_dollars"
	nameMonthly = "monthly_dollars"
	nameRate    = "requests_per_minute"
	nameModels  = "models"
)

const (
	maxRate        = 1_000_000_000
	maxModels      = 100
	maxModelLength = 128
	warningShare   = 0.8
)

// Limits are those of one user or tenant. Nil means no limit.
type Limits struct {
	Daily, Monthly *float64
	Rate           *int64
	// Models are ids, which cover their dated versions, or prefixes that end in "*".
	Models []string
}

func limitsOf(row store.ReadAllowancesRow) Limits {
	return Limits{Daily: row.DailyDollars, Monthly: row.MonthlyDollars, Rate: row.RequestsPerMinute, Models: row.Models}
}

func (l Limits) capsSpend() bool { return l.Daily != nil || l.Monthly != nil }

func (l Limits) allows(model string) bool {
	return l.Models == nil || slices.ContainsFunc(l.Models, func(allowed string) bool {
		if prefix, ok := strings.CutSuffix(allowed, "*"); ok {
			return strings.HasPrefix(model, prefix)
		}
		return model == allowed || prices.Family(model) == allowed
	})
}

// clean returns the limits as they are stored, or a *pleat.FieldError.
func (l Limits) clean() (Limits, error) {
	invalid := func(field, format string, args ...any) (Limits, error) {
		return Limits{}, &pleat.FieldError{Field: field, Reason: fmt.Sprintf(format, args...)}
	}
	const lift = ", or null for no limit"
	switch {
	case l.Daily != nil && *l.Daily < 0:
		return invalid(nameDaily, "must be 0 or more"+lift)
	case l.Monthly != nil && *l.Monthly < 0:
		return invalid(nameMonthly, "must be 0 or more"+lift)
	case l.Rate != nil && (*l.Rate < 1 || *l.Rate > maxRate):
		return invalid(nameRate, "must be from 1 to %d"+lift, maxRate)
	case l.Models != nil && (len(l.Models) == 0 || len(l.Models) > maxModels):
		return invalid(nameModels, "must list 1 to %d models"+lift, maxModels)
	}
	l.Models = slices.Clone(l.Models)
	for i, model := range l.Models {
		// Claude Code shows a window in brackets after the id, and does not send it.
		model, _, _ = strings.Cut(tenants.Canonical(model), "[")
		odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`*,;"'`, r) }
		if model == "" || len(model) > maxModelLength || strings.ContainsFunc(strings.TrimSuffix(model, "*"), odd) {
			return invalid(fmt.Sprintf("%s.%d", nameModels, i), "must be one model id such as claude-sonnet-5-6, or a prefix such as claude-haiku-*")
		}
		// Claude Code turns these into ids before it sends them, so a list of them would allow nothing.
		if slices.Contains([]string{"default", "haiku", "opus", "opusplan", "sonnet"}, strings.TrimSuffix(model, "*")) {
			return invalid(fmt.Sprintf("%s.%d", nameModels, i), "is a short name, which clients do not send; use an id, or a prefix such as claude-sonnet-*")
		}
		l.Models[i] = model
	}
	slices.Sort(l.Models)
	l.Models = slices.Compact(l.Models)
	return l, nil
}

// State says how near a limit is.
type State string

// The states. A limit is in StateWarning from 80% on.
const (
	StateOK      State = "ok"
	StateWarning State = "warning"
	StateReached State = "reached"
)

// Use is how much of one limit is gone.
type Use struct {
	Limit     string
	Cap, Used float64
	Resets    time.Time
}

// State says how near the limit is.
func (u Use) State() State {
	switch {
	case u.Used >= u.Cap:
		return StateReached
	case u.Used >= warningShare*u.Cap:
		return StateWarning
	}
	return StateOK
}

// Standing is some limits and their use.
type Standing struct {
	// User is set in lists.
	User string
	Limits
	Uses []Use
}

// State is that of the nearest limit.
func (s Standing) State() State {
	worst := StateOK
	for _, use := range s.Uses {
		if state := use.State(); state != StateOK && worst != StateReached {
			worst = state
		}
	}
	return worst
}

// spent is what a subject has spent in one UTC day and in that day's month.
type spent struct {
	day              time.Time
	today, thisMonth float64
}

func dayOf(t time.Time) time.Time   { return t.UTC().Truncate(24 * time.Hour) }
func monthOf(t time.Time) time.Time { return dayOf(t).AddDate(0, 0, 1-t.UTC().Day()) }
func minuteOf(t time.Time) int64    { return t.Unix() / 60 }

func nextMinute(t time.Time) time.Time { return time.Unix((minuteOf(t)+1)*60, 0).UTC() }

// advance begins the day of now, if that is a later one.
func (s *spent) advance(now time.Time) {
	day := dayOf(now)
	if !day.After(s.day) {
		return
	}
	if !monthOf(day).Equal(monthOf(s.day)) {
		s.thisMonth = 0
	}
	s.day, s.today = day, 0
}

// merge applies combine to those of the sums whose period holds at.
func (s *spent) merge(at time.Time, today, thisMonth float64, combine func(a, b float64) float64) {
	s.advance(at)
	if dayOf(at).Equal(s.day) {
		s.today = combine(s.today, today)
	}
	if monthOf(at).Equal(monthOf(s.day)) {
		s.thisMonth = combine(s.thisMonth, thisMonth)
	}
}

// appendUses appends the use of each spend cap, the one that resets last first.
func (s *spent) appendUses(uses []Use, l Limits) []Use {
	if l.Monthly != nil {
		uses = append(uses, Use{nameMonthly, *l.Monthly, s.thisMonth, monthOf(s.day).AddDate(0, 1, 0)})
	}
	if l.Daily != nil {
		uses = append(uses, Use{nameDaily, *l.Daily, s.today, s.day.AddDate(0, 0, 1)})
	}
	return uses
}
