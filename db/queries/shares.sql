-- name: AddShare :exec
INSERT INTO shares (tenant_id, thread_id, reader_id)
SELECT o.tenant_id, o.thread_id, sqlc.narg(reader_id)::uuid FROM outlines o
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
ON CONFLICT DO NOTHING;

-- name: RemoveShare :exec
DELETE FROM shares s USING outlines o
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
    AND s.thread_id = o.thread_id AND s.reader_id IS NOT DISTINCT FROM sqlc.narg(reader_id)::uuid;

-- name: ListShares :many
SELECT u.name FROM outlines o
JOIN shares s ON s.thread_id = o.thread_id
LEFT JOIN users u ON u.id = s.reader_id
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
ORDER BY u.name;

-- name: ListSharedThreads :many
SELECT sqlc.embed(o), t.created_at, u.name AS user_name
FROM outlines o
JOIN threads t ON t.id = o.thread_id
JOIN users u ON u.id = o.user_id
WHERE o.tenant_id = @tenant_id AND o.user_id <> @user_id
    AND o.thread_id IN (SELECT s.thread_id FROM shares s WHERE s.tenant_id = @tenant_id AND (s.reader_id IS NULL OR s.reader_id = @user_id))
    AND (o.updated_at, o.thread_id) < (@before_time::timestamptz, @before_id::text)
ORDER BY o.updated_at DESC, o.thread_id DESC
LIMIT @max_rows::bigint;
