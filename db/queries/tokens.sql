-- name: CreateToken :one
INSERT INTO tokens (id, tenant_id, user_id, label, created_by, created_at, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7)
RETURNING *;

-- name: GetToken :one
SELECT * FROM tokens WHERE tenant_id = $1 AND id = $2;

-- Ids are ordered by time.
-- name: ListTokens :many
SELECT * FROM tokens
WHERE tenant_id = @tenant_id AND user_id = @user_id AND id <= @from_id
ORDER BY id DESC
LIMIT @max_rows::bigint;

-- name: RevokeToken :execrows
UPDATE tokens SET revoked_at = coalesce(revoked_at, now())
WHERE tenant_id = @tenant_id AND id = @id AND user_id = coalesce(sqlc.narg(user_id)::uuid, user_id);

-- name: HasLiveAdminToken :one
SELECT EXISTS (
    SELECT FROM tokens t JOIN users u ON u.id = t.user_id
    WHERE t.tenant_id = $1 AND u.role = 'admin' AND t.revoked_at IS NULL AND t.expires_at > now()
);

-- Everything that a request needs to know about its caller, for each token that is not revoked.
-- name: ResolveTokens :many
SELECT t.id, t.expires_at, t.tenant_id, t.user_id, n.name AS tenant_name, n.settings, u.name, u.role,
    own.sealed AS own_key, team.sealed AS team_key, r.config AS reranker, r.sealed_key AS reranker_key
FROM tokens t
JOIN users u ON u.id = t.user_id
JOIN tenants n ON n.id = t.tenant_id
LEFT JOIN upstream_keys own ON own.user_id = t.user_id
LEFT JOIN upstream_keys team ON team.tenant_id = t.tenant_id AND team.user_id IS NULL
LEFT JOIN rerankers r ON r.tenant_id = t.tenant_id
WHERE t.id = ANY(@ids::uuid[]) AND t.revoked_at IS NULL;
