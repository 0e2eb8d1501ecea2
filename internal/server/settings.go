package server

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetSettings(ctx context.Context, _ api.GetSettingsRequestObject) (api.GetSettingsResponseObject, error) {
	settings, err := s.settings(ctx, tenants.Layer{Tenant: callerOf(ctx).Tenant}, nil)
	return api.GetSettings200JSONResponse(settings), err
}

func (s *server) UpdateSettings(ctx context.Context, r api.UpdateSettingsRequestObject) (api.UpdateSettingsResponseObject, error) {
	settings, err := s.settings(ctx, tenants.Layer{Tenant: callerOf(ctx).Tenant}, r.Body)
	return api.UpdateSettings200JSONResponse(settings), err
}

func (s *server) GetUserSettings(ctx context.Context, r api.GetUserSettingsRequestObject) (api.GetUserSettingsResponseObject, error) {
	settings, err := s.userSettings(ctx, r.Name, nil)
	return api.GetUserSettings200JSONResponse(settings), err
}

func (s *server) UpdateUserSettings(ctx context.Context, r api.UpdateUserSettingsRequestObject) (api.UpdateUserSettingsResponseObject, error) {
	settings, err := s.userSettings(ctx, r.Name, r.Body)
	return api.UpdateUserSettings200JSONResponse(settings), err
}

func (s *server) GetThreadSettings(ctx context.Context, r api.GetThreadSettingsRequestObject) (api.GetThreadSettingsResponseObject, error) {
	settings, err := s.threadSettings(ctx, r.ID, nil)
	return api.GetThreadSettings200JSONResponse(settings), err
}

func (s *server) UpdateThreadSettings(ctx context.Context, r api.UpdateThreadSettingsRequestObject) (api.UpdateThreadSettingsResponseObject, error) {
	settings, err := s.threadSettings(ctx, r.ID, r.Body)
	return api.UpdateThreadSettings200JSONResponse(settings), err
}

func (s *server) userSettings(ctx context.Context, name string, body *api.SettingsChange) (api.Settings, error) {
	user, err := s.user(ctx, name)
	if err != nil {
		return api.Settings{}, err
	}
	return s.settings(ctx, tenants.Layer{Tenant: user.Tenant, User: user.ID}, body)
}

func (s *server) threadSettings(ctx context.Context, id string, body *api.SettingsChange) (api.Settings, error) {
	info, err := s.thread(ctx, id)
	if err != nil {
		return api.Settings{}, err
	}
	owner, err := uuid.Parse(info.Ref.User)
	if err != nil {
		return api.Settings{}, fmt.Errorf("read a thread's owner: %w", err)
	}
	return s.settings(ctx, tenants.Layer{Tenant: callerOf(ctx).Tenant, User: owner, Thread: info.Ref.Thread}, body)
}

// settings applies body, unless it is nil, and returns what is in force at the layer.
func (s *server) settings(ctx context.Context, at tenants.Layer, body *api.SettingsChange) (api.Settings, error) {
	if body == nil {
		settings, err := s.Tenants.Settings(ctx, at)
		return settingsJSON(settings), err
	}
	change, err := settingsChange(*body, at)
	if err != nil {
		return api.Settings{}, err
	}
	settings, err := s.Tenants.UpdateSettings(ctx, at, change)
	return settingsJSON(settings), err
}

// settingsChange leaves out of body what only a reply that is sent back would hold.
func settingsChange(body api.SettingsChange, at tenants.Layer) (change tenants.SettingsChange, err error) {
	origins := valueOr(body.Origins, nil)
	if mode, err := body.Mode.Get(); err == nil {
		mode = tenants.Canonical(mode)
		body.Mode = nil // Set would write to the caller's value.
		if mode != string(pleat.ModeOff) || origins["mode"] != string(tenants.OriginPaused) {
			body.Mode.Set(mode)
		}
	}
	if model, err := body.LibrarianModel.Get(); err == nil {
		body.LibrarianModel = nil
		body.LibrarianModel.Set(tenants.Canonical(model))
	}
	if body.Paused.IsSpecified() && (at.User == uuid.Nil || origins == nil) {
		paused, _ := body.Paused.Get() // null is false
		change.Paused = &paused
	}
	body.Paused, body.Origins, body.Overridden = nil, nil, nil
	if change.Fields, err = json.Marshal(body); err != nil {
		return change, fmt.Errorf("encode a change of settings: %w", err)
	}
	return change, nil
}

func settingsJSON(s tenants.Settings) api.Settings {
	origins := make(map[string]api.SettingOrigin, len(s.Origins))
	for name, origin := range s.Origins {
		origins[name] = api.SettingOrigin(origin)
	}
	return api.Settings{
		Mode: api.Mode(s.Mode), Keep: s.Keep, Budget: s.Budget, TurnCap: s.TurnCap, CompactAt: s.CompactAt,
		ClientCompactAt: s.ClientCompactAt, KeepTurns: s.KeepTurns, MidTurn: s.MidTurn,
		Archive: s.Archive, Librarian: s.Librarian, LibrarianModel: s.LibrarianModel,
		UnfoldScore: s.UnfoldScore, UnfoldMax: s.UnfoldMax, UnfoldShare: s.UnfoldShare, UnfoldTokens: s.UnfoldTokens,
		Paused: s.Paused, Origins: origins, Overridden: listOf(s.Overridden),
	}
}
