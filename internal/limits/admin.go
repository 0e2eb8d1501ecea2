package limits

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	scopeTenant  = "tenant"
	scopeDefault = "default"
	scopeUser    = "user"
)

// Target names one set of limits.
type Target struct {
	scope           string
	tenant, subject uuid.UUID
}

// OfTenant names the limits on all of a tenant's users together.
func OfTenant(tenant uuid.UUID) Target { return Target{scopeTenant, tenant, tenant} }

// OfNewUsers names the limits of which each new user of a tenant gets a copy.
func OfNewUsers(tenant uuid.UUID) Target { return Target{scopeDefault, tenant, tenant} }

// OfUser names a user's own limits.
func OfUser(user tenants.UserRef) Target { return Target{scopeUser, user.Tenant, user.ID} }

// Change replaces the limits whose flag is set.
type Change struct {
	Limits
	SetDaily, SetMonthly, SetRate, SetModels bool
}

// Get returns the target's limits and their use.
func (s *Service) Get(ctx context.Context, t Target) (Standing, error) {
	if t.scope != scopeDefault {
		standings, err := s.standings(ctx, []uuid.UUID{t.subject})
		return standings[t.subject], err
	}
	row, err := s.queries.GetLimits(ctx, store.GetLimitsParams{TenantID: t.tenant, Subject: t.subject, Scope: t.scope})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Standing{}, fmt.Errorf("read limits: %w", err)
	}
	return Standing{Limits: Limits{Daily: row.DailyDollars, Monthly: row.MonthlyDollars, Rate: row.RequestsPerMinute, Models: row.Models}}, nil
}

// Update changes the target's limits. Bad values give a *pleat.FieldError and change nothing.
func (s *Service) Update(ctx context.Context, t Target, c Change) (Standing, error) {
	l, err := c.clean()
	if err != nil {
		return Standing{}, err
	}
	params := store.ChangeLimitsParams{
		Subject: t.subject, Scope: t.scope, TenantID: t.tenant,
		DailyDollars: l.Daily, MonthlyDollars: l.Monthly, RequestsPerMinute: l.Rate, Models: l.Models,
		SetDaily: c.SetDaily, SetMonthly: c.SetMonthly, SetRate: c.SetRate, SetModels: c.SetModels,
	}
	if t.scope == scopeUser {
		params.UserID = &t.subject
	}
	if err := s.queries.ChangeLimits(ctx, params); err != nil {
		return Standing{}, fmt.Errorf("change limits: %w", err)
	}
	store.AfterCommit(ctx, func() { s.changed(t.subject) })
	return s.Get(ctx, t)
}

// Delete lifts all of the target's limits.
func (s *Service) Delete(ctx context.Context, t Target) error {
	if err := s.queries.DeleteLimits(ctx, store.DeleteLimitsParams{TenantID: t.tenant, Subject: t.subject, Scope: t.scope}); err != nil {
		return fmt.Errorf("lift limits: %w", err)
	}
	store.AfterCommit(ctx, func() { s.changed(t.subject) })
	return nil
}

// Users lists the tenant's users who have limits, by name.
func (s *Service) Users(ctx context.Context, tenant uuid.UUID, q tenants.Query) (tenants.Page[Standing], error) {
	from, err := base64.RawURLEncoding.DecodeString(tenants.Trim(q.Cursor))
	if err != nil || !utf8.Valid(from) || slices.Contains(from, 0) {
		return tenants.Page[Standing]{}, tenants.CursorError()
	}
	users, err := s.queries.ListLimitedUsers(ctx, store.ListLimitedUsersParams{TenantID: tenant, FromName: string(from), MaxRows: int64(q.Limit) + 1})
	if err != nil {
		return tenants.Page[Standing]{}, fmt.Errorf("list limits: %w", err)
	}
	var page tenants.Page[Standing]
	if len(users) > q.Limit {
		users, page.Next = users[:q.Limit], base64.RawURLEncoding.EncodeToString([]byte(users[q.Limit].Name))
	}
	ids := make([]uuid.UUID, len(users))
	for i, user := range users {
		ids[i] = user.ID
	}
	standings, err := s.standings(ctx, ids)
	for _, user := range users {
		standing := standings[user.ID]
		standing.User = user.Name
		page.Items = append(page.Items, standing)
	}
	return page, err
}

func (s *Service) standings(ctx context.Context, subjects []uuid.UUID) (map[uuid.UUID]Standing, error) {
	now := s.now()
	rows, err := s.read(ctx, subjects, now)
	standings := make(map[uuid.UUID]Standing, len(rows))
	for _, row := range rows {
		l, spent := limitsOf(row), spent{dayOf(now), row.Today, row.ThisMonth}
		uses := spent.appendUses(nil, l)
		if l.Rate != nil {
			uses = append(uses, Use{nameRate, float64(*l.Rate), float64(row.Leased), nextMinute(now)})
		}
		standings[row.Subject] = Standing{Limits: l, Uses: uses}
	}
	return standings, err
}

func (s *Service) read(ctx context.Context, subjects []uuid.UUID, now time.Time) ([]store.ReadAllowancesRow, error) {
	rows, err := s.queries.ReadAllowances(ctx, store.ReadAllowancesParams{
		Subjects: subjects, Day: now.UTC().Format(time.DateOnly), Month: now.UTC().Format("2006-01"), Minute: minuteOf(now),
	})
	if err != nil {
		return nil, fmt.Errorf("read limits: %w", err)
	}
	return rows, nil
}
