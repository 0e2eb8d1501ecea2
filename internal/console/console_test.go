package console_test

import (
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/console"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func TestEveryFileThatThePageNeedsIsServedWithoutAToken(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, gatewaytest.Options{})
	reference := regexp.MustCompile(`(?:href="|src="|from ')([^"']+)`)
	types := map[string]string{"": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		reply := g.Do("", http.MethodGet, name, "")
		require.Equal(t, http.StatusOK, reply.Status, name)
		assert.Contains(t, reply.Header.Get("Content-Type"), types[path.Ext(name)], name)
		policy := reply.Header.Get("Content-Security-Policy")
		assert.Contains(t, policy, "default-src 'none'")
		assert.Contains(t, policy, "require-trusted-types-for 'script'")
		assert.NotContains(t, policy, "unsafe")
		assert.Equal(t, http.StatusNotModified, g.Do("", http.MethodGet, name, "", "If-None-Match", reply.Header.Get("ETag")).Status, name)
		for _, match := range reference.FindAllStringSubmatch(reply.Body, -1) {
			visit(path.Join(path.Dir(name), match[1]))
		}
	}
	visit(console.Path)
	assert.Contains(t, seen, "/console/parts/turns.js")
}

func TestOtherPaths(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]int{
		"/": http.StatusFound, "/index.html": http.StatusFound,
		"/lib": http.StatusNotFound, "/missing.js": http.StatusNotFound, "/../console.go": http.StatusNotFound,
	} {
		reply := httptest.NewRecorder()
		console.Serve(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, console.Path+name, nil))
		assert.Equal(t, want, reply.Code, name)
		if want == http.StatusFound {
			assert.Equal(t, "../console", reply.Header().Get("Location"))
		}
	}
}
