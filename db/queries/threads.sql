-- name: TouchThread :one
SELECT touch_thread(@tenant_id, @user_id, @thread_id, @seen_at);

-- name: TouchThreads :many
-- One row for each thread, in order. It holds the threads that it has touched, so it gives up on one that is locked.
SELECT touch_thread((@tenant_ids::text[])[i]::uuid, (@user_ids::text[])[i]::uuid, (@thread_ids::text[])[i], (@seen_ats::timestamptz[])[i])
FROM generate_subscripts(@thread_ids::text[], 1) i
WHERE set_config('lock_timeout', '50ms', true) IS NOT NULL
ORDER BY i;

-- name: GetThreadHead :one
SELECT thread_head(t, t.seen_at) FROM threads t
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id;

-- name: CreateThread :execrows
-- Waits for the disk only if there are entries. The last argument of set_config confines a setting to its transaction.
WITH thread AS (
    INSERT INTO threads (tenant_id, user_id, id, version, seen_at, previous_seen_at, created_at, calibration)
    VALUES (@tenant_id, @user_id, @thread_id, @version, @seen_at, @seen_at, @created_at, cast(sqlc.arg(calibration)::text AS jsonb))
    ON CONFLICT DO NOTHING
    RETURNING tenant_id, user_id, id, created_at,
        CASE WHEN version = 0 THEN set_config('synchronous_commit', 'off', true) END
), log AS (
    INSERT INTO entries (tenant_id, user_id, thread_id, version, root, anchor, data)
    SELECT t.tenant_id, t.user_id, t.id, e.version, nullif(e.root, 0), e.anchor, e.data
    FROM thread t, (
        SELECT unnest(@versions::bigint[]) AS version, unnest(@roots::bigint[]) AS root,
            unnest(@anchors::bigint[]) AS anchor, unnest(@data::bytea[]) AS data,
            generate_subscripts(@versions::bigint[], 1) AS place
    ) e
    ORDER BY e.place
)
INSERT INTO outlines (tenant_id, user_id, thread_id, updated_at, source)
SELECT t.tenant_id, t.user_id, t.id, t.created_at, @source FROM thread t;

-- name: CalibrateThread :execrows
UPDATE threads SET calibration = calibration || cast(sqlc.arg(calibration)::text AS jsonb)
WHERE tenant_id = @tenant_id AND user_id = @user_id AND id = @thread_id
    AND set_config('synchronous_commit', 'off', true) IS NOT NULL;

-- name: ResetThread :one
-- The clock leaps, to pass also the ticks that replicas saw and a crash then lost.
-- FOR UPDATE waits for the archive's writers and keeps new ones out, as the update alone would not.
UPDATE threads t
SET version = 0, calibration = '{}', last_turn = 0, last_anchor = 0, tick = tick + 1000000, outline_tick = tick + 1000000,
    erased_tick = tick + 1000000
WHERE t.id = (SELECT l.id FROM threads l WHERE l.tenant_id = @tenant_id AND l.user_id = @user_id AND l.id = @thread_id FOR UPDATE)
RETURNING tick;

-- name: ClearThread :exec
WITH log AS (
    DELETE FROM entries e WHERE e.tenant_id = @tenant_id AND e.user_id = @user_id AND e.thread_id = @thread_id
), outline AS (
    DELETE FROM outlines o WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
)
DELETE FROM turns n WHERE n.tenant_id = @tenant_id AND n.user_id = @user_id AND n.thread_id = @thread_id;

-- name: FindThread :many
-- Ids are hexadecimal, so the range holds those that begin with the prefix. A second row shows that it is ambiguous.
SELECT sqlc.embed(o), t.created_at, u.name AS user_name
FROM outlines o
JOIN threads t ON t.id = o.thread_id
JOIN users u ON u.id = o.user_id
WHERE o.tenant_id = @tenant_id AND o.thread_id >= @prefix::text AND o.thread_id < @prefix::text || 'g'
    AND (sqlc.narg(user_id)::uuid IS NULL OR o.user_id = sqlc.narg(user_id)::uuid)
LIMIT 2;

-- name: ListTenantThreads :many
SELECT sqlc.embed(o), t.created_at, u.name AS user_name
FROM outlines o
JOIN threads t ON t.id = o.thread_id
JOIN users u ON u.id = o.user_id
WHERE o.tenant_id = @tenant_id AND (o.updated_at, o.thread_id) < (@before_time::timestamptz, @before_id::text)
    AND o.updated_at >= @since::timestamptz AND starts_with(lower(o.source), lower(@source::text))
    AND strpos(lower(coalesce(o.summary->>'model', '')), lower(@model::text)) > 0
    AND (@hidden_sources::text = '' OR o.source !~ @hidden_sources::text)
ORDER BY o.updated_at DESC, o.thread_id DESC
LIMIT @max_rows::bigint;

-- name: ListUserThreads :many
-- Apart from ListTenantThreads, so that each has one index to walk whatever its parameters.
SELECT sqlc.embed(o), t.created_at, u.name AS user_name
FROM outlines o
JOIN threads t ON t.id = o.thread_id
JOIN users u ON u.id = o.user_id
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id
    AND (o.updated_at, o.thread_id) < (@before_time::timestamptz, @before_id::text)
    AND o.updated_at >= @since::timestamptz AND starts_with(lower(o.source), lower(@source::text))
    AND strpos(lower(coalesce(o.summary->>'model', '')), lower(@model::text)) > 0
    AND (@hidden_sources::text = '' OR o.source !~ @hidden_sources::text)
ORDER BY o.updated_at DESC, o.thread_id DESC
LIMIT @max_rows::bigint;
