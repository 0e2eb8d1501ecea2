package tenants

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
)

// ErrProviderAway reports that an identity provider gave no usable answer, which says nothing about the user.
var ErrProviderAway = errors.New("the identity provider gave no usable answer")

// Federation checks a JWT that this gateway did not sign. It returns the id and expiry of the row
// in tokens that stands for it, or ErrForeignToken if it is no tenant's issuer's.
type Federation func(ctx context.Context, token string) (uuid.UUID, time.Time, error)

// Federate lets Authenticate accept what f accepts. Call it before the first Authenticate.
func (s *Service) Federate(f Federation) { s.federation = f }

// Account is a person as an identity provider describes them.
type Account struct {
	Issuer, Subject string
	// Name is the name that a new user would like; it may be any text.
	Name string
	// Role is empty if the provider does not decide it.
	Role Role
	// Issued is when the provider said so. Older word never undoes a newer change of role.
	Issued time.Time
}

// Enrol returns the user who is tied to the account, with the account's role, and makes one if
// there is none. It never returns a user who merely has the same name.
func (s *Service) Enrol(ctx context.Context, tenant uuid.UUID, a Account) (user User, err error) {
	user, err = s.federatedUser(ctx, tenant, a)
	if err == nil && (a.Role == "" || a.Role == user.Role) || err != nil && !errors.Is(err, ErrNoUser) {
		return user, err
	}
	err = s.inTurn(ctx, tenant, func(ctx context.Context) error {
		operation := "updateUser"
		user, err = s.federatedUser(ctx, tenant, a)
		switch {
		case errors.Is(err, ErrNoUser):
			operation = "createUser"
			if user, err = s.createFederatedUser(ctx, tenant, a); err != nil {
				return err
			}
		case err != nil, a.Role == "":
			return err
		default:
			changed, err := s.queries.SetFederatedRole(ctx, store.SetFederatedRoleParams{TenantID: tenant, ID: user.ID, Role: string(a.Role), IssuedAt: a.Issued})
			if err != nil || changed == 0 {
				return err
			}
			user.Role = a.Role
		}
		entry := audit.Entry{Tenant: tenant, Operation: operation, Target: "users/" + user.Name, Subject: user.Party()}
		entry.Details.Set("role", string(user.Role))
		entry.Details.Set("issuer", a.Issuer)
		return s.Audit(ctx, entry)
	})
	return user, err
}

func (s *Service) federatedUser(ctx context.Context, tenant uuid.UUID, a Account) (User, error) {
	name, err := s.queries.GetFederatedUser(ctx, store.GetFederatedUserParams{TenantID: tenant, Issuer: a.Issuer, Subject: a.Subject})
	if errors.Is(err, pgx.ErrNoRows) {
		return User{}, ErrNoUser
	}
	if err != nil {
		return User{}, fmt.Errorf("find an account's user: %w", err)
	}
	return s.User(ctx, tenant, name)
}

// createFederatedUser adds part of a hash of the account to a name that is taken or unusable.
func (s *Service) createFederatedUser(ctx context.Context, tenant uuid.UUID, a Account) (User, error) {
	const room = 20
	name := strings.Trim(regexp.MustCompile(`[^a-z0-9._+@]+`).ReplaceAllString(Canonical(a.Name), "-"), "._-+@")
	name = name[:min(len(name), maxNameLength-room)]
	sum := sha256.Sum256([]byte(a.Issuer + "\n" + a.Subject))
	if a.Role == "" {
		a.Role = RoleMember
	}
	for _, name := range []string{name, fmt.Sprintf("%s-%x", name, sum[:3]), fmt.Sprintf("user-%x", sum[:8])} {
		if checkName(name) != nil {
			continue
		}
		added, err := s.queries.CreateFederatedUser(ctx, store.CreateFederatedUserParams{
			TenantID: tenant, Name: name, Role: string(a.Role), Issuer: a.Issuer, Subject: a.Subject, IssuedAt: a.Issued,
		})
		if err != nil {
			return User{}, fmt.Errorf("create a user: %w", err)
		}
		if added == 1 {
			return s.User(ctx, tenant, name)
		}
	}
	return User{}, ErrNameTaken
}
