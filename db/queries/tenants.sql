-- name: CreateTenant :one
INSERT INTO tenants (name) VALUES ($1) RETURNING id;

-- name: GetTenantSettings :one
SELECT settings FROM tenants WHERE id = $1;

-- name: MergeTenantSettings :one
UPDATE tenants SET settings = jsonb_strip_nulls(settings || @change::jsonb) WHERE id = @id RETURNING settings;
