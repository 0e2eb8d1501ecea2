-- A null tenant means all.
-- name: ListRecordRetention :many
SELECT n.id, r.call_days, r.audit_days FROM tenants n LEFT JOIN retention r ON r.tenant_id = n.id
WHERE n.deleted_at IS NULL AND n.id = coalesce(sqlc.narg(tenant_id)::uuid, n.id);

-- A zero returns a column to its default, and a null keeps it.
-- name: ChangeRecordRetention :exec
INSERT INTO retention AS r (tenant_id, call_days, audit_days)
VALUES (@tenant_id, nullif(sqlc.narg(call_days)::integer, 0), nullif(sqlc.narg(audit_days)::integer, 0))
ON CONFLICT (tenant_id) DO UPDATE
SET call_days = nullif(coalesce(sqlc.narg(call_days)::integer, r.call_days), 0),
    audit_days = nullif(coalesce(sqlc.narg(audit_days)::integer, r.audit_days), 0);

-- The rollups are written on insert only, so they stay whole.
-- name: ExpireUsageCalls :execrows
DELETE FROM usage_calls c WHERE c.ctid = ANY (ARRAY(
    SELECT o.ctid FROM usage_calls o WHERE o.tenant_id = @tenant_id AND o.started_at < @before
    ORDER BY o.started_at LIMIT @max_rows::bigint FOR UPDATE SKIP LOCKED
));

-- Ids are ordered by time and indexed, so only the oldest rows are read.
-- name: ExpireAuditRows :execrows
DELETE FROM audit_log a WHERE a.created_at < @before AND a.id = ANY (ARRAY(
    SELECT o.id FROM audit_log o WHERE o.tenant_id = @tenant_id ORDER BY o.id LIMIT @max_rows::bigint
));
