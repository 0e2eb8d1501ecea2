package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/oapi-codegen/nullable"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
)

const maxRetentionDays = 36_500

func (s *server) GetRetention(ctx context.Context, _ api.GetRetentionRequestObject) (api.GetRetentionResponseObject, error) {
	retention, err := s.retention(ctx)
	return api.GetRetention200JSONResponse(retention), err
}

func (s *server) UpdateRetention(ctx context.Context, r api.UpdateRetentionRequestObject) (api.UpdateRetentionResponseObject, error) {
	idle, idleErr := retentionDays("idle_days", r.Body.IdleDays)
	archive, archiveErr := retentionDays("archive_days", r.Body.ArchiveDays)
	if err := errors.Join(idleErr, archiveErr); err != nil {
		return nil, err
	}
	if err := s.Threads.ChangeRetention(ctx, callerOf(ctx).Tenant, idle, archive); err != nil {
		return nil, err
	}
	retention, err := s.retention(ctx)
	return api.UpdateRetention200JSONResponse(retention), err
}

func (s *server) retention(ctx context.Context) (api.Retention, error) {
	r, err := s.Threads.Retention(ctx, callerOf(ctx).Tenant)
	return api.Retention{IdleDays: int(r.IdleDays), ArchiveDays: int(r.ArchiveDays)}, err
}

// retentionDays returns nil for a field that was left out, and zero for null.
func retentionDays(field string, value nullable.Nullable[int]) (days *int32, err error) {
	n, _ := value.Get()
	switch {
	case value.IsNull():
		days = new(int32)
	case n >= 1 && n <= maxRetentionDays:
		days = new(int32(n))
	case value.IsSpecified():
		err = &pleat.FieldError{Field: field, Reason: fmt.Sprintf("must be from 1 to %d days", maxRetentionDays)}
	}
	return days, err
}
