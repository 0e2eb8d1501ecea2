-- name: GetReranker :one
SELECT * FROM rerankers WHERE tenant_id = $1;

-- name: LockReranker :one
SELECT * FROM rerankers WHERE tenant_id = $1 FOR UPDATE;

-- name: SetReranker :one
INSERT INTO rerankers (tenant_id, config, sealed_key, updated_by) VALUES ($1, $2, $3, $4)
ON CONFLICT (tenant_id) DO UPDATE
SET config = excluded.config, sealed_key = excluded.sealed_key, updated_by = excluded.updated_by, updated_at = excluded.updated_at
RETURNING *;

-- name: DeleteReranker :exec
DELETE FROM rerankers WHERE tenant_id = $1;
