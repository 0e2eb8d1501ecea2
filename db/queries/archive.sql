-- name: SaveArchive :one
-- The units' data comes end to end in the last parameter. pgx grows one buffer as it encodes, and would copy an array five times over.
SELECT save_archive(
    cast(@tenant_ids::text[] AS uuid[]), cast(@user_ids::text[] AS uuid[]), @thread_ids::text[], @ticks::bigint[],
    @unit_places::integer[], @unit_positions::integer[], @unit_keys::bigint[],
    ARRAY(
        SELECT substring(units.data FROM (@unit_starts::integer[])[i] + 1 FOR (@unit_sizes::integer[])[i])
        FROM generate_subscripts(@unit_starts::integer[], 1) i ORDER BY i
    ),
    @branch_places::integer[], @branch_times::timestamptz[], @branch_ticks::bigint[], @branch_tips::bigint[], @branch_envelopes::bigint[],
    @branch_epochs::integer[], @branch_steps::integer[], @branch_answered::boolean[], @branch_parents::text[]
)::integer[] AS written
FROM (SELECT @unit_data::bytea AS data) units;

-- name: ListArchiveKeys :many
SELECT u.position, u.key FROM archive_units u
WHERE u.thread_id = @thread_id
    AND EXISTS (SELECT FROM threads t WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id);

-- name: ListArchiveUnits :many
SELECT u.position, u.key, u.data FROM archive_units u
WHERE u.thread_id = @thread_id AND u.position >= @first::bigint AND u.position <= @last::bigint
    AND EXISTS (SELECT FROM threads t WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id);

-- name: ListArchiveBranches :many
-- A thread without branches gives one row with nulls, and a missing thread no row.
SELECT t.erased_tick, b.epoch, b.tick, b.tip, b.envelope, b.steps, b.answered, b.parent
FROM threads t LEFT JOIN archive_branches b ON b.thread_id = t.id
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id;

-- name: ListArchiveChildren :many
SELECT b.thread_id FROM archive_branches b JOIN threads t ON t.id = b.thread_id
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND b.parent = @thread_id AND b.parent <> ''
GROUP BY b.thread_id
ORDER BY min(b.created_at), b.thread_id;

-- name: FindReadableThreads :many
SELECT o.user_id, o.thread_id FROM outlines o
WHERE o.tenant_id = @tenant_id AND o.thread_id >= @prefix::text AND o.thread_id < (@prefix::text || 'g')
    AND (o.user_id = @user_id OR EXISTS (
        SELECT FROM shares s WHERE s.thread_id = o.thread_id AND (s.reader_id IS NULL OR s.reader_id = @user_id)
    ))
ORDER BY o.thread_id
LIMIT 10;

-- name: BindCall :execrows
INSERT INTO archive_calls (user_id, call, thread_id)
SELECT t.user_id, @call, t.id FROM threads t
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id
    AND set_config('synchronous_commit', 'off', true) IS NOT NULL
ON CONFLICT (user_id, call) DO UPDATE SET thread_id = excluded.thread_id, bound_at = now();

-- name: GetBoundThread :one
SELECT c.thread_id FROM archive_calls c JOIN threads t ON t.id = c.thread_id
WHERE t.tenant_id = @tenant_id AND c.user_id = @user_id AND c.call = @call;

-- name: ClearArchive :exec
-- For a thread that the transaction has locked.
WITH units AS (
    DELETE FROM archive_units u WHERE u.thread_id = @thread_id
), branches AS (
    DELETE FROM archive_branches b WHERE b.thread_id = @thread_id
), calls AS (
    DELETE FROM archive_calls c WHERE c.thread_id = @thread_id
)
INSERT INTO tombstones (thread_id) VALUES (@thread_id) ON CONFLICT (thread_id) DO UPDATE SET erased_at = now();
