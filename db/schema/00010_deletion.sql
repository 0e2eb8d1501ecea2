-- +goose Up

-- A deleted tenant lets nobody in, and its name is free. Its rows go in batches, and this one last.
ALTER TABLE tenants ADD deleted_at timestamptz, DROP CONSTRAINT tenants_name_key;
CREATE UNIQUE INDEX tenants_by_name ON tenants (name) WHERE deleted_at IS NULL;

-- Deleting a user looks for rows that refer to them.
CREATE INDEX invites_by_user ON invites (tenant_id, user_id);

ALTER TABLE retention
    ADD call_days integer CHECK (call_days > 0),
    ADD audit_days integer CHECK (audit_days > 0);
