package memstore_test

import (
	"testing"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/engine/storecheck"
)

func TestContract(t *testing.T) {
	t.Parallel()
	storecheck.Run(t, func(*testing.T) (engine.Store, engine.Owner, engine.Owner) {
		return memstore.New(), engine.Owner{Tenant: "team-a", User: "member-a"}, engine.Owner{Tenant: "team-b", User: "member-b"}
	})
}

func TestArchiveContract(t *testing.T) {
	t.Parallel()
	storecheck.RunArchive(t, func(*testing.T) (engine.Store, engine.Archive, engine.Owner, engine.Owner) {
		s := memstore.New()
		return s, s, engine.Owner{Tenant: "team", User: "member-a"}, engine.Owner{Tenant: "team", User: "member-b"}
	})
}
