-- name: SaveOutlines :exec
-- Writes the outlines of many threads, skipping those that an erasure or another replica has overtaken.
-- Threads are locked in order, so that replicas cannot deadlock. A turn that inherits
-- keeps the time of a stored turn that has its number and anchor.
WITH draft AS (
    SELECT unnest(@tenant_ids::text[])::uuid AS tenant_id, unnest(@user_ids::text[])::uuid AS user_id,
        unnest(@thread_ids::text[]) AS thread_id, unnest(@ticks::bigint[]) AS tick,
        unnest(@updated_ats::timestamptz[]) AS updated_at, unnest(@summaries::text[]) AS summary,
        unnest(@has_turns::boolean[]) AS has_turns, unnest(@first_turns::bigint[]) AS first_turn,
        unnest(@last_turns::bigint[]) AS last_turn, unnest(@last_anchors::bigint[]) AS last_anchor,
        generate_subscripts(@thread_ids::text[], 1) AS place
), turn AS (
    SELECT unnest(@places::bigint[]) AS place, unnest(@numbers::bigint[]) AS number,
        unnest(@anchors::bigint[]) AS anchor, unnest(@first_seen_ats::timestamptz[]) AS first_seen_at,
        unnest(@inherits::boolean[]) AS inherits, unnest(@steps::bigint[]) AS steps,
        unnest(@tokens::bigint[]) AS tokens, unnest(@tools::text[]) AS tools
), live AS (
    SELECT d.* FROM draft d
    JOIN threads t ON t.tenant_id = d.tenant_id AND t.user_id = d.user_id AND t.id = d.thread_id
    WHERE t.outline_tick <= d.tick
    ORDER BY t.id
    FOR NO KEY UPDATE OF t
), head AS (
    UPDATE threads t
    SET outline_tick = l.tick, tick = greatest(t.tick, l.tick),
        last_turn = CASE WHEN l.has_turns THEN l.last_turn ELSE t.last_turn END,
        last_anchor = CASE WHEN l.has_turns THEN l.last_anchor ELSE t.last_anchor END
    FROM live l
    WHERE t.id = l.thread_id AND set_config('synchronous_commit', 'off', true) IS NOT NULL
), dropped AS (
    DELETE FROM turns n USING live l
    WHERE n.thread_id = l.thread_id AND l.has_turns AND n.number >= l.first_turn
        AND (l.place::bigint, n.number) NOT IN (SELECT place, number FROM turn)
), written AS (
    INSERT INTO turns (tenant_id, user_id, thread_id, number, anchor, first_seen_at, steps, tokens, tools)
    SELECT l.tenant_id, l.user_id, l.thread_id, n.number, n.anchor,
        coalesce((
            SELECT s.first_seen_at FROM turns s
            WHERE n.inherits AND s.thread_id = l.thread_id AND s.number = n.number AND s.anchor = n.anchor
        ), n.first_seen_at),
        n.steps, n.tokens, n.tools::jsonb
    FROM live l JOIN turn n ON n.place = l.place
    ON CONFLICT (thread_id, number) DO UPDATE
    SET anchor = excluded.anchor, first_seen_at = excluded.first_seen_at,
        steps = excluded.steps, tokens = excluded.tokens, tools = excluded.tools
)
INSERT INTO outlines (tenant_id, user_id, thread_id, updated_at, summary)
SELECT l.tenant_id, l.user_id, l.thread_id, l.updated_at, l.summary::jsonb FROM live l
ON CONFLICT (thread_id) DO UPDATE SET updated_at = excluded.updated_at, summary = excluded.summary;

-- name: GetOutline :many
-- A thread without turns gives one row. The bound on number hides turns that one replica
-- added while another, unable to see them yet, was shortening the outline.
SELECT o.summary, n.number, n.anchor, n.first_seen_at, n.steps, n.tokens, n.tools
FROM outlines o
JOIN threads t ON t.id = o.thread_id
LEFT JOIN turns n ON n.thread_id = o.thread_id AND n.number <= t.last_turn
WHERE o.tenant_id = @tenant_id AND o.user_id = @user_id AND o.thread_id = @thread_id
ORDER BY n.number;
