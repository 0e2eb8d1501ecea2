package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newcomer has an empty home folder. Their gateway has no issuer, takes the invite "pleat_inv_a",
// and names the holder of any token but "stale" after it.
func newcomer(t *testing.T) (s shell, url string) {
	s = mock(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			fmt.Fprintf(w, `{"token_endpoint":"%s","device_authorization_endpoint":"%[1]s","revocation_endpoint":"%[1]s"}`, "http://"+r.Host)
		case token == "stale":
			w.WriteHeader(http.StatusUnauthorized)
		case token != "":
			fmt.Fprintf(w, `{"name":%q}`, token)
		case r.FormValue("invite") == "pleat_inv_a" || r.FormValue("token") != "":
			fmt.Fprint(w, `{"access_token":"invited","refresh_token":"r","expires_in":3600}`)
		default:
			http.Error(w, `{"error":"unauthorized_client","error_description":"no issuer\u001b"}`, http.StatusBadRequest)
		}
	})
	url = s.env["GATEWAY_URL"]
	s.env = variables{"HOME": t.TempDir()}
	return s, url
}

func TestALoginServesEveryCommand(t *testing.T) {
	t.Parallel()
	s, url := newcomer(t)
	assert.Contains(t, s.refused("token"), "not signed in")
	assert.Contains(t, s.refused("login "+url), `no issuer\u001b; with an invite, run`)
	s.stdin = "\ufeff pleat_inv_a\r\n"
	for _, line := range []string{"URL --invite", "URL --invite pleat_inv_a", "--invite pleat_inv_a URL/v1/", "URL --invite=pleat_inv_a"} {
		s.ok("login " + strings.ReplaceAll(line, "URL", url))
		assert.Equal(t, "invited\n", s.ok("token "+strings.ToUpper(url)))
		assert.Contains(t, s.ok("whoami"), "invited")
		s.ok("logout")
		s.stdin = ""
	}
	assert.Contains(t, s.refused("token "+url), "not signed in")

	s.ok("login " + url + " --invite pleat_inv_a")
	s.env["GATEWAY_TOKEN"] = "given"
	r, err := connectWith(t, s.env)
	require.NoError(t, err)
	assert.Equal(t, "http://"+DefaultListen, r.URL.String(), "a given token does not follow the sign-in")
}

func TestConnectTakesTheFirstTokenThatWorks(t *testing.T) {
	t.Parallel()
	s, url := newcomer(t)
	s.env["GATEWAY_DATA_DIR"], s.env["CLAUDE_CONFIG_DIR"] = t.TempDir(), "~/elsewhere"
	admin, settings := filepath.Join(s.env["GATEWAY_DATA_DIR"], "admin.token"), filepath.Join(s.env["HOME"], "elsewhere", "settings.json")
	require.NoError(t, os.WriteFile(admin, []byte("stale"), 0o600))
	assert.Contains(t, s.refused("connect "+url), "no issuer")
	assert.Contains(t, s.ok("connect --print "+url), `"apiKeyHelper": "gateway token `+url)
	assert.NoFileExists(t, settings)

	require.NoError(t, os.WriteFile(admin, []byte("local"), 0o600))
	for _, c := range [][2]string{{"", "local"}, {"--invite pleat_inv_a", "invited"}, {"", "invited"}, {"--token-file " + admin, "local"}} {
		assert.Contains(t, s.ok("connect "+url+" "+c[0]), "export ANTHROPIC_BASE_URL="+url)
		assert.Equal(t, c[1]+"\n", s.ok("token"))
	}
	assert.FileExists(t, settings)
	s.ok("disconnect")
	assert.NoFileExists(t, settings)
}

func TestConnectRefusesBeforeItSendsAnything(t *testing.T) {
	t.Parallel()
	s := mock(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	s.env["HOME"], s.env["CLAUDE_CONFIG_DIR"] = t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(s.env["CLAUDE_CONFIG_DIR"], "settings.json"), []byte("{,}"), 0o600))
	assert.Contains(t, s.refused("connect --invite=a"), "left as it is: line 1")
	assert.Contains(t, s.refused("connect --print http://pleat.example"), "plain HTTP")
	assert.Contains(t, s.refused("connect --print https://pleat.example --invite a"), "starts with pleat_inv_")
}
