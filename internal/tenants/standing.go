package tenants

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleat-gateway/pleat/internal/store"
)

// Changes that would leave nobody in charge. The texts are fit to show to the caller.
var (
	ErrLastAdmin    = errors.New("this is the tenant's last enabled admin; make another user an admin first")
	ErrLastOperator = errors.New("this is the last enabled operator; make another admin an operator first")
)

// UserChange says what to change about a user. A nil field stays as it is.
type UserChange struct {
	Role               *Role
	Disabled, Operator *bool
}

// UpdateUser changes a user's standing. An admin who becomes a member stops being an operator.
// A user who becomes an operator loses all tokens, sign-ins and invites, since any admin may have minted them.
func (s *Service) UpdateUser(ctx context.Context, user User, change UserChange) (after User, err error) {
	err = s.withUser(ctx, user, func(ctx context.Context, before User) error {
		if after, err = change.apply(before); err != nil {
			return err
		}
		if err := s.keepInCharge(ctx, before, after); err != nil {
			return err
		}
		return s.saveStanding(ctx, after, after.Operator && !before.Operator)
	})
	return after, err
}

func (c UserChange) apply(u User) (_ User, err error) {
	if c.Role != nil {
		if u.Role, err = cleanRole(*c.Role); err != nil {
			return u, err
		}
		u.Operator = u.Operator && u.Role == RoleAdmin
	}
	if c.Disabled != nil {
		u.Disabled = *c.Disabled
	}
	if c.Operator != nil {
		u.Operator = *c.Operator
	}
	if u.Operator && (u.Role != RoleAdmin || u.Kind != KindPerson) {
		return u, invalid("operator", "needs a person with the role admin")
	}
	if u.Operator && u.SSO {
		return u, invalid("operator", "cannot be a user of single sign-on, since the tenant's admins choose the provider")
	}
	return u, nil
}

func (s *Service) saveStanding(ctx context.Context, u User, revokeTokens bool) error {
	err := s.queries.UpdateUser(ctx, store.UpdateUserParams{
		TenantID: u.Tenant, ID: u.ID, Role: string(u.Role), Disabled: u.Disabled, Operator: u.Operator,
	})
	if err == nil && revokeTokens {
		err = s.queries.EndUserSignIns(ctx, store.EndUserSignInsParams{UserID: u.ID, EndReason: "the user was given more rights"})
	}
	if err == nil && revokeTokens {
		err = s.queries.RevokeUserTokens(ctx, store.RevokeUserTokensParams{TenantID: u.Tenant, UserID: u.ID})
	}
	if err != nil {
		return fmt.Errorf("update a user: %w", err)
	}
	return nil
}

// DeleteUser removes a user with their tokens, key, settings and threads. Usage and audit rows stay.
func (s *Service) DeleteUser(ctx context.Context, user User) error {
	return s.withUser(ctx, user, func(ctx context.Context, user User) error {
		if err := s.keepInCharge(ctx, user, User{}); err != nil {
			return err
		}
		return s.changed("delete a user", s.queries.DeleteUser(ctx, store.DeleteUserParams{TenantID: user.Tenant, ID: user.ID}))
	})
}

// withUser gives work the user as they are under the tenant's lock.
func (s *Service) withUser(ctx context.Context, user User, work func(context.Context, User) error) error {
	return s.inTurn(ctx, user.Tenant, func(ctx context.Context) error {
		current, err := s.User(ctx, user.Tenant, user.Name)
		if err != nil {
			return err
		}
		if current.ID != user.ID {
			return ErrNoUser
		}
		return work(ctx, current)
	})
}

func (u User) administers() bool { return u.Role == RoleAdmin && !u.Disabled }

func (u User) operates() bool { return u.Operator && !u.Disabled }

// keepInCharge refuses a change that takes the last admin or the last operator away.
func (s *Service) keepInCharge(ctx context.Context, before, after User) error {
	others, err := s.queries.CountOtherAdmins(ctx, store.CountOtherAdminsParams{TenantID: before.Tenant, ID: before.ID})
	switch {
	case err != nil:
		return fmt.Errorf("count admins: %w", err)
	case before.administers() && !after.administers() && others.Admins == 0:
		return ErrLastAdmin
	case before.operates() && !after.operates() && others.Operators == 0:
		return ErrLastOperator
	}
	return nil
}
