package tenants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
)

// MaxThreadSettings is how many of a user's threads may have settings of their own. It bounds what
// is cached with each of the user's tokens.
const MaxThreadSettings = 100

// Origin is what gave a setting its value.
type Origin string

// The origins. Each wins over those before it.
const (
	OriginDefault Origin = "default"
	OriginTenant  Origin = "tenant"
	OriginUser    Origin = "user"
	OriginThread  Origin = "thread"
	// OriginPaused is that of the mode while the tenant is paused.
	OriginPaused Origin = "paused"
)

// Layer names a tenant, one of its users if User is set, or one of their threads if Thread is too.
type Layer struct {
	Tenant, User uuid.UUID
	Thread       string
}

// Settings are those in force at a layer.
type Settings struct {
	pleat.Settings
	// Paused says that the tenant has stopped all new automatic edits. Mode is then off.
	Paused bool
	// Origins holds the origin of every setting, by JSON name.
	Origins map[string]Origin
	// Overridden holds the JSON names of the settings chosen at this layer, sorted.
	Overridden []string
}

// SettingsChange is a change to one layer.
type SettingsChange struct {
	// Fields is a JSON object with fields of pleat.Settings. A null returns one to the layer above.
	Fields json.RawMessage
	// Paused, unless nil, sets the switch that only a tenant has.
	Paused *bool
}

// Settings returns the settings in force at a layer.
func (s *Service) Settings(ctx context.Context, at Layer) (Settings, error) {
	row, err := s.queries.GetSettingLayers(ctx, store.GetSettingLayersParams{TenantID: at.Tenant, UserID: at.User, ThreadID: at.Thread})
	if err != nil {
		return Settings{}, fmt.Errorf("read settings: %w", err)
	}
	defaults, err := json.Marshal(pleat.DefaultSettings())
	if err != nil {
		return Settings{}, fmt.Errorf("encode the default settings: %w", err)
	}
	settings := Settings{Settings: pleat.DefaultSettings(), Paused: row.Paused, Origins: map[string]Origin{}}
	add := func(origin Origin, layer []byte) {
		var fields map[string]json.RawMessage
		next, err := overlay(settings.Settings, layer)
		// A damaged layer is passed over, as it is for requests, so that it can be seen and repaired.
		if json.Unmarshal(layer, &fields) == nil && err == nil {
			for name := range fields {
				if name != "archive" || settings.Archive {
					settings.Origins[name] = origin
				}
			}
			settings.Settings = next
		}
		settings.Overridden = slices.Sorted(maps.Keys(fields))
	}
	add(OriginDefault, defaults)
	add(OriginTenant, row.TenantSettings)
	if at.User != uuid.Nil {
		add(OriginUser, row.UserSettings)
	}
	if at.Thread != "" {
		add(OriginThread, row.ThreadSettings)
	}
	if row.Paused {
		settings.Mode, settings.Origins["mode"] = pleat.ModeOff, OriginPaused
	}
	return settings, nil
}

// UpdateSettings merges a change into a layer. If any field is out of range, nothing changes.
func (s *Service) UpdateSettings(ctx context.Context, at Layer, change SettingsChange) (Settings, error) {
	// No setting's range depends on another, so a valid change is valid over any layers.
	if _, err := overlay(pleat.DefaultSettings(), change.Fields); err != nil {
		return Settings{}, err
	}
	var err error
	switch {
	case at.User == uuid.Nil:
		err = s.queries.ChangeTenantSettings(ctx, store.ChangeTenantSettingsParams{TenantID: at.Tenant, Change: change.Fields, Paused: change.Paused})
	case change.Paused != nil:
		return Settings{}, invalid("paused", `is a switch of the whole tenant; for one user or thread, set "mode" to "off"`)
	case at.Thread == "":
		err = s.queries.ChangeUserSettings(ctx, store.ChangeUserSettingsParams{TenantID: at.Tenant, UserID: at.User, Change: change.Fields})
	default:
		err = s.changeThreadSettings(ctx, at, change.Fields)
	}
	if err := s.changed("update settings", err); err != nil {
		return Settings{}, err
	}
	return s.Settings(ctx, at)
}

func (s *Service) changeThreadSettings(ctx context.Context, at Layer, fields json.RawMessage) error {
	changed, err := s.queries.ChangeThreadSettings(ctx, store.ChangeThreadSettingsParams{
		TenantID: at.Tenant, UserID: at.User, ThreadID: at.Thread, Change: fields, MaxThreads: MaxThreadSettings,
	})
	if err != nil || changed > 0 {
		return err
	}
	others, err := s.queries.ListThreadsWithSettings(ctx, store.ListThreadsWithSettingsParams{TenantID: at.Tenant, UserID: at.User, MaxRows: MaxThreadSettings})
	switch {
	case err != nil:
		return err
	case len(others) < MaxThreadSettings:
		return pleat.ErrNotFound
	}
	return invalid("id", "%d of this user's threads have settings of their own, which is the limit; "+
		"set those of one to null or delete it (the longest idle is %s)", MaxThreadSettings, others[0])
}

// overlay returns base with the fields of a layer, or base and why the layer is not valid.
// A layer cannot turn on an archive that base has off.
func overlay(base pleat.Settings, layer []byte) (pleat.Settings, error) {
	if len(layer) == 0 {
		return base, nil
	}
	next := base
	if err := json.Unmarshal(layer, &next); err != nil {
		return base, fmt.Errorf("decode settings: %w", err)
	}
	if err := next.Validate(); err != nil {
		return base, err
	}
	next.Archive = next.Archive && base.Archive
	return next, nil
}

// giveSettings fills in the caller's settings and their threads'. It passes over the layers that
// are damaged, and returns what is wrong with them.
func giveSettings(caller *pleat.Caller, row store.ResolveTokensRow) error {
	var faults []error
	over := func(base pleat.Settings, layer []byte) pleat.Settings {
		settings, err := overlay(base, layer)
		if faults = append(faults, err); row.Paused {
			settings.Mode = pleat.ModeOff
		}
		return settings
	}
	caller.Settings = over(over(pleat.DefaultSettings(), row.TenantSettings), row.UserSettings)
	if len(row.ThreadSettings) > 0 {
		var layers map[string]json.RawMessage
		faults = append(faults, json.Unmarshal(row.ThreadSettings, &layers))
		caller.ThreadSettings = make(map[string]pleat.Settings, len(layers))
		for thread, layer := range layers {
			caller.ThreadSettings[thread] = over(caller.Settings, layer)
		}
	}
	return errors.Join(faults...)
}
