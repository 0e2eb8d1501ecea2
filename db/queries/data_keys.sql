-- name: GetDataKey :one
SELECT * FROM data_keys WHERE purpose = $1;

-- name: AddDataKey :exec
INSERT INTO data_keys (purpose, salt, wrapped) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;
