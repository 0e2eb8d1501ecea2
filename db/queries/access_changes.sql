-- name: GetAccessMarker :one
-- A restore can bring back the same marker with fewer tokens, but it makes a new table, a new database or a new server.
SELECT md5(concat_ws(' ', marker, access_changes.tableoid, pg_postmaster_start_time(),
    (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())))::uuid AS marker
FROM access_changes;
