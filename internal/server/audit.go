package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const adminPrefix = "/admin/v1/"

// audited runs an operation's handler. Unless the operation only reads, the handler and its audit
// row share one transaction, which commits before the reply is written.
func (s *server) audited(c *gin.Context, op api.Operation, next api.StrictHandlerFunc, request any) (reply any, err error) {
	handle := func(ctx context.Context) (any, error) {
		// gin reuses its Context once a request ends, and pgx may hold on to a context for longer.
		detached := c.Copy()
		detached.Request = c.Request.WithContext(ctx)
		return next(detached, request)
	}
	ctx := c.Request.Context()
	if op.Method == http.MethodGet && op.Audit == "" {
		return handle(ctx)
	}
	caller := callerOf(ctx)
	entry := audit.Entry{
		Tenant: caller.Tenant, Actor: audit.Party{ID: caller.ID, Name: caller.Name}, Token: caller.TokenID,
		Operation: strings.ToLower(op.ID[:1]) + op.ID[1:], Target: targetOf(c, op), Public: op.Audit == api.AuditPublic,
	}
	if op.Audit == api.AuditApart {
		if err := s.Tenants.Audit(ctx, entry); err != nil {
			return nil, err
		}
		return handle(ctx)
	}
	if strings.HasPrefix(op.Path, adminPrefix+"threads/{id}") {
		if entry.Subject, err = s.prepareThread(ctx, c.Param("id")); err != nil {
			return nil, err
		}
	}
	err = s.Tenants.Change(ctx, caller, &entry, func(ctx context.Context) (err error) {
		if strings.HasPrefix(op.Path, adminPrefix+"users/{name}") {
			user, err := s.user(ctx, c.Param("name"))
			if err == nil {
				err = concerns(ctx, user)
			}
			if err != nil {
				return err
			}
		}
		if reply, err = handle(ctx); err != nil {
			return err
		}
		var body any
		if field := reflect.ValueOf(request).FieldByName("Body"); field.IsValid() {
			body = field.Interface()
		}
		return entry.Details.Describe(body, reply)
	})
	return reply, err
}

func targetOf(c *gin.Context, op api.Operation) string {
	target := strings.TrimPrefix(op.Path, adminPrefix)
	for _, p := range c.Params {
		target = strings.Replace(target, "{"+p.Key+"}", tenants.Canonical(p.Value), 1)
	}
	return target
}

// prepareThread readies a thread for a transaction, and returns its owner.
func (s *server) prepareThread(ctx context.Context, id string) (audit.Party, error) {
	info, err := s.thread(ctx, id)
	if err != nil {
		return audit.Party{}, err
	}
	owner, err := uuid.Parse(info.Ref.User)
	if err != nil {
		return audit.Party{}, err
	}
	return audit.Party{ID: owner, Name: info.UserName}, s.Threads.Flush(ctx, info.Ref)
}

// concerns makes user the subject of the running change. Only an operator may change an operator:
// otherwise any admin could mint their token, or lock them out.
func concerns(ctx context.Context, user tenants.User) error {
	if user.Operator && !callerOf(ctx).Operator {
		return &refusal{http.StatusForbidden, user.Name + " is an operator, whom only an operator may change"}
	}
	audit.Pending(ctx).Subject = user.Party()
	return nil
}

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
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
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
