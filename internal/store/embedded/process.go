//go:build unix

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// tether runs a program that cannot outlive the gateway. A watcher blocks on a
// pipe that only the gateway can write to. The kernel closes that pipe however
// the gateway ends, and the watcher then interrupts its process group, which
// to Postgres means a fast, clean shutdown. The watcher is forked twice because
// Postgres takes the death of an unknown child for a crash.
const tether = `
exec 5<&0 </dev/null
( (trap '' INT TERM HUP; read -r line <&5; kill -INT 0) >/dev/null 2>&1 3<&- 4<&- & )
exec "$@" 5<&-
`

// shutdownPatience is how long Postgres may take to write its last checkpoint.
const shutdownPatience = time.Minute

// process is initdb or postgres, on a tether.
type process struct {
	os     *os.Process
	tether io.Closer
	// done is closed when the program has ended; err is set by then.
	done chan struct{}
	err  error
}

// lockServer waits until no process is left of an earlier server, such as that
// of a gateway that was killed a moment ago.
func (c *cluster) lockServer(ctx context.Context) (*os.File, error) {
	held, err := lock(ctx, c.folder.serverLock(), shutdownPatience)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("an earlier Postgres in %s has not stopped: "+
			"end the process named in its postmaster.pid", c.folder.cluster())
	}
	return held, err
}

// spawn starts a Postgres program on the cluster in dir. The program inherits
// the server lock, and its output replaces the log.
func (c *cluster) spawn(ctx context.Context, held *os.File, dir, program string, args ...string) (*process, error) {
	if err := c.account.adopt(dir); err != nil {
		return nil, err
	}
	// The folder guards the socket, and a restore may have opened it up.
	if err := os.Chmod(dir, 0o700); err != nil { //nolint:gosec // It is a folder.
		return nil, err
	}
	data, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	log, err := os.OpenFile(c.folder.log(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args = append([]string{"-c", tether, "pleat", filepath.Join(c.bin, program), "-D", c.account.pathTo(dir)}, args...)
	cmd := c.account.command(context.WithoutCancel(ctx), "/bin/sh", args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{data, held}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	p := &process{os: cmd.Process, tether: pipe, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%s failed (%w): %s", program, err, c.logTail(dir))
		}
	}()
	return p, nil
}

// stop ends the program, cleanly if it can, and waits for it.
func (p *process) stop() error {
	// The direct signal works even if someone has killed the watcher. Both calls
	// fail only when the program has already ended.
	_ = p.os.Signal(syscall.SIGINT)
	_ = p.tether.Close()
	select {
	case <-p.done:
	case <-time.After(shutdownPatience):
		_ = p.os.Kill() // the write-ahead log keeps what was committed
		<-p.done
	}
	return p.err
}

// logTail returns the last lines that Postgres wrote about dir, for an error message.
func (c *cluster) logTail(dir string) string {
	const maxLines = 8
	text, err := os.ReadFile(c.folder.log())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	tail := strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
	return strings.ReplaceAll(tail, c.account.pathTo(dir), dir)
}
