-- name: GetRetention :one
SELECT r.idle_days, r.archive_days FROM tenants n LEFT JOIN retention r ON r.tenant_id = n.id WHERE n.id = @tenant_id;

-- name: ChangeRetention :exec
-- A zero returns a column to its default, and a null keeps it.
INSERT INTO retention AS r (tenant_id, idle_days, archive_days)
VALUES (@tenant_id, nullif(sqlc.narg(idle_days)::integer, 0), nullif(sqlc.narg(archive_days)::integer, 0))
ON CONFLICT (tenant_id) DO UPDATE
SET idle_days = nullif(coalesce(sqlc.narg(idle_days)::integer, r.idle_days), 0),
    archive_days = nullif(coalesce(sqlc.narg(archive_days)::integer, r.archive_days), 0);

-- name: ListRetention :many
SELECT n.id, r.idle_days, r.archive_days FROM tenants n LEFT JOIN retention r ON r.tenant_id = n.id WHERE n.deleted_at IS NULL;

-- name: TryLockSweep :one
SELECT pg_try_advisory_xact_lock(hashtextextended('pleat sweep', 0));

-- name: LockIdleThread :one
-- Outlines are written late, so the thread's own time is checked too, unless a replay has set it in the future.
SELECT o.user_id, o.thread_id, o.updated_at FROM outlines o JOIN threads t ON t.id = o.thread_id
WHERE o.tenant_id = @tenant_id AND o.updated_at < now() - make_interval(days => @days::integer)
    AND (o.updated_at, o.thread_id) > (@after_time::timestamptz, @after_id::text)
    AND t.seen_at NOT BETWEEN now() - make_interval(days => @days::integer) AND now() + interval '1 day'
ORDER BY o.updated_at, o.thread_id
LIMIT 1
FOR UPDATE OF t SKIP LOCKED;

-- name: ExpireUnits :one
-- A branch goes with its last unit.
WITH gone AS (
    DELETE FROM archive_units u WHERE u.ctid = ANY (ARRAY(
        SELECT o.ctid FROM archive_units o
        WHERE o.tenant_id = @tenant_id AND o.stored_at < now() - make_interval(days => @days::integer)
        ORDER BY o.stored_at LIMIT @max_rows::bigint FOR UPDATE SKIP LOCKED
    ))
    RETURNING u.thread_id, u.position, u.key
), ended AS (
    DELETE FROM archive_branches b USING gone g WHERE b.thread_id = g.thread_id AND b.steps = g.position AND b.tip = g.key
)
SELECT count(*) FROM gone;

-- name: ExpireCalls :execrows
DELETE FROM archive_calls c WHERE (c.user_id, c.call) IN (
    SELECT o.user_id, o.call FROM archive_calls o
    WHERE o.bound_at < now() - make_interval(days => @days::integer) LIMIT @max_rows::bigint FOR UPDATE SKIP LOCKED
);

-- name: PurgeTombstones :one
-- A thread that has been touched since its erasure has come back, and stays.
WITH old AS (
    SELECT t.id, t.tick = t.erased_tick AS unused FROM tombstones s JOIN threads t ON t.id = s.thread_id
    WHERE s.erased_at < now() - make_interval(days => @days::integer)
    LIMIT @max_rows::bigint FOR UPDATE SKIP LOCKED
), forgotten AS (
    DELETE FROM tombstones s WHERE s.thread_id IN (SELECT id FROM old)
), purged AS (
    DELETE FROM threads t WHERE t.id IN (SELECT id FROM old WHERE unused)
)
SELECT count(*) FROM old;
