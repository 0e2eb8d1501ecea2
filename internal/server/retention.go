package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/oapi-codegen/nullable"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const maxRetentionDays = 36_500

func (s *server) GetRetention(ctx context.Context, _ api.GetRetentionRequestObject) (api.GetRetentionResponseObject, error) {
	retention, err := s.retention(ctx)
	return api.GetRetention200JSONResponse(retention), err
}

func (s *server) UpdateRetention(ctx context.Context, r api.UpdateRetentionRequestObject) (api.UpdateRetentionResponseObject, error) {
	idle, idleErr := retentionDays("idle_days", r.Body.IdleDays, 1)
	archive, archiveErr := retentionDays("archive_days", r.Body.ArchiveDays, 1)
	calls, callsErr := retentionDays("call_days", r.Body.CallDays, 1)
	audit, auditErr := retentionDays("audit_days", r.Body.AuditDays, tenants.MinAuditDays)
	if err := errors.Join(idleErr, archiveErr, callsErr, auditErr); err != nil {
		return nil, err
	}
	if err := s.Threads.ChangeRetention(ctx, callerOf(ctx).Tenant, idle, archive); err != nil {
		return nil, err
	}
	if err := s.Tenants.ChangeRecordRetention(ctx, callerOf(ctx).Tenant, calls, audit); err != nil {
		return nil, err
	}
	retention, err := s.retention(ctx)
	return api.UpdateRetention200JSONResponse(retention), err
}

func (s *server) retention(ctx context.Context) (api.Retention, error) {
	r, err := s.Threads.Retention(ctx, callerOf(ctx).Tenant)
	if err != nil {
		return api.Retention{}, err
	}
	records, err := s.Tenants.RecordRetention(ctx, callerOf(ctx).Tenant)
	return api.Retention{
		IdleDays: int(r.IdleDays), ArchiveDays: int(r.ArchiveDays), CallDays: int(records.CallDays), AuditDays: int(records.AuditDays),
	}, err
}

// retentionDays returns nil for a field that was left out, and zero for null.
func retentionDays(field string, value nullable.Nullable[int], least int) (days *int32, err error) {
	n, _ := value.Get()
	switch {
	case value.IsNull():
		days = new(int32)
	case n >= least && n <= maxRetentionDays:
		days = new(int32(n))
	case value.IsSpecified():
		err = &pleat.FieldError{Field: field, Reason: fmt.Sprintf("must be from %d to %d days", least, maxRetentionDays)}
	}
	return days, err
}
