// Package scenario holds end-to-end tests and no code of its own. Each test plays a conversation
// through pleat.Engine.Forward, with its state in Postgres, against the strict simulator. It
// checks that no request is rejected, and what the model gets to see.
package scenario
