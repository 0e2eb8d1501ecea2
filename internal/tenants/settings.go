package tenants

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Settings are a tenant's settings in force: the defaults, under what its admins chose.
type Settings struct {
	pleat.Settings
	// Overridden holds the JSON names of the chosen settings, sorted.
	Overridden []string
}

// Settings returns the tenant's settings.
func (s *Service) Settings(ctx context.Context, tenant uuid.UUID) (Settings, error) {
	overrides, err := s.queries.GetTenantSettings(ctx, tenant)
	if err != nil {
		return Settings{}, fmt.Errorf("read settings: %w", err)
	}
	return applyOverrides(overrides)
}

// UpdateSettings merges change, a JSON object with fields of pleat.Settings, into the tenant's
// settings. A null restores the default. If any field is out of range, nothing changes.
func (s *Service) UpdateSettings(ctx context.Context, tenant uuid.UUID, change json.RawMessage) (Settings, error) {
	// Checked alone first, because Postgres would refuse some strings without naming the field.
	settings, err := validOverrides(change)
	if err != nil {
		return Settings{}, err
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		overrides, err := store.New(tx).MergeTenantSettings(ctx, store.MergeTenantSettingsParams{ID: tenant, Change: change})
		if err != nil {
			return err
		}
		settings, err = validOverrides(overrides)
		return err
	})
	return settings, s.changed("update settings", err)
}

func validOverrides(overrides []byte) (Settings, error) {
	settings, err := applyOverrides(overrides)
	if err != nil {
		return Settings{}, err
	}
	return settings, settings.Validate()
}

func applyOverrides(overrides []byte) (Settings, error) {
	settings := pleat.DefaultSettings()
	var fields map[string]json.RawMessage
	for _, target := range []any{&settings, &fields} {
		if err := json.Unmarshal(overrides, target); err != nil {
			return Settings{}, fmt.Errorf("decode settings: %w", err)
		}
	}
	return Settings{Settings: settings, Overridden: slices.Sorted(maps.Keys(fields))}, nil
}
