// Package clients holds tests only: real clients talk through a whole gateway to the simulator.
// Those of Claude Code have the build tag claudecode, and scripts/test-claude-code runs them.
package clients
