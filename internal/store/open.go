// Package store is Pleat's access to Postgres: the connection pool, the
// migrations, and the queries that sqlc generates from db/queries.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Defaults for what the URL leaves unsaid.
const (
	connectTimeout = 10 * time.Second
	maxConns       = 16
)

var errBadURL = errors.New("the database URL is not valid: write it as " +
	"postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require, check its options, " +
	"and percent-encode characters such as @ / # ? % in the password")

// Open connects to the database at url, a Postgres URL or keyword/value string,
// and checks that it answers. Its errors never contain the password.
//
// The pool prepares no named statements, so it works behind any PgBouncer in
// transaction mode. With a direct connection, default_query_exec_mode=cache_statement
// in the URL saves planning each query anew.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("reach the database: %w", err)
	}
	return pool, nil
}

func parseURL(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(strings.TrimPrefix(url, "\ufeff"))
	if scheme, rest, ok := strings.Cut(url, "://"); ok && !strings.Contains(scheme, "=") {
		scheme = strings.ToLower(scheme)
		if (scheme != "postgres" && scheme != "postgresql") || splitsPassword(rest) {
			return nil, errBadURL
		}
		url = scheme + "://" + rest
	}
	if url == "" {
		return nil, errBadURL
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		if fileErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("read a file that the database URL names: %w", fileErr)
		}
		// pgx quotes the URL, and can only guess where the password is in a broken one.
		return nil, errBadURL
	}
	if !strings.Contains(url, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = maxConns
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.ShouldPing = shouldPing
	return config, nil
}

// splitsPassword reports whether a URL, given without its scheme, has a bare @
// or / in its password. Part of such a password would be taken for the host or
// the database, which connection errors print.
func splitsPassword(url string) bool {
	url, _, _ = strings.Cut(url, "?")
	authority, path, _ := strings.Cut(url, "/")
	return strings.Count(authority, "@") > 1 || strings.Contains(path, "@")
}
