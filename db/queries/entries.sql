-- name: AppendEntries :one
WITH thread AS (
    UPDATE threads t SET version = @version
    WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id AND t.version = @expect
    RETURNING t.tenant_id, t.user_id, t.id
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
SELECT EXISTS (SELECT FROM thread) AS appended
FROM threads known WHERE known.tenant_id = @tenant_id AND known.user_id = @user_id AND known.id = @thread_id;

-- name: ListEntries :many
-- A thread with nothing to list gives one row of nulls, and a missing thread no row.
SELECT (start.id IS NULL)::boolean AS whole, e.version, e.data
FROM threads t
LEFT JOIN entries start ON start.thread_id = t.id AND start.version = @after
LEFT JOIN entries e ON e.thread_id = t.id AND e.id > coalesce(start.id, 0)
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.id = @thread_id
ORDER BY e.id;

-- name: ListRelatives :many
SELECT thread_id, version, anchor FROM entries
WHERE tenant_id = @tenant_id AND user_id = @user_id AND root = @root::bigint AND thread_id <> @thread_id
ORDER BY id DESC
LIMIT 4096;
