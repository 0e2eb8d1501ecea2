-- name: LockInstallation :one
SELECT tenant_id, admin_token_id, seeded_key FROM installation FOR UPDATE;

-- name: SaveInstallation :exec
UPDATE installation SET tenant_id = $1, admin_token_id = $2, seeded_key = $3;
