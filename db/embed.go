// Package db holds the SQL that defines Pleat's database: goose migrations in
// schema, and the queries that sqlc compiles into internal/store.
package db

import "embed"

// Schema holds the migrations as schema/NNNNN_name.sql. A released migration
// never changes. Each runs in a transaction, so none may need to run outside one.
//
//go:embed schema/*.sql
var Schema embed.FS
