-- +goose Up

ALTER TABLE tenants
    -- Stops all new automatic edits, whatever any settings say.
    ADD paused boolean NOT NULL DEFAULT false,
    -- Whether the pool serves a user whose own key is refused.
    ADD key_fallback boolean NOT NULL DEFAULT false;

-- Like the tenant's, these hold only what somebody chose.
ALTER TABLE users ADD settings jsonb NOT NULL DEFAULT '{}';

-- Deleting a thread deletes its outline, and so its settings.
CREATE TABLE thread_settings (
    thread_id text COLLATE "C" PRIMARY KEY REFERENCES outlines ON DELETE CASCADE,
    tenant_id uuid NOT NULL,
    user_id   uuid NOT NULL,
    settings  jsonb NOT NULL,
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX thread_settings_by_user ON thread_settings (user_id);
CREATE CONSTRAINT TRIGGER mark_access_change AFTER INSERT OR UPDATE OR DELETE ON thread_settings
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();

-- The rows without a user are the team's pool. The one labelled 'default' is what PUT /admin/v1/key
-- and GATEWAY_UPSTREAM_KEY set. A replaced key gets a new id and keeps created_at, its place in the pool.
ALTER TABLE upstream_keys
    ADD label text NOT NULL DEFAULT 'default',
    ADD replaced_at timestamptz;
DROP INDEX upstream_keys_of_team;
CREATE UNIQUE INDEX upstream_keys_of_team ON upstream_keys (tenant_id, label) WHERE user_id IS NULL;
