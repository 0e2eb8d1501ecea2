//go:build unix

package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain doubles as a gateway that tests can kill: given "serve FOLDER", it
// prints the server's URL and runs until its input ends.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		m.Run()
		return
	}
	server, err := Start(context.Background(), os.Args[2], quiet())
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	if server.Close() != nil {
		os.Exit(1)
	}
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func serve(t *testing.T, dir string) *Server {
	t.Helper()
	server, err := StartDisposable(t.Context(), dir, quiet())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return server
}

// ask runs statements and returns the first value of the last one, if any.
func ask(url, sql string) (string, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func query(t *testing.T, url, sql string) string {
	t.Helper()
	value, err := ask(url, sql)
	require.NoError(t, err)
	return value
}

const (
	save = "CREATE TABLE kept AS SELECT 'saved' AS word"
	load = "SELECT word FROM kept"
)

func pidFile(dir string) string { return filepath.Join(folder(dir).cluster(), "postmaster.pid") }

func TestLifeOfAPrivateFolder(t *testing.T) {
	t.Parallel()
	for name, leaf := range map[string]string{"short": "d", "long": strings.Repeat("long", 40), "odd": `a b,'$c"&%é+`, "space": "a b+"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			parent := t.TempDir()
			require.NoError(t, os.Chmod(parent, 0o700))
			dir := filepath.Join(parent, leaf)
			server := serve(t, dir)
			query(t, server.URL(), save)
			assert.Empty(t, query(t, server.URL(), "SHOW listen_addresses"))
			for _, path := range []string{parent, dir, folder(dir).cluster()} {
				info, err := os.Stat(path)
				require.NoError(t, err)
				assert.Equal(t, os.FileMode(0o700), info.Mode().Perm(), path)
			}
			found, err := FindURL(dir)
			require.NoError(t, err)
			assert.Equal(t, server.URL(), found)

			require.NoError(t, server.Close())
			assert.NoFileExists(t, pidFile(dir))
			_, err = FindURL(dir)
			require.ErrorIs(t, err, ErrNotRunning)
			assert.Equal(t, "saved", query(t, serve(t, dir).URL(), load))
		})
	}
}

func TestSecondGatewayIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := serve(t, dir)
	_, err := Start(t.Context(), dir, quiet())
	require.ErrorIs(t, err, ErrInUse)
	found, err := FindURL(dir)
	require.NoError(t, err)
	assert.Equal(t, first.URL(), found)
	assert.Equal(t, "1", query(t, found, "SELECT 1"))
}

// gateway starts a copy of the test binary on dir. It returns the URL and a kill -9.
func gateway(t *testing.T, as account, program, dir string) (string, func()) {
	t.Helper()
	cmd := as.command(t.Context(), program, "serve", dir)
	cmd.Env = os.Environ()
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	url, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(url, "postgres://"), url)
	return strings.TrimSpace(url), func() {
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
	}
}

func TestKilledGateway(t *testing.T) {
	t.Parallel()
	ordinary, err := chooseAccount("")
	require.NoError(t, err)
	for name, as := range map[string]account{"current user": {}, "ordinary user": ordinary} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// An ordinary user can reach neither root's t.TempDir nor its build cache.
			home, err := os.MkdirTemp("/tmp", "pleat-test-")
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
			self, err := os.Executable()
			require.NoError(t, err)
			program, dir := filepath.Join(home, "gateway"), filepath.Join(home, "data")
			require.NoError(t, exec.CommandContext(t.Context(), "cp", self, program).Run())
			require.NoError(t, as.adopt(home))

			url, kill := gateway(t, as, program, dir)
			query(t, url, save)
			kill()
			url, kill = gateway(t, as, program, dir)
			assert.Equal(t, "saved", query(t, url, load))
			kill()

			held, err := lock(t.Context(), folder(dir).serverLock(), time.Minute)
			require.NoError(t, err, "a Postgres process outlived the gateway")
			require.NoError(t, held.Close())
			assert.NoFileExists(t, pidFile(dir), "the shutdown was not clean")
			_, err = FindURL(dir)
			require.ErrorIs(t, err, ErrNotRunning)
		})
	}
}

func TestKilledPostgresIsRestarted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url := serve(t, dir).URL()
	query(t, url, save)
	const startTime = "SELECT pg_postmaster_start_time()"
	before := query(t, url, startTime)
	text, err := os.ReadFile(pidFile(dir))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	require.Eventually(t, func() bool {
		after, err := ask(url, startTime)
		return err == nil && after != before
	}, time.Minute, pollInterval)
	assert.Equal(t, "saved", query(t, url, load))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestHalfFinishedInitIsDoneAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(folder(dir).staging(), "PG_VERSION"), "15\n")
	assert.Equal(t, "1", query(t, serve(t, dir).URL(), "SELECT 1"))
	assert.NoDirExists(t, folder(dir).staging())
}

func TestCopiedFolderOpens(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), filepath.Join(t.TempDir(), "restored")
	server := serve(t, dir)
	query(t, server.URL(), save)
	require.NoError(t, server.Close())
	require.NoError(t, os.CopyFS(restored, os.DirFS(dir)))
	assert.Equal(t, "saved", query(t, serve(t, restored).URL(), load))
}

func TestUnusableClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ file, text, want string }{
		{"notes.txt", "mine", "has no PG_VERSION"},
		{"PG_VERSION", "", "is damaged"},
		{"PG_VERSION", "99\n", "needs PostgreSQL 99"},
	} {
		dir := t.TempDir()
		path := filepath.Join(folder(dir).cluster(), test.file)
		write(t, path, test.text)
		_, err := Start(t.Context(), dir, quiet())
		require.ErrorContains(t, err, test.want)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, test.text, string(text))
	}
}

func TestInstalledVersionMatchesTheCluster(t *testing.T) {
	t.Parallel()
	var programs binaries
	for _, version := range []string{"12.1", "17.2", "15.4"} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "initdb"), "")
		script := filepath.Join(dir, "script")
		write(t, script, "#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n")
		// Written by another process, since a file that this one had open may be busy.
		require.NoError(t, exec.CommandContext(t.Context(), "install", script, filepath.Join(dir, "postgres")).Run())
		programs.installed = append(programs.installed, dir)
	}
	for major, want := range map[int]int{0: 1, 15: 2} {
		dir, err := programs.find(t.Context(), account{}, major, quiet())
		require.NoError(t, err)
		assert.Equal(t, programs.installed[want], dir)
	}
}

func TestTamperedDownloadIsRefused(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "not Postgres")
	}))
	defer mirror.Close()
	var programs binaries
	programs.download.BaseURL, programs.download.CacheDir = mirror.URL, t.TempDir()
	c := &cluster{folder: folder(t.TempDir()), logger: quiet()}
	_, err := c.start(t.Context(), programs)
	require.ErrorContains(t, err, "SHA-256 mismatch")
	assert.ErrorContains(t, err, "--database-url")
}
