package tenants

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

// Role says what a user may do within their tenant.
type Role string

// The roles.
const (
	// RoleAdmin manages the tenant.
	RoleAdmin Role = "admin"
	// RoleMember manages only their own threads, tokens and key.
	RoleMember Role = "member"
)

// Kind says whether a user is a person or a program.
type Kind string

// The kinds.
const (
	KindPerson Kind = "person"
	// KindService is a service account. It cannot be an operator.
	KindService Kind = "service"
)

const maxNameLength = 128

// UserRef names a user within their tenant.
type UserRef struct{ Tenant, ID uuid.UUID }

// User is one person or program that holds tokens.
type User struct {
	UserRef
	Name string
	Role Role
	Kind Kind
	// Disabled users keep what is theirs, but their tokens are refused.
	Disabled bool
	// Operator marks an admin who also manages tenants.
	Operator bool
	// SSO marks a user who is tied to an account at an identity provider.
	SSO     bool
	Key     KeySource
	Created time.Time
}

// CreateUser adds a person, or returns ErrNameTaken. Name and role ignore case and outer spaces.
func (s *Service) CreateUser(ctx context.Context, tenant uuid.UUID, name string, role Role) (User, error) {
	return s.CreateUserOfKind(ctx, tenant, name, role, KindPerson)
}

// CreateUserOfKind is CreateUser for a person or a service account.
func (s *Service) CreateUserOfKind(ctx context.Context, tenant uuid.UUID, name string, role Role, kind Kind) (User, error) {
	return createUser(ctx, s.queries, User{UserRef: UserRef{Tenant: tenant}, Name: name, Role: role, Kind: kind})
}

func cleanRole(role Role) (Role, error) {
	role = Role(Canonical(string(role)))
	if role != RoleAdmin && role != RoleMember {
		return role, invalid("role", "%q is not one of %s, %s", role, RoleAdmin, RoleMember)
	}
	return role, nil
}

func createUser(ctx context.Context, q *store.Queries, u User) (User, error) {
	tenant, name, kind := u.Tenant, Canonical(u.Name), Kind(Canonical(string(u.Kind)))
	if err := checkName(name); err != nil {
		return User{}, err
	}
	role, err := cleanRole(u.Role)
	if err != nil {
		return User{}, err
	}
	if kind != KindPerson && kind != KindService {
		return User{}, invalid("kind", "%q is not one of %s, %s", kind, KindPerson, KindService)
	}
	added, err := q.CreateUser(ctx, store.CreateUserParams{TenantID: tenant, Name: name, Role: string(role), Kind: string(kind), Operator: u.Operator})
	if err != nil {
		return User{}, fmt.Errorf("create a user: %w", err)
	}
	if added == 0 {
		return User{}, ErrNameTaken
	}
	return findUser(ctx, q, tenant, name)
}

// User returns the tenant's user of that name, or ErrNoUser.
func (s *Service) User(ctx context.Context, tenant uuid.UUID, name string) (User, error) {
	return findUser(ctx, s.queries, tenant, Canonical(name))
}

func findUser(ctx context.Context, q *store.Queries, tenant uuid.UUID, name string) (User, error) {
	if checkName(name) != nil {
		return User{}, ErrNoUser
	}
	rows, err := q.ListUsers(ctx, store.ListUsersParams{TenantID: tenant, FromName: name, MaxRows: 1})
	if err != nil {
		return User{}, fmt.Errorf("find a user: %w", err)
	}
	if len(rows) == 0 || rows[0].Name != name {
		return User{}, ErrNoUser
	}
	return userOf(rows[0]), nil
}

// Users lists the tenant's users by name.
func (s *Service) Users(ctx context.Context, tenant uuid.UUID, q Query) (Page[User], error) {
	start, err := q.startName()
	if err != nil {
		return Page[User]{}, err
	}
	rows, err := s.queries.ListUsers(ctx, store.ListUsersParams{TenantID: tenant, FromName: start, MaxRows: q.rows()})
	if err != nil {
		return Page[User]{}, fmt.Errorf("list users: %w", err)
	}
	return paginate(q, rows, userOf, func(r store.ListUsersRow) []byte { return []byte(r.Name) }), nil
}

func userOf(r store.ListUsersRow) User {
	return User{
		UserRef: UserRef{Tenant: r.TenantID, ID: r.ID}, Name: r.Name, Role: Role(r.Role),
		Kind: Kind(r.Kind), Disabled: r.Disabled, Operator: r.Operator, SSO: r.Sso,
		Key: chooseKey(r.HasOwnKey, r.HasTeamKey), Created: r.CreatedAt,
	}
}

// checkName admits logins and email addresses. They need no escaping in a path or a shell, cannot
// pass for a flag or a spreadsheet formula, and cannot imitate one another in another script.
func checkName(name string) error {
	if name == "" {
		return invalid("name", "is required")
	}
	for i, r := range name {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		case !strings.ContainsRune("._-+@", r):
			return invalid("name", "contains %q; use the letters a to z, digits and . _ - + @", r)
		case i == 0:
			return invalid("name", "must start with a letter or a digit")
		}
	}
	if len(name) > maxNameLength {
		return invalid("name", "is longer than %d characters", maxNameLength)
	}
	return nil
}
