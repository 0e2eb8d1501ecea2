package tenants

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

// keepDeleted is how long a deleted tenant's own row stays. Replies that were streaming, and
// replicas that were cut off, write their usage late, and that row is how a purge finds it.
const keepDeleted = 24 * time.Hour

// ErrOwnTenant is fit to show to the caller.
var ErrOwnTenant = errors.New("this is the operators' own tenant, which cannot be deleted")

// DeleteTenant ends all access to the named tenant, deletes its keys and frees its name. Once that
// has committed, the rest is purged in the background. It returns the tenant as it was, or
// ErrNoTenant, or ErrOwnTenant if that is the tenant own.
func (s *Service) DeleteTenant(ctx context.Context, name string, own uuid.UUID) (Tenant, error) {
	tenant, err := s.tenant(ctx, name)
	if err != nil {
		return tenant, err
	}
	if tenant.ID == own {
		return tenant, ErrOwnTenant
	}
	return tenant, s.inTurn(ctx, tenant.ID, func(ctx context.Context) error {
		marked, err := s.queries.MarkTenantDeleted(ctx, tenant.ID)
		if err == nil && marked == 0 {
			return ErrNoTenant
		}
		if err == nil {
			err = s.queries.DeleteTenantSecrets(ctx, tenant.ID)
		}
		if err == nil {
			// A statement of its own sees the sign-in of a device that the last one waited for.
			err = s.queries.EndTenantSignIns(ctx, tenant.ID)
		}
		if err != nil {
			return fmt.Errorf("delete a tenant: %w", err)
		}
		store.AfterCommit(ctx, s.purgeSoon)
		return nil
	})
}

// bulk is a table in which a tenant may have more rows than one short transaction should delete.
type bulk struct {
	// order follows tenant_id in an index, so that a batch does not scan the table.
	table, order string
	// rows is the size of a batch. It is small where each row takes many others with it.
	rows int
}

// bulks lists content first, and each table before those that it refers to. Every other table of
// a tenant's follows one of these, or the tenant's own row, by cascade.
func bulks() []bulk {
	return []bulk{
		{"archive_units", "stored_at", 500}, {"threads", "user_id", 50},
		{"tokens", "user_id", 1000}, {"sign_ins", "id", 20}, {"users", "id", 100}, {"limits", "user_id", purgeRows},
		{"usage_calls", "started_at", purgeRows}, {"usage_thread_days", "day", purgeRows}, {"usage_days", "day", purgeRows},
		{"audit_log", "id", purgeRows},
	}
}

// purgeTenants deletes what is left of deleted tenants.
func (s *Service) purgeTenants(ctx context.Context) error {
	ids, err := s.queries.ListDeletedTenants(ctx)
	errs := []error{err}
	for _, id := range ids {
		errs = append(errs, s.purgeTenant(ctx, id))
	}
	return errors.Join(errs...)
}

func (s *Service) purgeTenant(ctx context.Context, tenant uuid.UUID) error {
	for _, b := range bulks() {
		query := fmt.Sprintf(`DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE tenant_id = $1 ORDER BY %s LIMIT %d))`, b.table, b.order, b.rows)
		err := drain(ctx, func(ctx context.Context) (deleted int64, err error) {
			err = s.pool.Transact(ctx, func(ctx context.Context) error {
				// Replicas take turns, so none moves on to a cascade while another is still at its rows.
				if err := s.queries.LockTenant(ctx, tenant); err != nil {
					return err
				}
				result, err := s.pool.Exec(ctx, query, tenant)
				deleted = result.RowsAffected()
				return err
			})
			return deleted, err
		})
		if err != nil {
			return fmt.Errorf("purge %s of deleted tenant %s: %w", b.table, tenant, err)
		}
	}
	return s.queries.ForgetTenant(ctx, store.ForgetTenantParams{ID: tenant, DeletedBefore: s.now().Add(-keepDeleted)})
}
