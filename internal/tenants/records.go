package tenants

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	// defaultCallDays leaves the same month of last year to look into.
	defaultCallDays  = 400
	defaultAuditDays = 3650
	// MinAuditDays keeps an admin from wiping the record of what they have done.
	MinAuditDays = 365
)

// RecordRetention says how long a tenant's records are kept.
type RecordRetention struct {
	// CallDays is for single calls, whose sums stay in the reports. AuditDays is for the audit log.
	CallDays, AuditDays int32
}

func recordRetentionOf(row store.ListRecordRetentionRow) RecordRetention {
	r := RecordRetention{CallDays: defaultCallDays, AuditDays: defaultAuditDays}
	if row.CallDays != nil {
		r.CallDays = *row.CallDays
	}
	if row.AuditDays != nil {
		r.AuditDays = *row.AuditDays
	}
	return r
}

// RecordRetention returns the retention in force for a tenant, or ErrNoTenant.
func (s *Service) RecordRetention(ctx context.Context, tenant uuid.UUID) (RecordRetention, error) {
	rows, err := s.queries.ListRecordRetention(ctx, &tenant)
	if err != nil {
		return RecordRetention{}, fmt.Errorf("read the retention: %w", err)
	}
	if len(rows) == 0 {
		return RecordRetention{}, ErrNoTenant
	}
	return recordRetentionOf(rows[0]), nil
}

// ChangeRecordRetention sets a tenant's retention. Nil keeps a value, and zero restores its default.
func (s *Service) ChangeRecordRetention(ctx context.Context, tenant uuid.UUID, callDays, auditDays *int32) error {
	err := s.queries.ChangeRecordRetention(ctx, store.ChangeRecordRetentionParams{TenantID: tenant, CallDays: callDays, AuditDays: auditDays})
	if err != nil {
		return fmt.Errorf("change the retention: %w", err)
	}
	return nil
}

// purgeRecords deletes the calls and audit rows that have outlived their tenant's retention.
func (s *Service) purgeRecords(ctx context.Context) error {
	rows, err := s.queries.ListRecordRetention(ctx, nil)
	errs := []error{err}
	for _, row := range rows {
		if ctx.Err() != nil {
			break
		}
		r, now := recordRetentionOf(row), s.now()
		errs = append(errs, drain(ctx, func(ctx context.Context) (int64, error) {
			return s.queries.ExpireUsageCalls(ctx, store.ExpireUsageCallsParams{TenantID: row.ID, Before: now.AddDate(0, 0, -int(r.CallDays)), MaxRows: purgeRows})
		}), drain(ctx, func(ctx context.Context) (int64, error) {
			return s.queries.ExpireAuditRows(ctx, store.ExpireAuditRowsParams{TenantID: row.ID, Before: now.AddDate(0, 0, -int(r.AuditDays)), MaxRows: purgeRows})
		}))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("purge old calls and audit rows: %w", err)
	}
	return nil
}
