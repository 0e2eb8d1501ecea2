//go:build unix && pgbouncer

package faults

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestReplicasBehindPgBouncer(t *testing.T) {
	t.Parallel()
	startTogether(t, bounce(t, storetest.URL(t)))
	compareWithOneReplica(t, func(database string) string { return bounce(t, database) })
}

// bounce puts a PgBouncer in transaction mode in front of a database, and returns the way to it.
func bounce(t *testing.T, database string) string {
	t.Helper()
	// The proxy lets PgBouncer, under whatever account, reach the server's private socket.
	config := configOf(t, newStallingProxy(t, database).url)
	dir, err := os.MkdirTemp("", "pleat-pgbouncer-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	// Round robin over few connections gives a client another session for nearly every transaction.
	settings := fmt.Sprintf(`[databases]
pleat = host=%s port=%d dbname=%s user=%s
[pgbouncer]
unix_socket_dir = %s
auth_type = any
log_connections = 0
log_disconnections = 0
pool_mode = transaction
default_pool_size = 4
min_pool_size = 4
server_round_robin = 1
`, config.Host, config.Port, config.Database, config.User, dir)
	path := filepath.Join(dir, "pgbouncer.ini")
	require.NoError(t, os.WriteFile(path, []byte(settings), 0o644))
	bouncer := exec.CommandContext(t.Context(), "pgbouncer", path)
	bouncer.Stderr = t.Output()
	if os.Geteuid() == 0 { // It refuses to run as root.
		const nobody = 65534
		require.NoError(t, os.Chown(dir, nobody, nobody))
		bouncer.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	require.NoError(t, bouncer.Start())
	t.Cleanup(func() { _ = bouncer.Wait() }) // It reports the kill.
	require.Eventually(t, func() bool {
		conn, err := net.Dial("unix", filepath.Join(dir, ".s.PGSQL.6432"))
		return err == nil && conn.Close() == nil
	}, patience, tick)

	return fmt.Sprintf("host=%s port=6432 user=%s dbname=pleat", dir, config.User)
}
