-- name: GetIssuer :one
SELECT * FROM issuers WHERE tenant_id = $1;

-- An empty name matches every tenant.
-- name: IssuersOfTenant :many
SELECT i.* FROM issuers i JOIN tenants n ON n.id = i.tenant_id WHERE @name::text IN ('', n.name) LIMIT 2;

-- name: IssuersOfToken :many
SELECT * FROM issuers WHERE issuer = @issuer AND audience = ANY(@audiences::text[]) LIMIT 2;

-- name: SetIssuer :one
INSERT INTO issuers (tenant_id, issuer, audience, policy, sealed_secret, updated_by) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (tenant_id) DO UPDATE SET issuer = $2, audience = $3, policy = $4, sealed_secret = $5, updated_by = $6, updated_at = now()
RETURNING *;

-- name: DeleteIssuer :exec
DELETE FROM issuers WHERE tenant_id = $1;

-- name: GetFederatedUser :one
SELECT name FROM users WHERE tenant_id = @tenant_id AND sso_issuer = @issuer::text AND sso_subject = @subject::text;

-- name: CreateFederatedUser :execrows
INSERT INTO users (tenant_id, name, role, sso_issuer, sso_subject, sso_role_at)
VALUES (@tenant_id, @name, @role, @issuer::text, @subject::text, @issued_at::timestamptz) ON CONFLICT DO NOTHING;

-- name: SetFederatedRole :execrows
UPDATE users SET role = @role, sso_role_at = @issued_at::timestamptz
WHERE tenant_id = @tenant_id AND id = @id AND role <> @role AND sso_role_at <= @issued_at::timestamptz;

-- name: AddProviderToken :exec
INSERT INTO tokens (id, tenant_id, user_id, label, created_by, created_at, expires_at, access)
VALUES ($1, $2, $3, '', '', now(), $4, true) ON CONFLICT DO NOTHING;

-- Ends all that was minted with a provider's own JWTs, however indirectly.
-- name: RevokeProviderDescendants :exec
WITH RECURSIVE family AS (
    SELECT t.id FROM tokens t WHERE t.tenant_id = $1 AND t.access AND t.sign_in_id IS NULL
    UNION
    SELECT child.id FROM tokens child JOIN family ON child.parent_id = family.id
)
UPDATE tokens SET revoked_at = now()
WHERE tokens.id IN (SELECT family.id FROM family) AND NOT tokens.access AND tokens.revoked_at IS NULL AND tokens.expires_at > now();

-- Their JWTs are judged anew when they are next shown.
-- name: ForgetProviderTokens :exec
DELETE FROM tokens WHERE tenant_id = $1 AND access AND sign_in_id IS NULL AND revoked_at IS NULL;

-- name: EndFederatedSignIns :exec
UPDATE sign_ins SET ended_at = now(), end_reason = $2, sealed_grant = NULL WHERE tenant_id = $1 AND method = 'sso' AND ended_at IS NULL;

-- name: RevokeFederatedTokens :exec
UPDATE tokens t SET revoked_at = now()
WHERE t.tenant_id = $1 AND t.revoked_at IS NULL AND t.expires_at > now() AND (
    t.user_id IN (SELECT u.id FROM users u WHERE u.tenant_id = $1 AND u.sso_subject IS NOT NULL)
    OR t.sign_in_id IN (SELECT s.id FROM sign_ins s WHERE s.tenant_id = $1 AND s.method = 'sso'));
