// Package embedded runs a private Postgres server inside a data folder.
//
// The server listens on a Unix socket in a folder that only its account can
// enter, and on no port. It stops when the process that started it ends,
// however that happens. Nothing here ever deletes or reinitialises a database.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

var (
	// ErrInUse reports that another gateway runs on the data folder.
	ErrInUse = errors.New("another gateway is using the data folder")
	// ErrNotRunning reports that no gateway runs a server on the data folder.
	ErrNotRunning = errors.New("no gateway is running on the data folder")
)

// Server is a running Postgres, which is restarted if it dies. It is safe for
// concurrent use.
type Server struct {
	url  string
	stop func() error
}

// Start runs Postgres on dataDir, creating the folder and the database if they
// are missing, and returns once it accepts connections. It uses an installed
// Postgres if one fits, and otherwise downloads one into a cache.
//
// ctx bounds the start only: the server runs until Close. Start fails with
// ErrInUse if another Server holds dataDir.
func Start(ctx context.Context, dataDir string, logger *slog.Logger) (*Server, error) {
	return named(start(ctx, dataDir, logger, false))
}

// StartDisposable is Start for tests. The server is quicker because it never
// syncs to disk, so a power cut can corrupt its data.
func StartDisposable(ctx context.Context, dataDir string, logger *slog.Logger) (*Server, error) {
	return named(start(ctx, dataDir, logger, true))
}

func named(server *Server, err error) (*Server, error) {
	if err != nil {
		return nil, fmt.Errorf("embedded Postgres: %w", err)
	}
	return server, nil
}

// FindURL returns the URL of the server that some process runs on dataDir, or
// ErrNotRunning.
func FindURL(dataDir string) (string, error) { return findURL(dataDir) }

// URL returns the connection URL, for pgx. It holds no secret: access depends
// on file permissions.
func (s *Server) URL() string { return s.url }

// Close ends all sessions, shuts the server down cleanly and frees the data
// folder. Later calls return the same result.
func (s *Server) Close() error { return s.stop() }
