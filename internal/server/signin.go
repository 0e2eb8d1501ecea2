package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/store"
)

func (s *server) ListSignIns(ctx context.Context, r api.ListSignInsRequestObject) (api.ListSignInsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	only := reach(callerOf(ctx))
	if r.Params.User != nil {
		user, err := s.user(ctx, *r.Params.User)
		if err != nil {
			return nil, err
		}
		only = &user.ID
	}
	page, err := s.SignIn.SignIns(ctx, callerOf(ctx).Tenant, only, q)
	return api.ListSignIns200JSONResponse{NextCursor: page.Next, SignIns: each(page.Items, func(row store.ListSignInsRow) api.SignIn {
		in := row.SignIn
		return api.SignIn{
			ID: in.ID, User: row.Name, Method: in.Method, Client: in.Client, CreatedAt: in.CreatedAt.UTC(),
			RenewedAt: in.RenewedAt.UTC(), ExpiresAt: in.ExpiresAt.UTC(), EndedAt: inUTC(in.EndedAt), EndReason: in.EndReason,
		}
	})}, err
}

func (s *server) EndSignIn(ctx context.Context, r api.EndSignInRequestObject) (api.EndSignInResponseObject, error) {
	caller := callerOf(ctx)
	id, _ := uuid.Parse(r.ID) // What is no id finds nothing.
	holder, err := s.SignIn.Holder(ctx, caller.Tenant, id)
	if only := reach(caller); errors.Is(err, signin.ErrNoSignIn) || err == nil && only != nil && *only != holder.ID {
		return nil, &refusal{http.StatusNotFound, signin.ErrNoSignIn.Error()}
	}
	if err == nil {
		err = concerns(ctx, holder)
	}
	if err != nil {
		return nil, err
	}
	return api.EndSignIn204Response{}, s.SignIn.End(ctx, id, caller.Name+" ended it")
}
