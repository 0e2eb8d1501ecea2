// Package faults holds tests and no code of its own. They run real gateway processes on one Postgres,
// in front of the strict simulator, and stop, kill or stall each part in turn.
package faults
