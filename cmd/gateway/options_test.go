package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/cli"
	"github.com/pleat-gateway/pleat/internal/gateway"
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

func TestFlagWinsOverItsVariable(t *testing.T) {
	t.Parallel()
	env := environment(variables{"GATEWAY_LISTEN": "1", "GATEWAY_DATA_DIR": " /data\r\n", "GATEWAY_REPLAY_CLOCK": "tRUE"}.get)
	flags := newServe(env).Flags()
	require.NoError(t, flags.Parse([]string{"--listen", "2"}))
	require.NoError(t, cli.Environment(env).ApplyTo(flags))
	for name, want := range map[string]string{"listen": "2", "data-dir": "/data", "replay-clock": "true"} {
		assert.Equal(t, want, flags.Lookup(name).Value.String())
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	newServe(variables{}.get).Flags().VisitAll(func(f *pflag.Flag) {
		assert.Contains(t, string(page), "| `--"+f.Name+"` | `"+cli.VariableOf(f.Name)+"` |")
	})
}

func TestSecretFromAFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte("\ufeffvalue\r\n"), 0o600))
	value, err := environment(variables{"X_FILE": path}.get).secret("X")
	require.NoError(t, err)
	assert.Equal(t, "value", value)
}

func TestPricesFromTheManualOverrideTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(page), "```json\n")
	example, _, _ = strings.Cut(example, "```")
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "prices.json"), []byte(example), 0o600))

	o := serveOptions{pricesFile: "~/prices.json ", cacheMB: 1, maxBodyMB: 1, bodyMemoryMB: 1, stall: time.Second}
	config, err := o.config(variables{"HOME": home}.get, false)
	require.NoError(t, err)
	assert.InDelta(t, 3.2, config.Engine.Prices["claude-opus-5-6"].Input, 0)
	assert.Contains(t, config.Engine.Prices, "claude-sonnet-5-6")
}

func TestAllowedHostsReachTheGuard(t *testing.T) {
	t.Parallel()
	o := serveOptions{allowHosts: []string{" A.test", "", "b.test:8080\r\n"}, cacheMB: 1, maxBodyMB: 1, bodyMemoryMB: 1, stall: time.Second}
	config, err := o.config(variables{"HOME": "/home/u"}.get, false)
	require.NoError(t, err)
	assert.Equal(t, "[a.test b.test:8080]", fmt.Sprint(config.Egress.Allowed))
}

func TestDataDir(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flag, xdg, want string }{
		{"", "", "/home/u/.local/share/pleat"},
		{"", "relative", "/home/u/.local/share/pleat"},
		{"", "/xdg", "/xdg/pleat"},
		{"~/pleat", "/xdg", "/home/u/pleat"},
		{"/srv/pleat/", "", "/srv/pleat"},
	} {
		dir, err := environment(variables{"HOME": "/home/u", "XDG_DATA_HOME": c.xdg}.get).dataDir(c.flag)
		require.NoError(t, err)
		assert.Equal(t, c.want, dir)
	}
}

func TestBadConfigurationIsNamedBeforeAnythingIsCreated(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for message, env := range map[string]variables{
		"GATEWAY_REPLAY_CLOCK is not a valid bool": {"GATEWAY_REPLAY_CLOCK": "maybe"},
		"--cache-mb must be from 1":                {"GATEWAY_CACHE_MB": "0"},
		"--prices: open":                           {"GATEWAY_PRICES": "missing.json"},
		"prices must be a JSON object":             {"GATEWAY_PRICES": os.DevNull},
		"--allow-host: entry 3 must be HOST or":    {"GATEWAY_ALLOW_HOST": "a.test, ,http://u:sk-private@b.test"},
		"--log-level":                              {"GATEWAY_LOG_LEVEL": "loud"},
		"--log-format":                             {"GATEWAY_LOG_FORMAT": "xml"},
		"choose a free HOST:PORT with --listen":    {"GATEWAY_LISTEN": taken.Addr().String()},
		"are both set":                             {"GATEWAY_SECRET": "a", "GATEWAY_SECRET_FILE": "b"},
		"GATEWAY_UPSTREAM_KEY_FILE names: no such": {"GATEWAY_UPSTREAM_KEY_FILE": "sk-private"},
		"names an empty file":                      {"GATEWAY_DATABASE_URL_FILE": os.DevNull},
		"needs 32 or more":                         {"GATEWAY_SECRET": "sk-private"},
	} {
		home := t.TempDir()
		root := newRoot(func(name string) string {
			return cmp.Or(env[name], variables{"HOME": home, "GATEWAY_LISTEN": "0", "GATEWAY_UPSTREAM": "http://" + taken.Addr().String()}[name])
		})
		root.SetArgs([]string{"serve"})
		root.SetErr(io.Discard)
		err := root.ExecuteContext(t.Context())
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "sk-private")
		assert.NoDirExists(t, filepath.Join(home, ".local"))
	}
}

func TestWelcome(t *testing.T) {
	t.Parallel()
	open := welcome(&gateway.Gateway{AdminTokenFile: "/it's/admin.token"}, "[::]:8000")
	for _, text := range []string{"ANTHROPIC_BASE_URL=http://127.0.0.1:8000", "TLS proxy", `'/it'\''s/admin.token'`, "no Anthropic API key yet"} {
		assert.Contains(t, open, text)
	}
	assert.Contains(t, open, `gateway keys set-team --url http://127.0.0.1:8000 --token-file '/it'\''s/admin.token'`)
	local := welcome(&gateway.Gateway{AdminTokenFile: "/admin.token", AdminHasKey: true}, "127.0.0.1:8000")
	assert.NotContains(t, local, "TLS")
	assert.NotContains(t, local, "API key")
}
