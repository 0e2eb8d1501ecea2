package threads

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/storecheck"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// database is a fresh database with one user, on which replicas can be started.
type database struct {
	tb      testing.TB
	pool    *pgxpool.Pool
	keyring *secrets.Keyring
	owner   engine.Owner
	tenant  uuid.UUID
	threads int
}

func newDatabase(tb testing.TB) *database {
	tb.Helper()
	db := &database{tb: tb, pool: storetest.New(tb), keyring: secrets.Random()}
	db.tenant = db.addTenant()
	db.owner = db.addUser(db.tenant, "member-a")
	return db
}

func (db *database) exec(sql string, args ...any) {
	db.tb.Helper()
	_, err := db.pool.Exec(db.tb.Context(), sql, args...)
	require.NoError(db.tb, err)
}

func queryValue[T any](db *database, sql string, args ...any) (value T) {
	db.tb.Helper()
	require.NoError(db.tb, db.pool.QueryRow(db.tb.Context(), sql, args...).Scan(&value))
	return value
}

func (db *database) addTenant() uuid.UUID {
	return queryValue[uuid.UUID](db, "INSERT INTO tenants (name) VALUES ($1) RETURNING id", uuid.NewString())
}

func (db *database) addUser(tenant uuid.UUID, name string) engine.Owner {
	id := queryValue[string](db, "INSERT INTO users (tenant_id, name, role) VALUES ($1, $2, 'member') RETURNING id::text", tenant, name)
	return engine.Owner{Tenant: tenant.String(), User: id}
}

// withPool returns the same database behind another pool.
func (db *database) withPool(change func(*pgxpool.Config)) *database {
	config := db.pool.Config()
	change(config)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(db.tb, err)
	db.tb.Cleanup(pool.Close)
	other := *db
	other.pool = pool
	return &other
}

func (db *database) withMode(mode pgx.QueryExecMode) *database {
	return db.withPool(func(c *pgxpool.Config) { c.ConnConfig.DefaultQueryExecMode = mode })
}

// replica returns a store as the gateway runs it.
func (db *database) replica() *Store {
	s := New(db.pool, db.keyring, slog.New(slog.DiscardHandler))
	db.tb.Cleanup(func() { assert.NoError(db.tb, s.Close(context.Background())) })
	return s
}

// idleReplica returns a store without a background writer, so that outlines stay pending.
func (db *database) idleReplica() *Store {
	return newStore(db.pool, db.keyring, slog.New(slog.DiscardHandler))
}

func (db *database) newRef(owner engine.Owner) engine.Ref {
	db.threads++
	return engine.Ref{Owner: owner, Thread: fmt.Sprintf("abc%017x", db.threads)}
}

func (db *database) create(s *Store, log ...engine.Entry) engine.Ref {
	db.tb.Helper()
	ref := db.newRef(db.owner)
	require.NoError(db.tb, s.Create(db.tb.Context(), ref, engine.Seed{Source: "session", Entries: log}))
	return ref
}

// turns returns an outline with one turn for each anchor, numbered from first.
func turns(first int, anchors ...uint64) engine.Outline {
	outline := engine.Outline{Summary: engine.Summary{Model: "model", Turns: first + len(anchors)}}
	for i, anchor := range anchors {
		outline.Turns = append(outline.Turns, engine.Turn{Number: first + i, Anchor: anchor, At: time.Unix(1_800_000_000, 0).UTC()})
	}
	return outline
}

// request does to the store what a main request does.
func request(tb testing.TB, s *Store, ref engine.Ref, outline engine.Outline) engine.Head {
	tb.Helper()
	head, err := s.Touch(tb.Context(), ref, time.Time{})
	require.NoError(tb, err)
	s.SaveOutline(ref, outline)
	return head
}

func outlineIn(tb testing.TB, s *Store, ref engine.Ref) engine.Outline {
	tb.Helper()
	outline, err := s.Outline(tb.Context(), ref)
	require.NoError(tb, err)
	return outline
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe} {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			shared := newDatabase(t).withMode(mode)
			storecheck.Run(t, func(t *testing.T) (engine.Store, engine.Owner, engine.Owner) {
				db := *shared
				db.tb = t
				return db.replica(), db.addUser(db.addTenant(), "member-a"), db.addUser(db.addTenant(), "member-b")
			})
			for _, written := range []bool{false, true} {
				t.Run(fmt.Sprint("archive written ", written), func(t *testing.T) {
					t.Parallel()
					storecheck.RunArchive(t, func(t *testing.T) (engine.Store, engine.Archive, engine.Owner, engine.Owner) {
						db := *shared
						db.tb = t
						s, tenant := db.idleReplica(), db.addTenant()
						var archive engine.Archive = s.Archive()
						if written {
							archive = writeThrough{s.Archive(), t}
						}
						return s, archive, db.addUser(tenant, "member-a"), db.addUser(tenant, "member-b")
					})
				})
			}
		})
	}
}
