//go:build unix

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// ownerPatience lets a gateway that was just killed finish dying.
	ownerPatience = 2 * time.Second
	// startPatience leaves room for recovery after a power cut.
	startPatience = 10 * time.Minute
	restartDelay  = time.Second
)

// cluster is a data folder with all that it takes to run Postgres on it.
type cluster struct {
	folder     folder
	logger     *slog.Logger
	disposable bool

	// Set by open.
	account account
	bin     string
	url     string
}

func start(ctx context.Context, dataDir string, logger *slog.Logger, disposable bool) (*Server, error) {
	if dataDir == "" {
		return nil, errors.New("no data folder was given")
	}
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, err
	}
	c := &cluster{folder: folder(dataDir), logger: logger, disposable: disposable}
	return c.start(ctx, usualBinaries())
}

func (c *cluster) start(ctx context.Context, programs binaries) (*Server, error) {
	if err := os.MkdirAll(string(c.folder), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	owner, err := lock(ctx, c.folder.ownerLock(), ownerPatience)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("%w %s: stop it, or choose another --data-dir", ErrInUse, c.folder)
	}
	if err != nil {
		return nil, err
	}
	release := func() error {
		c.folder.withdraw()
		return owner.Close()
	}
	c.folder.withdraw()
	postgres, err := c.open(ctx, programs)
	if err != nil {
		return nil, errors.Join(err, release())
	}

	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- c.supervise(life, postgres) }()
	return &Server{url: c.url, stop: sync.OnceValue(func() error {
		end()
		return errors.Join(<-stopped, release())
	})}, nil
}

// open takes a data folder in any state to a running, published server.
func (c *cluster) open(ctx context.Context, programs binaries) (*process, error) {
	major, err := c.folder.major()
	if err != nil {
		return nil, err
	}
	if c.account, err = chooseAccount(c.folder.cluster()); err != nil {
		return nil, err
	}
	if c.bin, err = programs.find(ctx, c.account, major, c.logger); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := c.create(ctx); err != nil {
			return nil, err
		}
	}
	socketDir, err := c.folder.socketDir()
	if err != nil {
		return nil, err
	}
	c.url = connectionURL(socketDir)
	postgres, err := c.run(ctx)
	if err == nil {
		if err = c.folder.publish(socketDir); err == nil {
			return postgres, nil
		}
		err = errors.Join(err, postgres.stop())
	}
	if socketDir != c.folder.cluster() {
		err = errors.Join(err, os.Remove(socketDir))
	}
	return nil, err
}

// create builds the cluster aside and renames it into place, so that it exists
// whole or not at all.
func (c *cluster) create(ctx context.Context) error {
	held, err := c.lockServer(ctx)
	if err != nil {
		return err
	}
	defer held.Close()
	c.logger.InfoContext(ctx, "creating the embedded database", "folder", c.folder.cluster(), "programs", c.bin)
	staging := c.folder.staging()
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	// The C locale keeps indexes valid when the system's collations change.
	args := []string{"--username=" + superuser, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"}
	if c.disposable {
		args = append(args, "--no-sync")
	}
	initdb, err := c.spawn(ctx, held, staging, "initdb", args...)
	if err != nil {
		return err
	}
	select {
	case <-initdb.done:
	case <-ctx.Done():
		_ = initdb.stop() // it can only report the interruption
		return ctx.Err()
	}
	if initdb.err != nil {
		return initdb.err
	}
	if err := os.Rename(staging, c.folder.cluster()); err != nil {
		return err
	}
	// If a power cut undid the rename, the next start would clear the staging folder.
	parent, err := os.Open(string(c.folder))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// run starts the server and waits until it accepts connections.
func (c *cluster) run(ctx context.Context) (*process, error) {
	held, err := c.lockServer(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	c.folder.clearStalePID()
	postgres, err := c.spawn(ctx, held, c.folder.cluster(), "postgres", c.settings()...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		conn, refused := pgx.Connect(ctx, c.url)
		if refused == nil {
			_ = conn.Close(ctx) // the answer was all that was wanted
			return postgres, nil
		}
		select {
		case <-postgres.done:
			return nil, errors.Join(errors.New("the server stopped while starting"), postgres.err)
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), refused, postgres.stop())
		case <-time.After(pollInterval):
		}
	}
}

// settings go on the command line, where postgresql.conf cannot override them.
func (c *cluster) settings() []string {
	settings := []string{
		"--listen_addresses=",
		"--port=5432",
		"--unix_socket_directories=.", // relative to the cluster, so never too long
		"--unix_socket_permissions=0700",
		// Statements and error details can quote stored values.
		"--log_min_error_statement=panic",
		"--log_error_verbosity=terse",
		"--log_checkpoints=off",
	}
	if c.disposable {
		settings = append(settings, "--fsync=off", "--full_page_writes=off", "--max_connections=400")
	}
	return settings
}

// supervise restarts the server whenever it dies, and stops it when ctx ends.
func (c *cluster) supervise(ctx context.Context, postgres *process) error {
	for {
		select {
		case <-ctx.Done():
			return postgres.stop()
		case <-postgres.done:
		}
		err := postgres.err
		for postgres = nil; postgres == nil; postgres, err = c.run(ctx) {
			if ctx.Err() == nil {
				c.logger.ErrorContext(ctx, "the embedded Postgres is down; restarting it", "error", err)
			}
			if pause(ctx, restartDelay) != nil {
				return nil //nolint:nilerr // Closed while down: there is nothing to stop.
			}
		}
	}
}
