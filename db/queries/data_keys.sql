-- name: GetDataKey :one
SELECT * FROM data_keys WHERE purpose = $1;

-- name: AddDataKey :exec
INSERT INTO data_keys (purpose, salt, wrapped) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: LockDataKeys :many
SELECT * FROM data_keys ORDER BY purpose FOR UPDATE;

-- name: RewrapDataKey :exec
UPDATE data_keys SET salt = $2, wrapped = $3 WHERE purpose = $1;
