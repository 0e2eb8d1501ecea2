package server

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/threads"
)

func (s *server) ListShares(ctx context.Context, r api.ListSharesRequestObject) (api.ListSharesResponseObject, error) {
	shares, err := s.onShares(ctx, r.ID, nil, func(context.Context, pleat.Ref, *uuid.UUID) error { return nil })
	return api.ListShares200JSONResponse(shares), err
}

func (s *server) ShareWithTeammate(ctx context.Context, r api.ShareWithTeammateRequestObject) (api.ShareWithTeammateResponseObject, error) {
	shares, err := s.onShares(ctx, r.ID, &r.Name, s.Threads.Share)
	return api.ShareWithTeammate200JSONResponse(shares), err
}

func (s *server) UnshareWithTeammate(ctx context.Context, r api.UnshareWithTeammateRequestObject) (api.UnshareWithTeammateResponseObject, error) {
	shares, err := s.onShares(ctx, r.ID, &r.Name, s.Threads.Unshare)
	return api.UnshareWithTeammate200JSONResponse(shares), err
}

func (s *server) ShareWithTenant(ctx context.Context, r api.ShareWithTenantRequestObject) (api.ShareWithTenantResponseObject, error) {
	shares, err := s.onShares(ctx, r.ID, nil, s.Threads.Share)
	return api.ShareWithTenant200JSONResponse(shares), err
}

func (s *server) UnshareWithTenant(ctx context.Context, r api.UnshareWithTenantRequestObject) (api.UnshareWithTenantResponseObject, error) {
	shares, err := s.onShares(ctx, r.ID, nil, s.Threads.Unshare)
	return api.UnshareWithTenant200JSONResponse(shares), err
}

func (s *server) ListSharedThreads(ctx context.Context, r api.ListSharedThreadsRequestObject) (api.ListSharedThreadsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	caller := callerOf(ctx)
	page, err := s.Threads.ListShared(ctx, caller.ID, threads.ListQuery{Tenant: caller.Tenant, Cursor: q.Cursor, Limit: q.Limit})
	list := each(page.Threads, func(info threads.Info) api.Thread {
		thread := threadJSON(caller, info)
		thread.Marker = pleat.Marker(thread.ID)
		return thread
	})
	return api.ListSharedThreads200JSONResponse{Threads: list, NextCursor: page.Next}, err
}

// onShares acts on the share of the caller's own thread with a teammate, or with the tenant if that
// is nil, and returns the thread's shares afterwards.
func (s *server) onShares(ctx context.Context, id string, teammate *string, act func(context.Context, pleat.Ref, *uuid.UUID) error) (api.Shares, error) {
	caller := callerOf(ctx)
	info, err := s.thread(ctx, id)
	if err != nil {
		return api.Shares{}, err
	}
	if info.Ref.User != caller.ID.String() {
		return api.Shares{}, &refusal{http.StatusForbidden, "only a thread's owner decides who may read it"}
	}
	var reader *uuid.UUID
	if teammate != nil {
		user, err := s.Tenants.User(ctx, caller.Tenant, *teammate)
		if err != nil {
			return api.Shares{}, err
		}
		if reader = &user.ID; user.ID == caller.ID {
			return api.Shares{}, &pleat.FieldError{Field: "name", Reason: "is the thread's owner; name a teammate"}
		}
	}
	if err := act(ctx, info.Ref, reader); err != nil {
		return api.Shares{}, err
	}
	shares, err := s.Threads.Shares(ctx, info.Ref)
	return api.Shares{Tenant: shares.Tenant, Teammates: listOf(shares.Users), Marker: pleat.Marker(info.Ref.Thread)}, err
}
