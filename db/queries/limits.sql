-- name: GetLimits :one
SELECT * FROM limits WHERE tenant_id = $1 AND subject = $2 AND scope = $3;

-- Changes only the limits whose flag is set.
-- name: ChangeLimits :exec
INSERT INTO limits AS l (subject, scope, tenant_id, user_id, daily_dollars, monthly_dollars, requests_per_minute, models)
VALUES (@subject, @scope, @tenant_id, @user_id, @daily_dollars, @monthly_dollars, @requests_per_minute, @models)
ON CONFLICT (subject, scope) DO UPDATE SET
    daily_dollars = CASE WHEN @set_daily::boolean THEN excluded.daily_dollars ELSE l.daily_dollars END,
    monthly_dollars = CASE WHEN @set_monthly::boolean THEN excluded.monthly_dollars ELSE l.monthly_dollars END,
    requests_per_minute = CASE WHEN @set_rate::boolean THEN excluded.requests_per_minute ELSE l.requests_per_minute END,
    models = CASE WHEN @set_models::boolean THEN excluded.models ELSE l.models END;

-- name: DeleteLimits :exec
DELETE FROM limits WHERE tenant_id = $1 AND subject = $2 AND scope = $3;

-- One row for each subject, whether it has limits or not.
-- name: ReadAllowances :many
SELECT s.subject::uuid AS subject, (SELECT marker FROM access_changes)::uuid AS marker,
    l.daily_dollars, l.monthly_dollars, l.requests_per_minute, l.models,
    coalesce((SELECT d.dollars FROM spend d WHERE d.subject = s.subject AND d.period = @day::text), 0)::float8 AS today,
    coalesce((SELECT m.dollars FROM spend m WHERE m.subject = s.subject AND m.period = @month::text), 0)::float8 AS this_month,
    coalesce((SELECT r.leased FROM rate_leases r
        WHERE r.subject = s.subject AND r.minute = @minute::bigint AND r.cap = l.requests_per_minute), 0)::bigint AS leased
FROM unnest(@subjects::uuid[]) s (subject)
LEFT JOIN limits l ON l.subject = s.subject AND l.scope <> 'default';

-- Takes up to the wanted number of requests for each subject; a negative number gives some back.
-- The order keeps replicas from deadlocking.
-- name: LeaseRequests :many
INSERT INTO rate_leases AS r (subject, minute, cap, leased, granted)
SELECT w.subject, w.minute, w.cap, greatest(w.want, 0), w.want
FROM (SELECT unnest(@subjects::uuid[]) AS subject, unnest(@minutes::bigint[]) AS minute,
    unnest(@caps::bigint[]) AS cap, unnest(@wants::bigint[]) AS want) w
ORDER BY 1, 2, 3
ON CONFLICT (subject, minute, cap) DO UPDATE SET
    leased = greatest(0, least(r.cap, r.leased + excluded.granted)), granted = least(excluded.granted, r.cap - r.leased)
RETURNING *;

-- name: DeleteOldLeases :exec
DELETE FROM rate_leases WHERE minute < $1;

-- name: ListLimitedUsers :many
SELECT u.id, u.name
FROM limits l JOIN users u ON u.id = l.user_id
WHERE l.tenant_id = @tenant_id AND u.name >= @from_name
    AND num_nonnulls(l.daily_dollars, l.monthly_dollars, l.requests_per_minute, l.models) > 0
ORDER BY u.name
LIMIT @max_rows::bigint;

-- name: ListLimitedSubjects :many
SELECT subject, scope FROM limits
WHERE scope <> 'default' AND num_nonnulls(daily_dollars, monthly_dollars, requests_per_minute, models) > 0;
