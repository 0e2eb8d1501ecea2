package tenants

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/store"
)

// maxChanges bounds the connections that changes may hold, so that traffic always finds one.
const maxChanges = 4

// ErrStaleCaller reports a caller who lost or changed their rights after they were admitted.
var ErrStaleCaller = errors.New("your access changed during the call, so nothing was done")

// Change runs work and then writes entry, in one transaction that work's context carries (see
// [store.DB]). work may add to the entry, also through [audit.Pending]. When Change returns nil,
// the change holds on this replica.
//
// The changes of a tenant take turns, so what work reads of users and tokens stays true until it
// commits. caller, unless nil, is checked again once it is their turn.
func (s *Service) Change(ctx context.Context, caller *Identity, entry *audit.Entry, work func(context.Context) error) error {
	select {
	case s.changing <- struct{}{}:
		defer func() { <-s.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.inTurn(audit.WithEntry(ctx, entry), entry.Tenant, func(ctx context.Context) error {
		if err := s.recheck(ctx, caller); err != nil {
			return err
		}
		if err := work(ctx); err != nil {
			return err
		}
		return s.Audit(ctx, *entry)
	})
}

// inTurn runs work in a transaction that holds the tenant's lock, and voids cached callers once it commits.
func (s *Service) inTurn(ctx context.Context, tenant uuid.UUID, work func(context.Context) error) error {
	return s.pool.Transact(ctx, func(ctx context.Context) error {
		if err := s.queries.LockTenant(ctx, tenant); err != nil {
			return fmt.Errorf("lock the tenant: %w", err)
		}
		store.AfterCommit(ctx, func() { s.changes.epoch.Add(1) })
		return work(ctx)
	})
}

func (s *Service) recheck(ctx context.Context, caller *Identity) error {
	if caller == nil {
		return nil
	}
	row, err := s.queries.GetTokenHolder(ctx, store.GetTokenHolderParams{TenantID: caller.Tenant, ID: caller.TokenID})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("check the caller: %w", err)
	}
	if err != nil || row.RevokedAt != nil || row.Disabled || Role(row.Role) != caller.Role || row.Operator != caller.Operator {
		return ErrStaleCaller
	}
	return nil
}

// Audit writes a row to the audit log, in the transaction that ctx carries if there is one.
func (s *Service) Audit(ctx context.Context, entry audit.Entry) error {
	return audit.Write(ctx, s.queries, entry)
}

// AuditLog lists audit rows, newest first.
func (s *Service) AuditLog(ctx context.Context, f audit.Filter, q Query) (Page[audit.Entry], error) {
	from, err := q.startID()
	if err != nil {
		return Page[audit.Entry]{}, err
	}
	entries, err := audit.List(ctx, s.queries, f, from, q.rows())
	return paginate(q, entries, func(e audit.Entry) audit.Entry { return e }, func(e audit.Entry) []byte { return e.ID[:] }), err
}

// Party returns the user as the audit log names them.
func (u User) Party() audit.Party { return audit.Party{ID: u.ID, Name: u.Name} }

// mintedEntry records a token that no admin operation of its tenant minted.
func mintedEntry(operation string, holder User, token Token) audit.Entry {
	e := audit.Entry{Tenant: holder.Tenant, Operation: operation, Target: "users/" + holder.Name + "/tokens", Subject: holder.Party()}
	e.Details.Set("id", token.ID.String())
	return e
}
