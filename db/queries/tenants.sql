-- name: CreateTenant :one
INSERT INTO tenants (name) VALUES ($1) ON CONFLICT (name) WHERE deleted_at IS NULL DO NOTHING RETURNING id;

-- This lock leaves rows that refer to the tenant free to be written.
-- name: LockTenant :exec
SELECT id FROM tenants WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListTenants :many
SELECT t.id, t.name, t.created_at, (SELECT count(*) FROM users u WHERE u.tenant_id = t.id) AS users
FROM tenants t
WHERE t.deleted_at IS NULL AND t.name COLLATE "C" >= @from_name::text
ORDER BY t.name COLLATE "C"
LIMIT @max_rows::bigint;

-- name: MarkTenantDeleted :execrows
UPDATE tenants SET deleted_at = now() WHERE id = $1 AND deleted_at IS NULL;

-- Every key, and every way to sign in but a sign-in that exists.
-- name: DeleteTenantSecrets :exec
WITH keys AS (DELETE FROM upstream_keys k WHERE k.tenant_id = $1),
    reranker AS (DELETE FROM rerankers r WHERE r.tenant_id = $1),
    invited AS (DELETE FROM invites i WHERE i.tenant_id = $1)
DELETE FROM issuers s WHERE s.tenant_id = $1;

-- name: EndTenantSignIns :exec
UPDATE sign_ins SET ended_at = now(), end_reason = 'the tenant was deleted', sealed_grant = NULL WHERE tenant_id = $1 AND ended_at IS NULL;

-- name: ListDeletedTenants :many
SELECT id FROM tenants WHERE deleted_at IS NOT NULL ORDER BY deleted_at;

-- name: ForgetTenant :exec
DELETE FROM tenants WHERE id = @id AND deleted_at < @deleted_before::timestamptz;
