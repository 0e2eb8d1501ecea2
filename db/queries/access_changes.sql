-- name: GetAccessMarker :one
SELECT marker FROM access_changes;
