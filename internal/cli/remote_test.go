package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

// connectWith makes no call.
func connectWith(t *testing.T, env variables, args ...string) (*Remote, error) {
	t.Helper()
	var o RemoteOptions
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o.AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	require.NoError(t, Environment(env.get).ApplyTo(flags))
	return o.Connect(env.get)
}

func TestRemoteURL(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ url, listen, want string }{
		{"", "", "http://" + DefaultListen},
		{"", "0.0.0.0:81", "http://127.0.0.1:81"},
		{"", ":81", "http://127.0.0.1:81"},
		{"82", "81", "http://127.0.0.1:82"},
		{"localhost:82", "", "http://localhost:82"},
		{"pleat.example", "", "https://pleat.example"},
		{" HTTP://pleat.example/team/v1/\r\n", "", "http://pleat.example/team"},
	} {
		r, err := connectWith(t, variables{"GATEWAY_URL": c.url, "GATEWAY_LISTEN": c.listen})
		require.NoError(t, err)
		assert.Equal(t, c.want, r.URL.String())
	}
	for _, bad := range []string{"ftp://pleat.example", "https://", "https://u:hidden@pleat.example", "https://pleat.example?a", "a b"} {
		_, err := connectWith(t, nil, "--url", bad)
		require.ErrorContains(t, err, "--url must", bad)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestRemoteToken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{"admin.token": "local\n", "saved": "\ufefffiled\r\n", "two": "a\nb"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, c := range []struct {
		variable      string
		args          []string
		want, problem string
	}{
		{want: "local"},
		{variable: " given ", want: "given"},
		{variable: "given", args: []string{"--token-file", filepath.Join(dir, "saved")}, want: "filed"},
		{args: []string{"--token-file", filepath.Join(dir, "two")}, problem: "one word"},
		{args: []string{"--token-file", "hidden"}, problem: "--token-file: no such file"},
		{args: []string{"--url", "https://pleat.example"}, problem: "only sent to a loopback URL"},
		{args: []string{"--url", "http://localhost.example"}, problem: "only sent to a loopback URL"},
	} {
		r, err := connectWith(t, variables{"GATEWAY_TOKEN": c.variable, "GATEWAY_DATA_DIR": dir}, c.args...)
		require.NoError(t, err)
		assert.Equal(t, c.want, r.token)
		if c.problem != "" {
			require.ErrorContains(t, r.NoToken, c.problem)
			assert.NotContains(t, r.NoToken.Error(), "hidden")
		}
	}
}
