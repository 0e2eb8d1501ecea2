// Package pleattest tests a host's own implementation of pleat.Store.
package pleattest

import (
	"testing"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/engine/storecheck"
)

// TestStore checks a store against every sentence of the interface's contract, concurrency included.
// open is called for each check, and returns an empty store with two owners that it accepts. The test
// cannot see durability or encryption at rest.
func TestStore(t *testing.T, open func(t *testing.T) (store pleat.Store, a, b pleat.Owner)) {
	t.Helper()
	storecheck.Run(t, open)
}
