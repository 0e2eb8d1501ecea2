-- name: AddAuditRow :exec
INSERT INTO audit_log (id, tenant_id, actor_id, actor, token_id, operation, target, subject_id, subject, public, details)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- An empty filter admits everything.
-- name: ListAuditRows :many
SELECT * FROM audit_log
WHERE tenant_id = @tenant_id AND id <= @from_id
    AND (sqlc.narg(reader)::uuid IS NULL OR public OR sqlc.narg(reader)::uuid IN (subject_id, actor_id))
    AND @actor::text IN ('', actor) AND @subject::text IN ('', subject) AND @operation::text IN ('', lower(operation))
    AND created_at >= coalesce(sqlc.narg(since)::timestamptz, '-infinity')
    AND created_at < coalesce(sqlc.narg(until)::timestamptz, 'infinity')
ORDER BY id DESC
LIMIT @max_rows::bigint;
