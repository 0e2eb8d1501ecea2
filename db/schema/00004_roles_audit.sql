-- +goose Up

ALTER TABLE users
    ADD disabled boolean NOT NULL DEFAULT false,
    -- An admin who also manages the installation's tenants.
    ADD operator boolean NOT NULL DEFAULT false,
    ADD kind text NOT NULL DEFAULT 'person' CHECK (kind IN ('person', 'service')),
    ADD CHECK (role = 'admin' OR NOT operator);
CREATE INDEX users_admins ON users (tenant_id) WHERE role = 'admin';

-- The token with which its own holder minted this one. Revoking that one revokes this one.
ALTER TABLE tokens ADD parent_id uuid REFERENCES tokens ON DELETE SET NULL;
CREATE INDEX tokens_by_parent ON tokens (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

-- Rows outlive the users and tokens that they name, so those columns are not foreign keys.
CREATE TABLE audit_log (
    -- Ordered by time.
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- Null, with an empty name, when the gateway or its command line acted.
    actor_id   uuid,
    actor      text NOT NULL,
    token_id   uuid,
    operation  text NOT NULL,
    target     text NOT NULL,
    -- The user whom the change concerns, who may read the row.
    subject_id uuid,
    subject    text NOT NULL,
    -- Whether every user of the tenant may read the row.
    public     boolean NOT NULL,
    details    jsonb NOT NULL
);
CREATE INDEX audit_log_by_tenant ON audit_log (tenant_id, id);

-- Last, because a table with a deferred trigger pending cannot be altered.
UPDATE users SET operator = true WHERE name = 'admin' AND role = 'admin' AND tenant_id = (SELECT tenant_id FROM installation);
