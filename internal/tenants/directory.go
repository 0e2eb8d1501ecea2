package tenants

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Errors whose text is fit to show to the caller.
var (
	ErrNoTenant    = errors.New("no such tenant")
	ErrTenantTaken = errors.New("name: a tenant with this name already exists")
)

// Tenant is a team that shares nothing with any other.
type Tenant struct {
	ID      uuid.UUID
	Name    string
	Users   int64
	Created time.Time
}

// Grant is a token together with its holder.
type Grant struct {
	Holder User
	Token  Token
	JWT    string
}

// CreateTenant adds a tenant with one admin and a token for them, or returns ErrTenantTaken.
// The new tenant's audit log starts with that token, and names the operator by.
func (s *Service) CreateTenant(ctx context.Context, name, admin string, by audit.Party) (g Grant, err error) {
	name = Canonical(name)
	if err := checkName(name); err != nil {
		return g, err
	}
	if wrong, ok := errors.AsType[*pleat.FieldError](checkName(Canonical(admin))); ok {
		return g, invalid("admin", "%s", wrong.Reason)
	}
	err = s.pool.Transact(ctx, func(ctx context.Context) error {
		id, err := s.queries.CreateTenant(ctx, name)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrTenantTaken
		}
		if err != nil {
			return fmt.Errorf("create a tenant: %w", err)
		}
		if g.Holder, err = s.CreateUser(ctx, id, admin, RoleAdmin); err != nil {
			return err
		}
		if g.Token, g.JWT, err = s.Mint(ctx, TokenRequest{For: g.Holder.UserRef, Label: "first token, from operator " + by.Name[:min(len(by.Name), 64)]}); err != nil {
			return err
		}
		// The operator is no actor here: a user of this tenant may have the same name.
		entry := mintedEntry("createTenant", g.Holder, g.Token)
		entry.Details.Set("operator", by.Name)
		return s.Audit(ctx, entry)
	})
	return g, err
}

// Tenants lists all tenants by name.
func (s *Service) Tenants(ctx context.Context, q Query) (Page[Tenant], error) {
	start, err := q.startName()
	if err != nil {
		return Page[Tenant]{}, err
	}
	rows, err := s.queries.ListTenants(ctx, store.ListTenantsParams{FromName: start, MaxRows: q.rows()})
	if err != nil {
		return Page[Tenant]{}, fmt.Errorf("list tenants: %w", err)
	}
	return paginate(q, rows, tenantOf, func(r store.ListTenantsRow) []byte { return []byte(r.Name) }), nil
}

func tenantOf(r store.ListTenantsRow) Tenant {
	return Tenant{ID: r.ID, Name: r.Name, Users: r.Users, Created: r.CreatedAt}
}

// tenant returns the tenant of that name, or ErrNoTenant.
func (s *Service) tenant(ctx context.Context, name string) (Tenant, error) {
	name = Canonical(name)
	rows, err := s.queries.ListTenants(ctx, store.ListTenantsParams{FromName: name, MaxRows: 1})
	if err != nil {
		return Tenant{}, fmt.Errorf("find the tenant: %w", err)
	}
	if len(rows) == 0 || rows[0].Name != name {
		return Tenant{}, ErrNoTenant
	}
	return tenantOf(rows[0]), nil
}

// Recover makes the named user an enabled admin of the named tenant, creating them if need be, and
// mints them a token. In the first tenant a person also becomes an operator. If any of that changes
// the user, their other tokens are revoked, so that none of those gains rights.
func (s *Service) Recover(ctx context.Context, tenant, name string) (g Grant, err error) {
	found, err := s.tenant(ctx, tenant)
	if errors.Is(err, ErrNoTenant) {
		err = invalid("tenant", "there is none named %q", Canonical(tenant))
	}
	if err != nil {
		return g, err
	}
	entry := audit.Entry{Tenant: found.ID}
	err = s.Change(ctx, nil, &entry, func(ctx context.Context) error {
		before, err := s.User(ctx, entry.Tenant, name)
		if errors.Is(err, ErrNoUser) {
			before, err = s.CreateUser(ctx, entry.Tenant, name, RoleAdmin)
		}
		if err != nil {
			return err
		}
		g.Holder = before
		g.Holder.Role, g.Holder.Disabled, g.Holder.Operator = RoleAdmin, false, found.Name == firstTenant && before.Kind == KindPerson && !before.SSO
		if err := s.saveStanding(ctx, g.Holder, g.Holder != before); err != nil {
			return err
		}
		g.Token, g.JWT, err = s.Mint(ctx, TokenRequest{For: before.UserRef, Label: "gateway recover"})
		entry = mintedEntry("recover", g.Holder, g.Token)
		return err
	})
	return g, err
}
