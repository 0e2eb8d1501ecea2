//go:build unix

package embedded

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	// oldestMajor is the oldest Postgres that a new database is created with.
	oldestMajor = 15
	// downloadMajor is what a new database gets when nothing is installed.
	downloadMajor = 18
	// sharedCache holds root's downloads, where the Postgres account can run them.
	sharedCache = "/var/cache/pleat"
)

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// binaries says where Postgres programs may come from.
type binaries struct {
	// installed lists folders that may hold them, best first.
	installed []string
	// download is asked when none of those fits.
	download embeddedpostgres.DownloadProvider
}

// usualBinaries looks on PATH, then where package managers put Postgres.
func usualBinaries() binaries {
	var b binaries
	if program, err := exec.LookPath("postgres"); err == nil {
		// initdb lies beside the real program, not always beside a link to it.
		if program, err = filepath.EvalSymlinks(program); err == nil {
			b.installed = append(b.installed, filepath.Dir(program))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",                          // Debian, Ubuntu
		"/usr/pgsql-*/bin",                                   // Red Hat
		"/usr/lib/postgresql[0-9]*/bin",                      // SUSE
		"/usr/libexec/postgresql[0-9]*",                      // Alpine
		"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew on Apple silicon
		"/usr/local/opt/postgresql*/bin",                     // Homebrew on Intel
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew on Linux
		"/opt/local/lib/postgresql*/bin",                     // MacPorts
		"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
		"/Library/PostgreSQL/*/bin",                          // EDB's installer
		"/usr/local/pgsql/bin",                               // built from source
		"/usr/bin",                                           // Fedora, Arch
	} {
		dirs, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(dirs)              // newest first
		b.installed = append(b.installed, dirs...)
	}
	if os.Geteuid() == 0 {
		b.download.CacheDir = sharedCache
	}
	return b
}

// find returns a folder of programs that the account can run, of the given
// major version or, for 0, of any supported one.
func (b binaries) find(ctx context.Context, as account, major int, logger *slog.Logger) (string, error) {
	for _, dir := range b.installed {
		found, err := majorIn(ctx, as, dir)
		if err == nil && (found == major || (major == 0 && found >= oldestMajor)) {
			return dir, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	need := fmt.Sprintf("the data folder needs PostgreSQL %d", major)
	if major == 0 {
		major, need = downloadMajor, fmt.Sprintf("PostgreSQL %d or later is needed", oldestMajor)
	}
	dir, err := b.fetch(ctx, as, major, logger)
	if err != nil {
		return "", fmt.Errorf("%s, but no such server is installed and none could be downloaded (%w): "+
			"install it (apt install postgresql, brew install postgresql@%d) or pass --database-url", need, err, major)
	}
	return dir, nil
}

// fetch returns the programs from the download cache, filling it if need be.
func (b binaries) fetch(ctx context.Context, as account, major int, logger *slog.Logger) (string, error) {
	version, ok := map[int]embeddedpostgres.PostgresVersion{
		15: embeddedpostgres.V15, 16: embeddedpostgres.V16, 17: embeddedpostgres.V17, 18: embeddedpostgres.V18,
	}[major]
	if !ok {
		return "", fmt.Errorf("this release knows no download of version %d", major)
	}
	logger.InfoContext(ctx, "no suitable Postgres is installed; using a download, fetched once", "version", version)
	installation, err := b.download.Acquire(ctx,
		embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	// The lease only guards against pruning the cache, which Pleat never does.
	if err := installation.Release(); err != nil {
		return "", err
	}
	if as.other != nil {
		if err := share(b.download.CacheDir); err != nil {
			return "", err
		}
	}
	dir := filepath.Join(installation.Dir, "bin")
	_, err = majorIn(ctx, as, dir)
	return dir, err
}

// share lets every account read and run what is in the download cache.
func share(cache string) error {
	root, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		own := info.Mode().Perm() & 0o500
		return root.Chmod(path, info.Mode().Perm()|own>>3|own>>6)
	})
}

// majorIn returns the version of the server in dir. It fails if the account
// cannot run that server, or if initdb is missing.
func majorIn(ctx context.Context, as account, dir string) (int, error) {
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return 0, err
	}
	program := filepath.Join(dir, "postgres")
	output, err := as.command(ctx, program, "--version").CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("run %s: %w: %s", program, err, output)
	}
	match := versionPattern.FindSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("%s printed no version: %q", program, output)
	}
	return strconv.Atoi(string(match[1]))
}
