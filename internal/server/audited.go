package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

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
