package server

import (
	"context"

	"github.com/oapi-codegen/nullable"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/limits"
)

func (s *server) GetTenantLimits(ctx context.Context, _ api.GetTenantLimitsRequestObject) (api.GetTenantLimitsResponseObject, error) {
	standing, err := s.Limits.Get(ctx, limits.OfTenant(callerOf(ctx).Tenant))
	return api.GetTenantLimits200JSONResponse(limitsJSON(standing)), err
}

func (s *server) UpdateTenantLimits(ctx context.Context, r api.UpdateTenantLimitsRequestObject) (api.UpdateTenantLimitsResponseObject, error) {
	standing, err := s.Limits.Update(ctx, limits.OfTenant(callerOf(ctx).Tenant), limitsChange(r.Body))
	return api.UpdateTenantLimits200JSONResponse(limitsJSON(standing)), err
}

func (s *server) DeleteTenantLimits(ctx context.Context, _ api.DeleteTenantLimitsRequestObject) (api.DeleteTenantLimitsResponseObject, error) {
	return api.DeleteTenantLimits204Response{}, s.Limits.Delete(ctx, limits.OfTenant(callerOf(ctx).Tenant))
}

func (s *server) GetDefaultLimits(ctx context.Context, _ api.GetDefaultLimitsRequestObject) (api.GetDefaultLimitsResponseObject, error) {
	standing, err := s.Limits.Get(ctx, limits.OfNewUsers(callerOf(ctx).Tenant))
	return api.GetDefaultLimits200JSONResponse(limitsJSON(standing)), err
}

func (s *server) UpdateDefaultLimits(ctx context.Context, r api.UpdateDefaultLimitsRequestObject) (api.UpdateDefaultLimitsResponseObject, error) {
	standing, err := s.Limits.Update(ctx, limits.OfNewUsers(callerOf(ctx).Tenant), limitsChange(r.Body))
	return api.UpdateDefaultLimits200JSONResponse(limitsJSON(standing)), err
}

func (s *server) DeleteDefaultLimits(ctx context.Context, _ api.DeleteDefaultLimitsRequestObject) (api.DeleteDefaultLimitsResponseObject, error) {
	return api.DeleteDefaultLimits204Response{}, s.Limits.Delete(ctx, limits.OfNewUsers(callerOf(ctx).Tenant))
}

// GetUserLimits adds only the state of the tenant's limits: their use would show a member what others spend.
func (s *server) GetUserLimits(ctx context.Context, r api.GetUserLimitsRequestObject) (api.GetUserLimitsResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	own, err := s.Limits.Get(ctx, limits.OfUser(user.UserRef))
	if err != nil {
		return nil, err
	}
	tenant, err := s.Limits.Get(ctx, limits.OfTenant(user.Tenant))
	own.User = user.Name
	reply := limitsJSON(own)
	reply.TenantState = new(api.LimitState(tenant.State()))
	return api.GetUserLimits200JSONResponse(reply), err
}

func (s *server) UpdateUserLimits(ctx context.Context, r api.UpdateUserLimitsRequestObject) (api.UpdateUserLimitsResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	standing, err := s.Limits.Update(ctx, limits.OfUser(user.UserRef), limitsChange(r.Body))
	standing.User = user.Name
	return api.UpdateUserLimits200JSONResponse(limitsJSON(standing)), err
}

func (s *server) DeleteUserLimits(ctx context.Context, r api.DeleteUserLimitsRequestObject) (api.DeleteUserLimitsResponseObject, error) {
	user, err := s.user(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	return api.DeleteUserLimits204Response{}, s.Limits.Delete(ctx, limits.OfUser(user.UserRef))
}

func (s *server) ListUserLimits(ctx context.Context, r api.ListUserLimitsRequestObject) (api.ListUserLimitsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	page, err := s.Limits.Users(ctx, callerOf(ctx).Tenant, q)
	return api.ListUserLimits200JSONResponse{Limits: each(page.Items, limitsJSON), NextCursor: page.Next}, err
}

func limitsChange(body *api.LimitsChange) limits.Change {
	return limits.Change{
		Limits: limits.Limits{
			Daily: limitValue(body.DailyDollars), Monthly: limitValue(body.MonthlyDollars), Rate: limitValue(body.RequestsPerMinute),
			Models: valueOr(limitValue(body.Models), nil),
		},
		SetDaily: body.DailyDollars.IsSpecified(), SetMonthly: body.MonthlyDollars.IsSpecified(),
		SetRate: body.RequestsPerMinute.IsSpecified(), SetModels: body.Models.IsSpecified(),
	}
}

// limitValue returns nil for a field that is null or left out.
func limitValue[T any](field nullable.Nullable[T]) *T {
	if value, err := field.Get(); err == nil {
		return &value
	}
	return nil
}

func limitsJSON(s limits.Standing) api.Limits {
	return api.Limits{
		User: s.User, DailyDollars: s.Daily, MonthlyDollars: s.Monthly, RequestsPerMinute: s.Rate, Models: s.Models,
		State: api.LimitState(s.State()),
		Use: each(s.Uses, func(u limits.Use) api.LimitUse {
			return api.LimitUse{Limit: u.Limit, Cap: u.Cap, Used: u.Used, State: api.LimitState(u.State()), ResetsAt: u.Resets}
		}),
	}
}
