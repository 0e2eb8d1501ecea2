//go:build unix

package store

import (
	"context"
	"crypto/tls"
	"errors"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"
)

// shouldPing spares a sound connection the pool's ping, which would be a second round trip for most
// requests of a quiet gateway. The socket of an idle connection has nothing to read unless the
// server has hung up or TCP keep-alives have failed, and a peek at it costs no round trip.
func shouldPing(_ context.Context, idle pgxpool.ShouldPingParams) bool {
	conn := idle.Conn.PgConn().Conn()
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var peeked error
	err = raw.Control(func(fd uintptr) {
		var b [1]byte
		_, _, peeked = syscall.Recvfrom(int(fd), b[:], syscall.MSG_PEEK) // Go's sockets never block.
	})
	return err != nil || !errors.Is(peeked, syscall.EAGAIN)
}
