-- name: GetUserKey :one
SELECT sealed FROM upstream_keys WHERE tenant_id = $1 AND user_id = $2;

-- name: SetUserKey :exec
INSERT INTO upstream_keys (tenant_id, user_id, sealed) VALUES ($1, $2, $3)
ON CONFLICT (user_id) WHERE user_id IS NOT NULL
DO UPDATE SET id = excluded.id, sealed = excluded.sealed, replaced_at = now();

-- name: DeleteUserKey :exec
DELETE FROM upstream_keys WHERE tenant_id = $1 AND user_id = $2;

-- name: SetTeamKey :exec
INSERT INTO upstream_keys (tenant_id, label, sealed) VALUES ($1, 'default', $2)
ON CONFLICT (tenant_id, label) WHERE user_id IS NULL
DO UPDATE SET id = excluded.id, sealed = excluded.sealed, replaced_at = now();

-- name: DeleteTeamKey :exec
DELETE FROM upstream_keys WHERE tenant_id = $1 AND user_id IS NULL AND label = 'default';

-- name: ListPoolKeys :many
SELECT * FROM upstream_keys WHERE tenant_id = $1 AND user_id IS NULL ORDER BY created_at, label;

-- Returns no row if the label is taken.
-- name: AddPoolKey :one
INSERT INTO upstream_keys (tenant_id, label, sealed) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING *;

-- name: RemovePoolKey :execrows
DELETE FROM upstream_keys WHERE tenant_id = @tenant_id AND user_id IS NULL AND @name::text IN (id::text, label);

-- name: GetKeyFallback :one
SELECT key_fallback FROM tenants WHERE id = $1;

-- name: SetKeyFallback :exec
UPDATE tenants SET key_fallback = $2 WHERE id = $1;
