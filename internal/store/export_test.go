package store

// MigrateFrom is Migrate with migrations of the test's own.
var MigrateFrom = migrate
