-- name: CreateUser :execrows
INSERT INTO users (tenant_id, name, role, kind, operator) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (tenant_id, name) DO NOTHING;

-- name: ListUsers :many
SELECT u.id, u.tenant_id, u.name, u.role, u.kind, u.disabled, u.operator, u.created_at, (u.sso_subject IS NOT NULL)::boolean AS sso,
    EXISTS (SELECT FROM upstream_keys k WHERE k.user_id = u.id) AS has_own_key,
    EXISTS (SELECT FROM upstream_keys k WHERE k.tenant_id = u.tenant_id AND k.user_id IS NULL) AS has_team_key
FROM users u
WHERE u.tenant_id = @tenant_id AND u.name >= @from_name
ORDER BY u.name
LIMIT @max_rows::bigint;

-- name: UpdateUser :exec
UPDATE users SET role = $3, disabled = $4, operator = $5 WHERE tenant_id = $1 AND id = $2;

-- name: DeleteUser :exec
DELETE FROM users WHERE tenant_id = $1 AND id = $2;

-- name: CountOtherAdmins :one
SELECT count(*) AS admins, count(*) FILTER (WHERE operator) AS operators
FROM users WHERE tenant_id = $1 AND id <> $2 AND role = 'admin' AND NOT disabled;
