-- name: CreateUser :execrows
INSERT INTO users (tenant_id, name, role) VALUES ($1, $2, $3) ON CONFLICT (tenant_id, name) DO NOTHING;

-- name: ListUsers :many
SELECT u.id, u.tenant_id, u.name, u.role, u.created_at,
    EXISTS (SELECT FROM upstream_keys k WHERE k.user_id = u.id) AS has_own_key,
    EXISTS (SELECT FROM upstream_keys k WHERE k.tenant_id = u.tenant_id AND k.user_id IS NULL) AS has_team_key
FROM users u
WHERE u.tenant_id = @tenant_id AND u.name >= @from_name
ORDER BY u.name
LIMIT @max_rows::bigint;
