-- name: CreateToken :one
INSERT INTO tokens (id, tenant_id, user_id, label, created_by, created_at, expires_at, parent_id, sign_in_id, access)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
RETURNING *;

-- name: GetToken :one
SELECT * FROM tokens WHERE tenant_id = $1 AND id = $2;

-- Ids are ordered by time.
-- name: ListTokens :many
SELECT * FROM tokens
WHERE tenant_id = @tenant_id AND user_id = @user_id AND id <= @from_id AND NOT access
ORDER BY id DESC
LIMIT @max_rows::bigint;

-- name: GetTokenHolder :one
SELECT u.name, u.role, u.disabled, u.operator, t.revoked_at
FROM tokens t JOIN users u ON u.id = t.user_id JOIN tenants n ON n.id = t.tenant_id
WHERE t.tenant_id = $1 AND t.id = $2 AND n.deleted_at IS NULL;

-- name: RevokeToken :execrows
WITH RECURSIVE family AS (
    SELECT t.id FROM tokens t
    WHERE t.tenant_id = @tenant_id AND t.id = @id AND t.user_id = coalesce(sqlc.narg(user_id)::uuid, t.user_id)
    UNION
    SELECT child.id FROM tokens child JOIN family ON child.parent_id = family.id
    WHERE child.id <> ALL(coalesce(@spared::uuid[], '{}'))
)
UPDATE tokens SET revoked_at = coalesce(tokens.revoked_at, now()) WHERE tokens.id IN (SELECT family.id FROM family);

-- name: RevokeUserTokens :exec
UPDATE tokens SET revoked_at = now() WHERE tenant_id = $1 AND user_id = $2 AND revoked_at IS NULL;

-- A parent outlasts its children, so that revoking reaches them all. The start-up token stays
-- because its row says whether it was revoked.
-- name: PurgeTokens :execrows
DELETE FROM tokens WHERE tokens.id IN (
    SELECT t.id FROM tokens t
    WHERE t.expires_at < @expired_before
        AND NOT EXISTS (SELECT FROM tokens child WHERE child.parent_id = t.id)
        AND NOT EXISTS (SELECT FROM installation i WHERE i.admin_token_id = t.id)
    LIMIT 1000
    FOR UPDATE OF t SKIP LOCKED
);

-- name: HasLiveAdminToken :one
SELECT EXISTS (
    SELECT FROM tokens t JOIN users u ON u.id = t.user_id
    WHERE t.tenant_id = $1 AND u.role = 'admin' AND NOT u.disabled AND t.revoked_at IS NULL AND t.expires_at > now()
);

-- Everything that a request needs to know about its caller, for each token that is not revoked.
-- name: ResolveTokens :many
SELECT t.id, t.expires_at, t.tenant_id, t.user_id, n.name AS tenant_name, u.name, u.role, u.operator, u.disabled,
    u.kind, t.sign_in_id, t.access,
    (u.sso_subject IS NOT NULL OR EXISTS (SELECT FROM sign_ins i WHERE i.id = t.sign_in_id AND i.method = 'sso'))::boolean AS sso,
    n.paused, n.settings AS tenant_settings, u.settings AS user_settings,
    (SELECT jsonb_object_agg(s.thread_id, s.settings) FROM thread_settings s WHERE s.user_id = t.user_id AND s.settings <> '{}')::jsonb AS thread_settings,
    own.id AS own_key_id, own.sealed AS own_key, n.key_fallback,
    ARRAY(SELECT k.id FROM upstream_keys k WHERE k.tenant_id = t.tenant_id AND k.user_id IS NULL ORDER BY k.created_at, k.label)::uuid[] AS pool_ids,
    ARRAY(SELECT k.sealed FROM upstream_keys k WHERE k.tenant_id = t.tenant_id AND k.user_id IS NULL ORDER BY k.created_at, k.label)::bytea[] AS pool_keys,
    r.config AS reranker, r.sealed_key AS reranker_key
FROM tokens t
JOIN users u ON u.id = t.user_id
JOIN tenants n ON n.id = t.tenant_id
LEFT JOIN upstream_keys own ON own.user_id = t.user_id
LEFT JOIN rerankers r ON r.tenant_id = t.tenant_id
WHERE t.id = ANY(@ids::uuid[]) AND t.revoked_at IS NULL AND n.deleted_at IS NULL;

-- Live tokens of enabled service accounts that expire before a time, in one tenant or in all.
-- name: ExpiringServiceTokens :many
SELECT sqlc.embed(t), u.name FROM tokens t JOIN users u ON u.id = t.user_id
WHERE u.kind = 'service' AND NOT u.disabled AND t.revoked_at IS NULL AND t.expires_at > now() AND t.expires_at < @before
    AND t.tenant_id = coalesce(sqlc.narg(tenant_id)::uuid, t.tenant_id)
ORDER BY t.expires_at;
