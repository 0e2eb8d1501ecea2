// Package gateway wires the parts of a running gateway together, for the command and for tests.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/recall/rerank"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/server"
	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/embedded"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/threads"
	"github.com/pleat-gateway/pleat/internal/upstream"
	"github.com/pleat-gateway/pleat/internal/usage"
)

// Config describes a gateway.
type Config struct {
	// DataDir holds admin.token, and the embedded database with its secret. It is required, and
	// is created if it is missing.
	DataDir string
	// DatabaseURL names an external Postgres. Empty runs an embedded one.
	DatabaseURL string
	// Secret protects the keys in the database. It may be empty only with the embedded database,
	// which then keeps a generated one in DataDir.
	Secret string
	// UpstreamKey, unless empty, is the team key of the first tenant; see tenants.Service.Install.
	UpstreamKey string
	// Engine configures folding and the upstream. Open sets its Store, Archive and Logger.
	Engine pleat.Config
	// Egress says where the URLs that tenants supply may lead. Open sets its Providers.
	Egress egress.Config
	// SignIn tunes single sign-on and invites.
	SignIn signin.Config
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Gateway is a gateway that is ready to serve. Get one from Open.
type Gateway struct {
	// AdminToken is the first admin's start-up token and AdminTokenFile the file that holds it.
	// Both are empty once that token has been revoked in favour of others.
	AdminToken, AdminTokenFile string
	// AdminHasKey says whether that admin's requests had an upstream key at start-up.
	AdminHasKey bool

	handler http.Handler
	logger  *slog.Logger

	draining atomic.Bool

	mu sync.Mutex
	// closers run last to first.
	closers []func(context.Context) error
}

// Open starts or reaches the database, migrates it, and sets up the first tenant if there is none.
// ctx bounds the opening only. The caller must Close the gateway.
func Open(ctx context.Context, config Config) (*Gateway, error) {
	g := &Gateway{logger: config.Logger}
	if g.logger == nil {
		g.logger = slog.Default()
	}
	if err := g.open(ctx, config); err != nil {
		return nil, errors.Join(err, g.Close(context.WithoutCancel(ctx)))
	}
	return g, nil
}

func (c Config) check() error {
	switch {
	case c.DataDir == "":
		return errors.New("there is no data folder: set --data-dir or GATEWAY_DATA_DIR")
	case c.Secret != "":
		return secrets.CheckSecret(c.Secret)
	case c.DatabaseURL != "":
		return errors.New("an external database needs GATEWAY_SECRET, the same on every replica; " +
			"make one with `openssl rand -hex 32` and keep it with your backups")
	}
	return nil
}

func (g *Gateway) open(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	folder := dataFolder(config.DataDir)
	pool, err := g.openDatabase(ctx, config)
	if err != nil {
		return err
	}
	keyring, err := folder.unlock(ctx, pool, config.Secret)
	if err != nil {
		return err
	}

	threadStore := threads.New(pool, keyring, g.logger)
	g.closers = append(g.closers, threadStore.Close)
	config.Engine.Store, config.Engine.Archive, config.Engine.Logger = threadStore, threadStore.Archive(), g.logger
	if config.Engine.Transport == nil {
		transport := upstream.NewTransport()
		transport.Proxy = http.ProxyFromEnvironment
		config.Engine.Transport = transport
	}
	measured := measure(&config.Engine, pool)
	limiter := g.account(&config.Engine, pool, measured.Registry())
	engine, err := pleat.New(config.Engine)
	if err != nil {
		return err
	}
	g.closers = append(g.closers, func(context.Context) error { engine.Wait(); return nil }, threadStore.StartSweeping(engine.Delete))

	config.Egress.Providers = rerank.Hosts()
	guard := egress.New(config.Egress)
	people, err := tenants.Open(ctx, pool, keyring, guard, g.logger)
	if err != nil {
		return err
	}
	g.closers = append(g.closers, func(context.Context) error { people.Close(); guard.Close(); return nil })
	signIn, err := signin.Open(config.SignIn, pool, keyring, guard, people, g.logger)
	if err != nil {
		return err
	}
	g.closers = append(g.closers, func(context.Context) error { signIn.Close(); return nil })
	measured.Registry().MustRegister(expiringTokens(people))
	if err := g.install(ctx, people, folder, config.UpstreamKey); err != nil {
		return err
	}
	g.handler, err = server.New(server.Config{Engine: engine, Tenants: people, SignIn: signIn, Threads: threadStore, Metrics: measured, Usage: usage.NewReader(pool), Limits: limiter, Logger: g.logger})
	return err
}

func (g *Gateway) openDatabase(ctx context.Context, config Config) (*pgxpool.Pool, error) {
	url := config.DatabaseURL
	if url == "" {
		postgres, err := embedded.Start(ctx, config.DataDir, g.logger)
		if err != nil {
			return nil, err
		}
		g.closers = append(g.closers, func(context.Context) error { return postgres.Close() })
		url = postgres.URL()
	}
	pool, err := store.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	g.closers = append(g.closers, func(context.Context) error { pool.Close(); return nil })
	return pool, store.Migrate(ctx, pool)
}

func (g *Gateway) install(ctx context.Context, people *tenants.Service, folder dataFolder, teamKey string) error {
	token, err := people.Install(ctx, teamKey)
	if err != nil || token == "" {
		return err
	}
	if err := folder.write(adminTokenFile, token); err != nil {
		return err
	}
	admin, err := people.Authenticate(ctx, token)
	if err != nil {
		return fmt.Errorf("check %s: %w", adminTokenFile, err)
	}
	g.AdminToken, g.AdminTokenFile, g.AdminHasKey = token, folder.path(adminTokenFile), admin.Key != tenants.KeyNone
	return nil
}

// Handler returns all of the gateway's routes.
func (g *Gateway) Handler() http.Handler { return g.handler }

// Close writes what is still in memory, within ctx, and lets go of the database. Call it when no
// request is running. Later calls do nothing.
func (g *Gateway) Close(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	var errs []error
	for _, closer := range slices.Backward(g.closers) {
		errs = append(errs, closer(ctx))
	}
	g.closers = nil
	return errors.Join(errs...)
}
