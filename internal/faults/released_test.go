//go:build unix

package faults

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

var newFixture = flag.String("new-fixture", "", "first write a database to testdata/`NAME`, which must not exist; needs pg_dump")

// fixture is what a release did with the database beside it. Once committed, neither ever changes.
type fixture struct {
	Token     string
	Exchanges []exchange
	// Detail is what the admin API's DetailPath gave.
	DetailPath, Detail string
}

type exchange struct{ Session, Request, Upstream string }

func TestDatabasesOfReleasesStillWork(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", *newFixture))
	}
	releases, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			t.Parallel()
			read := func(name string) string {
				text, err := os.ReadFile(filepath.Join("testdata", release.Name(), name))
				require.NoError(t, err)
				return string(text)
			}
			s, f := newSite(t, storetest.URL(t)), decode[fixture](t, read("traffic.json"))
			execute(t, configOf(t, s.database), read("database.sql"))
			r := s.start()

			status, text := r.do(f.Token, "GET", "/admin/v1/"+f.DetailPath, "")
			require.Equal(t, http.StatusOK, status, text)
			assert.Equal(t, f.Detail, decode[api.FoldDetail](t, text).Text)
			require.NotEmpty(t, f.Exchanges)
			for i, x := range f.Exchanges {
				c := s.talk(f.Token, x.Session)
				c.BaseURL = r.url
				response, err := c.Post(t.Context(), simulator.Messages, []byte(x.Request))
				require.NoError(t, err)
				require.Equal(t, http.StatusOK, response.Status, "%s", response.Body)
				assert.Equal(t, x.Upstream, string(s.sim.Last().Body), "request %d", i)
				assert.Equal(t, teamKey, s.sim.Last().Key)
			}
			assert.Empty(t, s.sim.Rejections())
		})
	}
}

func writeFixture(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Mkdir(dir, 0o755))
	s := newSite(t, storetest.URL(t))
	s.start().stop()
	// Neither the token, which each start signs from its row, nor the threads may expire.
	execute(t, configOf(t, s.database), "UPDATE tokens SET expires_at = '2127-01-01Z'")
	r := s.start()
	r.manage("PUT", "retention", `{"idle_days":36500,"archive_days":36500}`)
	r.foldEagerly()

	f := fixture{Token: r.admin}
	keep := func(c *talk) {
		response, err := c.try(r)
		require.NoError(t, err)
		require.Positive(t, c.note.Folded)
		f.Exchanges = append(f.Exchanges, exchange{c.SessionID, string(response.Sent), string(c.call.Body)})
	}
	rolling, byHand := s.talk(f.Token, "rolling"), s.talk(f.Token, "by hand")
	rolling.play(4, r)
	rolling.pin(r, 1)
	rolling.play(1, r)
	keep(rolling)
	require.Equal(t, []int{1}, rolling.note.Pinned)
	// With no automatic cuts, what is sent depends on the stored edits alone, however later releases decide.
	r.manage("PUT", "settings", `{"mode":"observe"}`)
	rolling.step(r)
	keep(rolling)
	byHand.play(2, r)
	r.manage("POST", "threads/"+byHand.note.Thread+"/fold", `{"at":"latest"}`)
	byHand.step(r)
	keep(byHand)
	r.stop()

	r = s.start()
	f.DetailPath = "threads/" + rolling.note.Thread + "/folds"
	f.DetailPath += "/" + decode[api.FoldList](t, r.manage("GET", f.DetailPath, "")).Folds[0].ID
	f.Detail = decode[api.FoldDetail](t, r.manage("GET", f.DetailPath, "")).Text
	require.NotEmpty(t, f.Detail)
	r.stop()
	config := configOf(t, s.database)
	dumper := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", "-h", config.Host, "-U", config.User, config.Database)
	dumper.Stderr = t.Output()
	dump, err := dumper.Output()
	require.NoError(t, err)
	// Comments, blank lines and commands that only psql knows.
	dump = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|)\n`).ReplaceAll(dump, nil)
	traffic, err := json.MarshalIndent(f, "", "\t")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "database.sql"), dump, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "traffic.json"), append(traffic, '\n'), 0o644))
}
