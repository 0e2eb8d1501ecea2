//go:build unix

package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// account is who Postgres runs as. The zero value is the current user.
type account struct{ other *syscall.Credential }

// chooseAccount returns the current user, unless that is root, which Postgres
// refuses. Root gets the owner of an existing cluster, else postgres, else nobody.
func chooseAccount(cluster string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if owner := ownerOf(cluster); owner != nil && owner.Uid != 0 {
		return account{owner}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseInt(found.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(found.Gid, 10, 64)
		if uidErr == nil && gidErr == nil && uid != 0 {
			//nolint:gosec // Wrapping is meant: nobody is -2 on macOS.
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New("it cannot run as root, and there is no account named postgres or nobody: " +
		"create one, or start the gateway as an ordinary user")
}

// ownerOf returns nil if path cannot be examined.
func ownerOf(path string) *syscall.Credential {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return nil
	}
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}

// adopt hands the account a folder that root has created or restored.
func (a account) adopt(dir string) error {
	if owner := ownerOf(dir); a.other == nil || (owner != nil && owner.Uid == a.other.Uid) {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	uid, gid := int(a.other.Uid), int(a.other.Gid)
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	// The folder itself goes last, so that an interrupted handover is done again.
	return root.Lchown(".", uid, gid)
}

// pathTo returns the name by which the account reaches dir, in a process that
// has inherited dir as descriptor 3. Going through the descriptor passes over
// the folders above, so that a private one such as /root can stay private.
func (a account) pathTo(dir string) string {
	if a.other != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/3"
	}
	return dir
}

// command prepares a program to run as the account. It gets a session of its
// own, out of reach of the terminal's Ctrl-C, and none of the gateway's
// environment, which holds secrets.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = string(filepath.Separator)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: a.other}
	return cmd
}
