//go:build unix

package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	socketName = ".s.PGSQL.5432"
	// maxSocketPath is the limit on macOS. Linux allows 107 bytes.
	maxSocketPath = 103
	superuser     = "pleat"
	pollInterval  = 20 * time.Millisecond
)

// folder is the absolute path of a data folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// cluster holds the database and the socket.
func (f folder) cluster() string { return f.path("postgres") }

// staging is where initdb works. No server ever runs there, so it holds no data.
func (f folder) staging() string { return f.path("postgres.init") }

// ownerLock is held by the gateway alone.
func (f folder) ownerLock() string { return f.path("postgres.owner.lock") }

// serverLock is inherited by every Postgres process, so it is free only once
// the last of them has gone.
func (f folder) serverLock() string { return f.path("postgres.server.lock") }

// address is a text file that names the socket's folder while the server is up.
func (f folder) address() string { return f.path("postgres.address") }

func (f folder) log() string { return f.path("postgres.log") }

// major returns the Postgres version that wrote the cluster, or 0 if there is
// no cluster yet.
func (f folder) major() (int, error) {
	text, err := os.ReadFile(filepath.Join(f.cluster(), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		// Rmdir removes nothing but an empty folder.
		if err := syscall.Rmdir(f.cluster()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, fmt.Errorf("%s is not a Postgres database (it has no PG_VERSION) and was left as it is: "+
				"restore it, move it away or choose another data folder", f.cluster())
		}
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("PG_VERSION in %s is damaged: restore the folder from a backup", f.cluster())
	}
	return major, nil
}

// clearStalePID removes the lock files of a server of ours that was killed.
// Postgres would trust them if their process id had since been reused, as it is
// when a container restarts. The caller holds the server lock.
func (f folder) clearStalePID() {
	const socketDirLine = 4
	pidFile := filepath.Join(f.cluster(), "postmaster.pid")
	text, _ := os.ReadFile(pidFile)
	// A server started by hand does not hold our lock. Its socket is elsewhere.
	if lines := strings.Split(string(text), "\n"); len(lines) > socketDirLine && lines[socketDirLine] == "." {
		// If either stays, Postgres says so.
		_ = os.Remove(pidFile)
		_ = os.Remove(filepath.Join(f.cluster(), socketName+".lock"))
	}
}

// socketDir returns a path by which clients can reach the socket: the cluster
// itself, or a link to it when that path is too long or would be read as a list
// of hosts. The link grants nothing, since the cluster's permissions still apply.
func (f folder) socketDir() (string, error) {
	if len(filepath.Join(f.cluster(), socketName)) <= maxSocketPath && !strings.Contains(f.cluster(), ",") {
		return f.cluster(), nil
	}
	// Not TMPDIR, which may be too long itself.
	link := "/tmp/pleat-" + rand.Text()
	return link, os.Symlink(f.cluster(), link)
}

// publish records the socket's folder for FindURL, in one step.
func (f folder) publish(socketDir string) error {
	draft := f.address() + ".new"
	if err := os.WriteFile(draft, []byte(socketDir), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.address())
}

// withdraw undoes socketDir and publish, for this gateway or one that was killed.
func (f folder) withdraw() {
	link, _ := os.ReadFile(f.address())
	// What cannot be removed is litter, and harms no later start.
	if target, err := os.Readlink(string(link)); err == nil && target == f.cluster() {
		_ = os.Remove(string(link))
	}
	_ = os.Remove(f.address())
}

func findURL(dataDir string) (string, error) {
	f := folder(dataDir)
	notRunning := fmt.Errorf("%w %s", ErrNotRunning, dataDir)
	socketDir, err := os.ReadFile(f.address())
	if errors.Is(err, fs.ErrNotExist) {
		return "", notRunning
	}
	if err != nil {
		return "", err
	}
	owner, err := os.Open(f.ownerLock())
	if err != nil {
		return "", err
	}
	defer owner.Close()
	if syscall.Flock(int(owner.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return "", notRunning
	}
	return connectionURL(string(socketDir)), nil
}

// connectionURL spells out the defaults too, or PG* variables would change them.
func connectionURL(socketDir string) string {
	// A Postgres URL has no + for a space.
	host := strings.ReplaceAll(url.QueryEscape(socketDir), "+", "%20")
	return "postgres://" + superuser + "@/postgres?host=" + host +
		"&port=5432&sslmode=disable&default_query_exec_mode=cache_statement"
}

var errLocked = errors.New("still locked")

// lock takes the lock at path, or fails with errLocked after patience. The lock
// lasts until every copy of the returned descriptor is closed.
func lock(ctx context.Context, path string, patience time.Duration) (*os.File, error) {
	// Read-only, so that whoever inherits the descriptor cannot write through it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errLocked)
	defer cancel()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = pause(ctx, pollInterval)
		}
		if err != nil {
			_ = file.Close()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}

// pause waits for d, or returns the reason why ctx ended first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
