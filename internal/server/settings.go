package server

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func (s *server) GetSettings(ctx context.Context, _ api.GetSettingsRequestObject) (api.GetSettingsResponseObject, error) {
	settings, err := s.Tenants.Settings(ctx, callerOf(ctx).Tenant)
	return api.GetSettings200JSONResponse(settingsJSON(settings)), err
}

func (s *server) UpdateSettings(ctx context.Context, r api.UpdateSettingsRequestObject) (api.UpdateSettingsResponseObject, error) {
	r.Body.Overridden = nil
	if mode, err := r.Body.Mode.Get(); err == nil {
		r.Body.Mode.Set(tenants.Canonical(mode))
	}
	change, err := json.Marshal(r.Body)
	if err != nil {
		return nil, fmt.Errorf("encode a change of settings: %w", err)
	}
	settings, err := s.Tenants.UpdateSettings(ctx, callerOf(ctx).Tenant, change)
	return api.UpdateSettings200JSONResponse(settingsJSON(settings)), err
}

func settingsJSON(s tenants.Settings) api.Settings {
	return api.Settings{
		Mode: api.Mode(s.Mode), Keep: s.Keep, Budget: s.Budget, TurnCap: s.TurnCap, CompactAt: s.CompactAt,
		ClientCompactAt: s.ClientCompactAt, KeepTurns: s.KeepTurns, MidTurn: s.MidTurn, Overridden: listOf(s.Overridden),
	}
}
