-- The layers of a user or thread that is not given are null.
-- name: GetSettingLayers :one
SELECT n.paused, n.settings AS tenant_settings, u.settings AS user_settings, t.settings AS thread_settings
FROM tenants n
LEFT JOIN users u ON u.tenant_id = n.id AND u.id = @user_id
LEFT JOIN thread_settings t ON t.tenant_id = n.id AND t.user_id = u.id AND t.thread_id = @thread_id
WHERE n.id = @tenant_id;

-- name: ChangeTenantSettings :exec
UPDATE tenants SET settings = jsonb_strip_nulls(settings || @change::jsonb), paused = coalesce(sqlc.narg(paused), paused)
WHERE id = @tenant_id;

-- name: ChangeUserSettings :exec
UPDATE users SET settings = jsonb_strip_nulls(settings || @change::jsonb) WHERE tenant_id = @tenant_id AND id = @user_id;

-- Changes nothing if that would give the user one thread with settings too many.
-- name: ChangeThreadSettings :execrows
INSERT INTO thread_settings (tenant_id, user_id, thread_id, settings)
SELECT o.tenant_id, o.user_id, o.thread_id, jsonb_strip_nulls(@change::jsonb)
FROM outlines o
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
    AND (jsonb_strip_nulls(@change::jsonb) = '{}' OR @max_threads::bigint > (
        SELECT count(*) FROM thread_settings t WHERE t.user_id = o.user_id AND t.thread_id <> o.thread_id AND t.settings <> '{}'
    ))
ON CONFLICT (thread_id) DO UPDATE SET settings = jsonb_strip_nulls(thread_settings.settings || @change::jsonb);

-- name: ListThreadsWithSettings :many
SELECT t.thread_id FROM thread_settings t JOIN outlines o USING (thread_id)
WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id AND t.settings <> '{}'
ORDER BY o.updated_at
LIMIT @max_rows::bigint;
