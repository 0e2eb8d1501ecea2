//go:build unix

package faults

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

func configOf(t *testing.T, database string) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(database)
	require.NoError(t, err)
	return config
}

// execute runs scripts on a connection of their own.
func execute(t *testing.T, config *pgx.ConnConfig, scripts ...string) {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	for _, script := range scripts {
		_, err := conn.Exec(t.Context(), script)
		require.NoError(t, err)
	}
}

// overwrite makes one database a copy of another, and ends the sessions of both.
func overwrite(t *testing.T, target, source string) {
	t.Helper()
	config, to := configOf(t, source), configOf(t, target).Database
	from := config.Database
	config.Database = "postgres"
	execute(t, config, "ALTER DATABASE "+from+" ALLOW_CONNECTIONS false", "ALTER DATABASE "+to+" ALLOW_CONNECTIONS false",
		"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname IN ('"+from+"', '"+to+"')",
		"DROP DATABASE "+to+" WITH (FORCE)", "CREATE DATABASE "+to+" TEMPLATE "+from, "ALTER DATABASE "+from+" ALLOW_CONNECTIONS true")
}

// column returns the one text column of a query.
func column(database, query string) ([]string, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, query, pgx.QueryExecModeSimpleProtocol) // CollectRows returns the error.
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

const usageQuery = "SELECT request_id FROM usage_calls WHERE output > 0"

// checkUsage checks that each message that the upstream answered has one usage row.
func (s *site) checkUsage(t require.TestingT) {
	var billed []string
	for _, call := range s.sim.Calls(simulator.Messages) {
		billed = append(billed, requestID(call))
	}
	written, err := column(s.database, usageQuery)
	require.NoError(t, err)
	assert.ElementsMatch(t, billed, written)
}

func (s *site) awaitUsage() {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) { s.checkUsage(t) }, patience, 4*tick)
}

// stallingProxy leads to a database from a loopback port. While hung is locked, it accepts
// connections and holds every byte.
type stallingProxy struct {
	url  string
	hung sync.RWMutex
}

func newStallingProxy(t *testing.T, database string) *stallingProxy {
	t.Helper()
	config := configOf(t, database)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &stallingProxy{url: loopbackURL(config, listener.Addr().String())}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			network, address := pgconn.NetworkAddress(config.Host, config.Port)
			server, err := net.Dial(network, address)
			if err != nil {
				client.Close()
				continue
			}
			go p.relay(server, client)
			go p.relay(client, server)
		}
	}()
	return p
}

func (p *stallingProxy) relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		p.hung.RLock()
		_, writeErr := to.Write(buffer[:n])
		p.hung.RUnlock()
		if err != nil || writeErr != nil {
			return
		}
	}
}

func loopbackURL(config *pgx.ConnConfig, address string) string {
	return (&url.URL{Scheme: "postgres", User: url.User(config.User), Host: address, Path: config.Database, RawQuery: "sslmode=disable"}).String()
}
