-- name: CreateSignIn :one
INSERT INTO sign_ins (id, tenant_id, user_id, method, client, sealed_grant, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *;

-- name: GetSignIn :one
SELECT sqlc.embed(s), u.name, u.disabled, n.name AS tenant_name
FROM sign_ins s JOIN users u ON u.id = s.user_id JOIN tenants n ON n.id = s.tenant_id
WHERE s.id = $1;

-- name: ListSignIns :many
SELECT sqlc.embed(s), u.name FROM sign_ins s JOIN users u ON u.id = s.user_id
WHERE s.tenant_id = @tenant_id AND s.user_id = coalesce(sqlc.narg(user_id)::uuid, s.user_id) AND s.id <= @from_id
ORDER BY s.id DESC
LIMIT @max_rows::bigint;

-- name: LeaseSignIn :execrows
UPDATE sign_ins SET busy_until = now() + interval '30 seconds' WHERE id = $1 AND busy_until <= now();

-- name: ReleaseSignIn :exec
UPDATE sign_ins SET busy_until = '2000-01-01' WHERE id = $1;

-- name: SaveSignInGrant :exec
UPDATE sign_ins SET sealed_grant = $2, checked_at = now() WHERE id = $1 AND ended_at IS NULL;

-- name: RenewSignIn :execrows
UPDATE sign_ins SET renewed_at = now(), expires_at = $2 WHERE id = $1 AND ended_at IS NULL;

-- name: EndSignIn :execrows
UPDATE sign_ins SET ended_at = now(), end_reason = $2, sealed_grant = NULL WHERE id = $1 AND ended_at IS NULL;

-- name: RevokeSignInTokens :exec
UPDATE tokens SET revoked_at = now() WHERE sign_in_id = @id::uuid AND revoked_at IS NULL AND expires_at > now();

-- name: EndUserSignIns :exec
WITH withdrawn AS (DELETE FROM invites i WHERE i.user_id = $1 AND i.used_at IS NULL)
UPDATE sign_ins s SET ended_at = now(), end_reason = $2, sealed_grant = NULL WHERE s.user_id = $1 AND s.ended_at IS NULL;

-- Sign-ins whose minted tokens work although no client has renewed them lately.
-- name: UncheckedSignIns :many
SELECT s.id FROM sign_ins s
WHERE s.sealed_grant IS NOT NULL AND s.checked_at < $1 AND s.expires_at > now()
    AND EXISTS (SELECT FROM tokens t WHERE t.sign_in_id = s.id AND NOT t.access AND t.revoked_at IS NULL AND t.expires_at > now())
ORDER BY s.checked_at;

-- name: AddRefreshToken :exec
INSERT INTO refresh_tokens (hash, sign_in_id, access_token_id, previous) VALUES ($1, $2, $3, $4);

-- name: SignInOfRefreshToken :one
SELECT sign_in_id FROM refresh_tokens WHERE hash = $1;

-- name: CurrentRefreshToken :one
SELECT * FROM refresh_tokens WHERE sign_in_id = $1 AND NOT spent;

-- name: SpendRefreshToken :execrows
UPDATE refresh_tokens SET spent = true WHERE hash = $1 AND NOT spent;

-- name: MarkReplyReceived :exec
UPDATE refresh_tokens SET received = true WHERE access_token_id = $1 AND NOT received;

-- name: CreateInvite :one
INSERT INTO invites (id, tenant_id, user_id, hash, created_by, expires_at) VALUES ($1, $2, $3, $4, $5, $6) RETURNING *;

-- name: ListInvites :many
SELECT sqlc.embed(i), u.name FROM invites i JOIN users u ON u.id = i.user_id
WHERE i.tenant_id = @tenant_id AND i.id <= @from_id
ORDER BY i.id DESC
LIMIT @max_rows::bigint;

-- name: FindInvite :one
SELECT sqlc.embed(i), u.name, u.disabled FROM invites i JOIN users u ON u.id = i.user_id WHERE i.hash = $1;

-- name: UseInvite :execrows
UPDATE invites SET used_at = now() WHERE id = $1 AND used_at IS NULL;

-- name: DeleteInvite :one
DELETE FROM invites i WHERE i.tenant_id = $1 AND i.id = $2 RETURNING (SELECT u.name FROM users u WHERE u.id = i.user_id)::text AS name;

-- name: CreateDeviceRequest :exec
INSERT INTO device_requests (device_hash, user_code, tenant_id, client, address, expires_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: PendingDeviceRequest :one
SELECT sqlc.embed(d), n.name AS tenant_name FROM device_requests d JOIN tenants n ON n.id = d.tenant_id
WHERE d.user_code = $1 AND d.expires_at > now() AND d.user_id IS NULL AND d.denial = '';

-- name: SendDeviceRequestToProvider :exec
UPDATE device_requests SET state_hash = $2, browser_hash = $3, sealed = $4 WHERE device_hash = $1 AND user_id IS NULL;

-- name: ReturnDeviceRequestFromProvider :one
UPDATE device_requests SET state_hash = NULL WHERE state_hash = $1 AND browser_hash = $2 AND expires_at > now() RETURNING *;

-- name: DecideDeviceRequest :execrows
UPDATE device_requests SET user_id = $2, sealed = $3, denial = $4, state_hash = NULL WHERE device_hash = $1 AND user_id IS NULL AND denial = '';

-- name: LockDeviceRequest :one
SELECT * FROM device_requests WHERE device_hash = $1 FOR UPDATE;

-- name: PollDeviceRequest :exec
UPDATE device_requests SET polled_at = $2 WHERE device_hash = $1;

-- name: DeleteDeviceRequest :exec
DELETE FROM device_requests WHERE device_hash = $1;

-- name: CountAttempt :one
INSERT INTO sign_in_attempts AS a (kind, address, attempts, until) VALUES ($1, $2, 1, now() + interval '10 minutes')
ON CONFLICT (kind, address) DO UPDATE SET
    attempts = CASE WHEN a.until <= now() THEN 1 ELSE a.attempts + 1 END,
    until = CASE WHEN a.until <= now() THEN excluded.until ELSE a.until END
RETURNING attempts, until;

-- name: RefundAttempt :exec
UPDATE sign_in_attempts SET attempts = attempts - 1 WHERE kind = $1 AND address = $2 AND attempts > 0;

-- name: PurgeSignIns :exec
WITH attempts AS (DELETE FROM sign_in_attempts WHERE until < now()),
    devices AS (DELETE FROM device_requests d WHERE d.expires_at < now() - interval '10 minutes'),
    invited AS (DELETE FROM invites i WHERE i.expires_at < now() - interval '30 days'),
    old AS (DELETE FROM refresh_tokens r WHERE r.spent AND r.created_at < now() - interval '180 days')
DELETE FROM sign_ins s WHERE coalesce(s.ended_at, s.expires_at) < now() - interval '30 days';
