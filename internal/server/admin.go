package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	adminTimeout = 30 * time.Second
	defaultLimit = 100
	maxLimit     = 1000
)

// route is a method and a path as gin writes it.
type route struct{ method, path string }

// rule is what the contract demands of a request before its handler may see it.
type rule struct {
	api.Operation
	// body is the type of the request body, or nil if the operation has none.
	body reflect.Type
	// query names the parameters that its query may have.
	query []string
}

// rules reads the contract.
func rules() (map[route]rule, error) {
	operations, err := api.Operations()
	if err != nil {
		return nil, err
	}
	table := make(map[route]rule, len(operations))
	toGin := strings.NewReplacer("{", ":", "}", "")
	for _, op := range operations {
		method, ok := reflect.TypeFor[api.StrictServerInterface]().MethodByName(op.ID)
		if !ok {
			return nil, fmt.Errorf("operation %s has no generated code; run scripts/generate", op.ID)
		}
		r := rule{Operation: op}
		if body, ok := method.Type.In(1).FieldByName("Body"); ok {
			r.body = body.Type.Elem()
		}
		if params, ok := method.Type.In(1).FieldByName("Params"); ok {
			r.query = tagNames(params.Type, "form")
		}
		table[route{op.Method, toGin.Replace(op.Path)}] = r
	}
	return table, nil
}

func (s *server) routeAdmin(router *gin.Engine) error {
	table, err := rules()
	if err != nil {
		return err
	}
	ruleOf := func(c *gin.Context) rule { return table[route{c.Request.Method, c.FullPath()}] }
	audited := func(next api.StrictHandlerFunc, _ string) api.StrictHandlerFunc {
		return func(c *gin.Context, request any) (any, error) {
			return s.audited(c, ruleOf(c).Operation, next, request)
		}
	}
	badRequest := func(c *gin.Context, err error) { s.fail(c, &refusal{http.StatusBadRequest, err.Error()}) }
	handler := api.NewStrictHandlerWithOptions(s, []api.StrictMiddlewareFunc{audited}, api.StrictGinServerOptions{
		RequestErrorHandlerFunc: badRequest, HandlerErrorFunc: s.fail, ResponseErrorHandlerFunc: s.fail,
	})
	guard := func(c *gin.Context) { s.guard(c, ruleOf(c)) }
	api.RegisterHandlersWithOptions(router.Group("", guard), handler, api.GinServerOptions{
		ErrorHandler: func(c *gin.Context, err error, _ int) { badRequest(c, parameterError(err)) },
	})
	return nil
}

// parameterError rewords the generated code's error, which names the parameter only in its text.
func parameterError(err error) error {
	rest, named := strings.CutPrefix(err.Error(), "Invalid format for parameter ")
	if name, _, _ := strings.Cut(rest, ":"); named && errors.Is(err, strconv.ErrSyntax) {
		return &pleat.FieldError{Field: name, Reason: "must be a whole number"}
	}
	return errors.New(rest)
}

// guard runs before every admin operation: it identifies the caller, applies the rule and checks the body.
func (s *server) guard(c *gin.Context, r rule) {
	c.Header("Cache-Control", "no-store")
	caller, ok := s.authenticate(c)
	if !ok {
		c.Abort()
		return
	}
	err := admit(caller, r.Access, c.Param("name"))
	if err == nil {
		err = cleanParameters(c)
	}
	if err == nil {
		err = checkQuery(c.Request.URL.RawQuery, r.query)
	}
	if err == nil {
		err = cleanBody(c.Writer, c.Request, r.body)
	}
	if err != nil {
		s.fail(c, err)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithValue(c.Request.Context(), callerKey{}, caller), adminTimeout)
	defer cancel()
	c.Request = c.Request.WithContext(ctx)
	if err := s.completeThreadID(c, r); err != nil {
		s.fail(c, err)
		return
	}
	c.Next()
}

// completeThreadID puts a whole id in the place of a prefix where an operation would take it as it
// stands: in a filter, and in the path that an audit row records. An id that is not found stays,
// since usage outlives its thread.
func (s *server) completeThreadID(c *gin.Context, r rule) error {
	query := c.Request.URL.Query()
	inPath := r.Method != http.MethodGet && strings.HasPrefix(r.Path, adminPrefix+"threads/{id}")
	id := query.Get("thread")
	if inPath {
		id = c.Param("id")
	}
	info, err := s.thread(c.Request.Context(), id)
	switch {
	case errors.Is(err, pleat.ErrNotFound):
		return nil
	case err != nil:
		return err
	case inPath:
		c.Params[0].Value = info.Ref.Thread
	default:
		query["thread"][0] = info.Ref.Thread
		c.Request.URL.RawQuery = query.Encode()
	}
	return nil
}

// admit applies an access rule. It refuses everybody if there is none.
func admit(caller *tenants.Identity, access api.Access, named string) error {
	admin := caller.Role == tenants.RoleAdmin
	switch access {
	case api.AccessMember:
	case api.AccessSelf:
		if !admin && tenants.Canonical(named) != caller.Name {
			return tenants.ErrNoUser
		}
	case api.AccessAdmin:
		if !admin {
			return &refusal{http.StatusForbidden, "this needs the role admin, and " + caller.Name + " is a member"}
		}
	case api.AccessOperator:
		if !admin || !caller.Operator {
			return &refusal{http.StatusForbidden, "this needs an operator, and " + caller.Name + " is not one"}
		}
	default:
		return &refusal{http.StatusForbidden, "this operation has no access rule"}
	}
	return nil
}

// cleanParameters trims the path's parameters, and refuses text that Postgres would.
func cleanParameters(c *gin.Context) error {
	for i, p := range c.Params {
		value := tenants.Trim(p.Value)
		if !printable(value) {
			return &refusal{http.StatusBadRequest, p.Key + ": is not printable text"}
		}
		c.Params[i].Value = value
	}
	return nil
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

type callerKey struct{}

// callerOf returns the caller whom guard admitted.
func callerOf(ctx context.Context) *tenants.Identity {
	caller, _ := ctx.Value(callerKey{}).(*tenants.Identity)
	return caller
}

// reach returns the one user whose things the caller may touch, or nil for all of the tenant's.
func reach(caller *tenants.Identity) *uuid.UUID {
	if caller.Role == tenants.RoleAdmin {
		return nil
	}
	return new(caller.ID)
}

// user returns the named user of the caller's tenant, if the caller may know of them.
func (s *server) user(ctx context.Context, name string) (tenants.User, error) {
	caller := callerOf(ctx)
	if err := admit(caller, api.AccessSelf, name); err != nil {
		return tenants.User{}, err
	}
	return s.Tenants.User(ctx, caller.Tenant, name)
}
