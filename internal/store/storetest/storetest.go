// Package storetest gives each test a database of its own on a real Postgres.
//
// One embedded server serves a whole test binary. It starts on first use, and
// the package under test removes it with:
//
//	func TestMain(m *testing.M) { storetest.Main(m) }
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/embedded"
)

// shared is set by Main before any test runs. The testing package offers no
// other way to get a value from TestMain to a test.
var shared *server //nolint:gochecknoglobals // See above.

// Main runs the tests, then stops the server and removes its files. TestMain
// may simply return afterwards: the binary exits with the tests' result.
func Main(m *testing.M) {
	shared = &server{}
	shared.started = sync.OnceValue(shared.start)
	shared.migrated = sync.OnceValue(shared.migrate)
	m.Run()
	if err := shared.close(); err != nil {
		fmt.Fprintln(os.Stderr, "storetest:", err)
		os.Exit(1)
	}
}

// New returns a pool on a fresh, migrated database. Both go when the test ends.
// The database's URL is pool.Config().ConnString().
func New(tb testing.TB) *pgxpool.Pool {
	tb.Helper()
	s := running(tb)
	require.NoError(tb, s.migrated())
	pool, err := store.Open(context.Background(), s.create(tb, migratedTemplate))
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	return pool
}

// URL returns the URL of a fresh, empty database, which is dropped when the
// test ends. Child processes can use it too.
func URL(tb testing.TB) string {
	tb.Helper()
	return running(tb).create(tb, "template0")
}

const migratedTemplate = "migrated"

type server struct {
	started, migrated func() error

	// Each is set once start has got that far.
	dir      string
	postgres *embedded.Server
	base     *url.URL
	admin    *pgxpool.Pool
}

func running(tb testing.TB) *server {
	tb.Helper()
	require.NotNil(tb, shared, "this package needs: func TestMain(m *testing.M) { storetest.Main(m) }")
	require.NoError(tb, shared.started())
	return shared
}

func (s *server) start() (err error) {
	ctx := context.Background()
	if s.dir, err = os.MkdirTemp("", "pleat-test-"); err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if s.postgres, err = embedded.StartDisposable(ctx, s.dir, logger); err != nil {
		return err
	}
	if s.base, err = url.Parse(s.postgres.URL()); err != nil {
		return err
	}
	s.admin, err = store.Open(ctx, s.postgres.URL())
	return err
}

func (s *server) migrate() error {
	ctx := context.Background()
	if _, err := s.admin.Exec(ctx, "CREATE DATABASE "+migratedTemplate); err != nil {
		return err
	}
	pool, err := store.Open(ctx, s.url(migratedTemplate))
	if err != nil {
		return err
	}
	defer pool.Close()
	return store.Migrate(ctx, pool)
}

// create copies a template for the length of a test and returns the copy's URL.
func (s *server) create(tb testing.TB, template string) string {
	tb.Helper()
	ctx := context.Background() // the test's own ends before its cleanups run
	name := "test_" + strings.ToLower(rand.Text())
	_, err := s.admin.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		_, err := s.admin.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
		require.NoError(tb, err)
	})
	return s.url(name)
}

func (s *server) url(database string) string {
	u := *s.base
	u.Path = "/" + database
	return u.String()
}

func (s *server) close() error {
	var err error
	if s.admin != nil {
		s.admin.Close()
	}
	if s.postgres != nil {
		err = s.postgres.Close()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
