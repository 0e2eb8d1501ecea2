-- name: CreateTenant :one
INSERT INTO tenants (name) VALUES ($1) ON CONFLICT (name) DO NOTHING RETURNING id;

-- This lock leaves rows that refer to the tenant free to be written.
-- name: LockTenant :exec
SELECT id FROM tenants WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListTenants :many
SELECT t.id, t.name, t.created_at, (SELECT count(*) FROM users u WHERE u.tenant_id = t.id) AS users
FROM tenants t
WHERE t.name COLLATE "C" >= @from_name::text
ORDER BY t.name COLLATE "C"
LIMIT @max_rows::bigint;
