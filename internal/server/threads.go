package server

import (
	"context"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/threads"
)

func (s *server) ListThreads(ctx context.Context, r api.ListThreadsRequestObject) (api.ListThreadsResponseObject, error) {
	q, err := pageQuery(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	caller := callerOf(ctx)
	query := threads.ListQuery{
		Tenant: caller.Tenant, User: reach(caller), Cursor: q.Cursor, Limit: q.Limit,
		Model: tenants.Trim(valueOr(r.Params.Model, "")), Source: tenants.Trim(valueOr(r.Params.Source, "")),
		Since: valueOr(r.Params.Since, time.Time{}), NoSubagents: !valueOr(r.Params.Subagents, true),
	}
	if !printable(query.Model) || !printable(query.Source) {
		return nil, &pleat.FieldError{Field: "model or source", Reason: "is not printable text"}
	}
	if r.Params.User != nil {
		user, err := s.user(ctx, *r.Params.User)
		if err != nil {
			return nil, err
		}
		query.User = &user.ID
	}
	page, err := s.Threads.List(ctx, query)
	list := each(page.Threads, func(info threads.Info) api.Thread { return threadJSON(caller, info) })
	for i, info := range page.Threads {
		if err == nil && valueOr(r.Params.Prompts, false) && info.Ref.Owner == readerOf(caller) {
			list[i].Prompt, err = s.Engine.FirstPrompt(ctx, info.Ref)
		}
	}
	return api.ListThreads200JSONResponse{Threads: list, NextCursor: page.Next}, err
}

func (s *server) GetThread(ctx context.Context, r api.GetThreadRequestObject) (api.GetThreadResponseObject, error) {
	state, err := s.onThread(ctx, r.ID, func(pleat.Ref) error { return nil })
	return api.GetThread200JSONResponse{ThreadStateJSONResponse: state}, err
}

func (s *server) FoldThread(ctx context.Context, r api.FoldThreadRequestObject) (api.FoldThreadResponseObject, error) {
	at := pleat.Latest
	if r.Body.At != nil && *r.Body.At != api.Latest {
		at = int(*r.Body.At)
	}
	state, err := s.onThread(ctx, r.ID, func(ref pleat.Ref) error { return s.Engine.Fold(ctx, ref, at, r.Body.Pin) })
	return api.FoldThread200JSONResponse{ThreadStateJSONResponse: state}, err
}

func (s *server) PinTurn(ctx context.Context, r api.PinTurnRequestObject) (api.PinTurnResponseObject, error) {
	state, err := s.onThread(ctx, r.ID, func(ref pleat.Ref) error { return s.Engine.Pin(ctx, ref, r.Turn) })
	return api.PinTurn200JSONResponse{ThreadStateJSONResponse: state}, err
}

func (s *server) ReleaseTurn(ctx context.Context, r api.ReleaseTurnRequestObject) (api.ReleaseTurnResponseObject, error) {
	state, err := s.onThread(ctx, r.ID, func(ref pleat.Ref) error { return s.Engine.Release(ctx, ref, r.Turn) })
	return api.ReleaseTurn200JSONResponse{ThreadStateJSONResponse: state}, err
}

func (s *server) ResetThread(ctx context.Context, r api.ResetThreadRequestObject) (api.ResetThreadResponseObject, error) {
	state, err := s.onThread(ctx, r.ID, func(ref pleat.Ref) error { return s.Engine.Reset(ctx, ref) })
	return api.ResetThread200JSONResponse{ThreadStateJSONResponse: state}, err
}

func (s *server) DeleteThread(ctx context.Context, r api.DeleteThreadRequestObject) (api.DeleteThreadResponseObject, error) {
	info, err := s.thread(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	return api.DeleteThread204Response{}, s.Engine.Delete(ctx, info.Ref)
}

// thread finds a thread within the caller's reach, by its id or a prefix. Any other does not exist for them.
func (s *server) thread(ctx context.Context, id string) (threads.Info, error) {
	caller := callerOf(ctx)
	return s.Threads.Find(ctx, caller.Tenant, reach(caller), id)
}

// onThread acts on a thread within the caller's reach, and describes it afterwards.
func (s *server) onThread(ctx context.Context, id string, act func(pleat.Ref) error) (api.ThreadStateJSONResponse, error) {
	info, err := s.thread(ctx, id)
	if err == nil {
		err = act(info.Ref)
	}
	var thread pleat.Thread
	if err == nil {
		thread, err = s.Engine.Thread(ctx, info.Ref)
	}
	if err != nil {
		return api.ThreadStateJSONResponse{}, err
	}
	info.Summary = thread.Summary
	t := threadJSON(callerOf(ctx), info)
	return api.ThreadStateJSONResponse{
		ID: t.ID, User: t.User, Source: t.Source, Parent: t.Parent, Marker: t.Marker, CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt, Model: t.Model,
		TurnCount: t.TurnCount, CutTurn: t.CutTurn, Pinned: t.Pinned, Original: t.Original, Estimate: t.Estimate, Window: t.Window,
		Turns:   each(thread.Turns, func(turn pleat.Turn) api.Turn { return turnJSON(thread.Summary, turn) }),
		Pending: each(thread.Pending, pendingJSON),
	}, nil
}

func threadJSON(caller *tenants.Identity, info threads.Info) api.Thread {
	s, marker := info.Summary, ""
	if info.Ref.Owner == readerOf(caller) {
		marker = pleat.Marker(info.Ref.Thread)
	}
	return api.Thread{
		ID: info.Ref.Thread, User: info.UserName, Source: info.Source, CreatedAt: info.Created.UTC(), UpdatedAt: info.Updated.UTC(),
		Model: s.Model, TurnCount: s.Turns, CutTurn: s.CutTurn, Pinned: listOf(s.Pinned),
		Original: s.Original, Estimate: s.Estimate, Window: s.Window, Parent: info.Parent, Marker: marker,
	}
}

func turnJSON(s pleat.Summary, t pleat.Turn) api.Turn {
	return api.Turn{
		Turn: t.Number, At: t.At.UTC(), State: api.TurnState(s.State(t.Number)), Steps: t.Steps, Tokens: t.Tokens,
		Tools: each(t.Tools, func(c pleat.ToolCount) api.ToolCount { return api.ToolCount{Name: c.Name, Calls: c.Calls} }),
	}
}

func pendingJSON(p pleat.Pending) api.Pending {
	pending := api.Pending{Kind: api.PendingKind(p.Kind), Turns: listOf(p.Turns)}
	if pending.Kind == api.PendingKindFold {
		pending.At = new(api.TurnOrLatest(p.At))
		if p.At == pleat.Latest {
			*pending.At = api.Latest
		}
	}
	return pending
}
