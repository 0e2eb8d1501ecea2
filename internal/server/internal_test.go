package server

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

func TestOperationWithoutARuleAdmitsNobody(t *testing.T) {
	t.Parallel()
	admin := &tenants.Identity{Role: tenants.RoleAdmin}
	require.Error(t, admit(admin, "", ""))
	require.Error(t, admit(admin, "admins", ""))
}

func TestPanicEndsOneRequestAndLogsNoCredentials(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	s := &server{Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(s.recoverPanic)
	router.GET("/early", func(*gin.Context) { panic("broken") })
	router.GET("/late", func(c *gin.Context) { c.String(http.StatusOK, "half"); panic("broken") })
	get := func(path string) int {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		r.Header.Set("X-Api-Key", "the-credential")
		router.ServeHTTP(w, r)
		return w.Code
	}
	assert.Equal(t, http.StatusInternalServerError, get("/early"))
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() { get("/late") }, "half a reply must not pass for a whole one")
	assert.Contains(t, log.String(), "broken")
	assert.NotContains(t, log.String(), "the-credential")
}

// Whatever checkJSON lets through, the generated code must be able to decode.
func FuzzCheckJSON(f *testing.F) {
	table, err := rules()
	require.NoError(f, err)
	for _, seed := range []string{``, `{"at":"3","pin":[1]}`, "\ufeff{\"keep\":null}", `{"mode":3}`, `{"x":{}}`, "\xff\xfe{\x00}\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, r := range table {
			if r.body == nil {
				continue
			}
			if body, err := checkJSON(raw, r.body); err == nil {
				require.NoError(t, json.Unmarshal(body, reflect.New(r.body).Interface()))
			}
		}
	})
}
