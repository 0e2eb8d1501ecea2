package server

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) ListAudit(ctx context.Context, r api.ListAuditRequestObject) (api.ListAuditResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	caller := callerOf(ctx)
	f := audit.Filter{Tenant: caller.Tenant, Reader: reach(caller)}
	var errs [5]error
	f.Actor, errs[0] = auditName("actor", r.Params.Actor)
	f.Subject, errs[1] = auditName("user", r.Params.User)
	f.Operation, errs[2] = auditName("operation", r.Params.Operation)
	f.Since, errs[3] = auditTime("since", r.Params.Since)
	f.Until, errs[4] = auditTime("until", r.Params.Until)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	page, err := s.Tenants.AuditLog(ctx, f, q)
	return api.ListAudit200JSONResponse{Entries: each(page.Items, auditJSON), NextCursor: page.Next}, err
}

func auditName(field string, value *string) (string, error) {
	name := tenants.Trim(valueOr(value, ""))
	if !printable(name) {
		return "", &pleat.FieldError{Field: field, Reason: "is not printable text"}
	}
	return tenants.Canonical(name), nil
}

func auditTime(field string, value *string) (at *time.Time, err error) {
	// A plus sign that was not escaped in the URL arrives as a space.
	text := strings.ToUpper(strings.ReplaceAll(tenants.Trim(valueOr(value, "")), " ", "+"))
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return &parsed, nil
		}
	}
	if text != "" {
		err = &pleat.FieldError{Field: field, Reason: "must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z"}
	}
	return nil, err
}

func auditJSON(e audit.Entry) api.AuditEntry {
	entry := api.AuditEntry{
		ID: e.ID, At: e.Time.UTC(), Actor: e.Actor.Name, Operation: e.Operation, Target: e.Target, User: e.Subject.Name, Details: e.Details,
	}
	if e.Token != uuid.Nil {
		entry.TokenID = &e.Token
	}
	return entry
}
