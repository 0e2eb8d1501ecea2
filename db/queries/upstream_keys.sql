-- name: SetUserKey :exec
INSERT INTO upstream_keys (tenant_id, user_id, sealed) VALUES ($1, $2, $3)
ON CONFLICT (user_id) WHERE user_id IS NOT NULL
DO UPDATE SET id = excluded.id, sealed = excluded.sealed, created_at = excluded.created_at;

-- name: SetTeamKey :exec
INSERT INTO upstream_keys (tenant_id, sealed) VALUES ($1, $2)
ON CONFLICT (tenant_id) WHERE user_id IS NULL
DO UPDATE SET id = excluded.id, sealed = excluded.sealed, created_at = excluded.created_at;

-- name: DeleteUserKey :exec
DELETE FROM upstream_keys WHERE tenant_id = $1 AND user_id = $2;

-- name: DeleteTeamKey :exec
DELETE FROM upstream_keys WHERE tenant_id = $1 AND user_id IS NULL;
