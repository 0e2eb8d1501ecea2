-- +goose Up

-- The gateway's random keys, one for each purpose, wrapped under a key derived from GATEWAY_SECRET.
CREATE TABLE data_keys (
    purpose text PRIMARY KEY,
    salt    bytea NOT NULL,
    wrapped bytea NOT NULL
);

CREATE TABLE tenants (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name       text NOT NULL UNIQUE,
    -- Only the settings that an admin chose, so that a changed default reaches the others.
    settings   jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE users (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id  uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name       text COLLATE "C" NOT NULL,
    role       text NOT NULL CHECK (role IN ('admin', 'member')),
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, name),
    UNIQUE (tenant_id, id)
);

-- A row names a JWT and never holds it.
CREATE TABLE tokens (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id  uuid NOT NULL,
    user_id    uuid NOT NULL,
    label      text NOT NULL,
    -- The name of the user who minted it, which outlives that user. Empty for the gateway itself.
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz,
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX tokens_by_user ON tokens (tenant_id, user_id, id);

-- API keys for the upstream, sealed. A row without a user is the team's.
CREATE TABLE upstream_keys (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id  uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
    user_id    uuid,
    sealed     bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX upstream_keys_of_user ON upstream_keys (user_id) WHERE user_id IS NOT NULL;
CREATE UNIQUE INDEX upstream_keys_of_team ON upstream_keys (tenant_id) WHERE user_id IS NULL;

-- One row: what start-up has set up. Starts take turns by locking it.
CREATE TABLE installation (
    singleton      boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    tenant_id      uuid REFERENCES tenants,
    -- The token that belongs in admin.token.
    admin_token_id uuid REFERENCES tokens ON DELETE SET NULL,
    -- The last GATEWAY_UPSTREAM_KEY that was applied, sealed.
    seeded_key     bytea
);
INSERT INTO installation DEFAULT VALUES;

-- One row, whose marker changes in every transaction that could make a cached caller stale.
-- Replicas poll it. It is random, so a restored backup never repeats a later value.
CREATE TABLE access_changes (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    marker    uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO access_changes DEFAULT VALUES;

-- +goose StatementBegin
CREATE FUNCTION mark_access_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE access_changes SET marker = gen_random_uuid();
    RETURN NULL;
END
$$;
-- +goose StatementEnd

-- Deferred, so that the marker's row is the last lock a transaction takes and is held only while it commits.
CREATE CONSTRAINT TRIGGER mark_access_change AFTER UPDATE OR DELETE ON tenants
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();
CREATE CONSTRAINT TRIGGER mark_access_change AFTER UPDATE OR DELETE ON users
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();
CREATE CONSTRAINT TRIGGER mark_access_change AFTER UPDATE OR DELETE ON tokens
    INITIALLY DEFERRED FOR EACH ROW WHEN (OLD.expires_at > now()) EXECUTE FUNCTION mark_access_change();
CREATE CONSTRAINT TRIGGER mark_access_change AFTER INSERT OR UPDATE OR DELETE ON upstream_keys
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mark_access_change();
