package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

func TestPagesAreJoined(t *testing.T) {
	t.Parallel()
	const total = 2500
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("cursor"))
		size, _ := strconv.Atoi(r.FormValue("limit"))
		assert.LessOrEqual(t, size, maxPage)
		assert.Equal(t, "member-a", r.FormValue("user"))
		var page api.ThreadPage
		for i := from; i < min(from+size, total); i++ {
			page.Threads = append(page.Threads, api.Thread{ID: strconv.Itoa(i)})
		}
		if from+size < total {
			page.NextCursor = strconv.Itoa(from + size)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(page))
	})
	for limit, want := range map[string]int{"0": total, "3": 3, "1001": 1001, "9999": total} {
		out, said, err := s.run("threads", "--user", "member-a", "--json", "--limit", limit)
		require.NoError(t, err)
		var page api.ThreadPage
		require.NoError(t, json.Unmarshal([]byte(out), &page))
		require.Len(t, page.Threads, want)
		assert.Equal(t, strconv.Itoa(want-1), page.Threads[want-1].ID)
		assert.Equal(t, want < total, page.NextCursor != "")
		assert.Equal(t, want < total, strings.Contains(said, "There is more"))
	}
}

func TestOddRepliesAreErrors(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`{"users":[],"next_cursor":"a"}`: "same page twice",
		`<html>`:                         "check --url",
		`[]`:                             "check --url",
		`{"users":[`:                     "check --url",
	} {
		s := mock(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		assert.Contains(t, s.refused("users"), want)
	}
}

func TestAnExportThatBreaksOffFails(t *testing.T) {
	t.Parallel()
	s := mock(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, `{"table":"users","row":{}}`) })
	assert.Contains(t, s.refused("export"), "incomplete")
}

func TestServerTextStaysText(t *testing.T) {
	t.Parallel()
	const label = "=1+\x1b[2J\u009b\u202e\t\n\U000e0041é"
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		quoted, _ := json.Marshal(label)
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusConflict)
			fmt.Fprintf(w, `{"type":"error","error":{"type":"e","message":%s}}`, quoted)
			return
		}
		fmt.Fprintf(w, `{"name":"a","tokens":[{"id":"a","label":%s,"saved":-0.5},{"id":"$(b)"}]}`, quoted)
	})
	for _, out := range []string{s.ok("tokens"), s.ok("whoami"), s.ok("tokens --json"), s.ok("tokens --csv"), s.refused("users add a")} {
		assert.Contains(t, out, `=1+\u001b[2J\u009b\u202e`)
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && hidden(r) }), "%q", out)
	}
	var page struct{ Tokens []struct{ Label string } }
	require.NoError(t, json.Unmarshal([]byte(s.ok("tokens --json")), &page))
	assert.Equal(t, label, page.Tokens[0].Label)

	records, err := csv.NewReader(strings.NewReader(s.ok("tokens --csv"))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, "'=1+", records[1][1][:4])
	assert.Equal(t, "-0.5", records[1][len(records[1])-1], "a number stays a number")
	assert.Regexp(t, `^a\t=1\+2Jé\n:`, s.ok("__complete tokens revoke a"))
	assert.Regexp(t, `^:`, s.ok("__complete tokens revoke $"))
}

func TestBadInputSendsNothing(t *testing.T) {
	t.Parallel()
	s := mock(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for line, want := range map[string]string{
		"keys set sk-ant-private":                  "looks like a key",
		"keys add --label sk-ant-private":          "--label: looks like a key",
		"settings set mode=off --user=":            "--user: needs a value",
		"settings --user a --thread b":             "not both",
		"keys set a sk-private":                    "too many arguments",
		"keys set a":                               "standard input or --key-file",
		"keys set a --key-file sk-private":         "no such file",
		"tokens revoke eyJa.private.c --yes":       "looks like a key",
		"tokens create a --expires-in 0":           "such as 30d",
		"threads delete .. --yes":                  "must not be",
		"users update a":                           "nothing to change",
		"threads pin a":                            "TURN is missing",
		"threads pin a b":                          "whole number",
		"threads fold a --at soon":                 "latest",
		"threads shw":                              "`gateway threads show`",
		"users add a --role boss":                  "--role",
		"users --json --csv":                       "none of the others",
		"settings set keep=1 kep=2":                "keep_turns",
		"settings set keep=1,000":                  "keep: must be a whole number",
		"settings set keep=1 Keep=2":               "keep: is given twice",
		"retention set audit_days=none":            "must be a whole number, or `default`",
		"limits set daily_dollars=default":         "must be a number, or `none`",
		"users remove a":                           "`gateway users delete`",
		"sso set a b --groups CN=Staff,DC=example": "needs double quotes",
		"sso set a b --secret-file sk-private":     "client secret from standard input or --secret-file",
		"settings set mid_turn=perhaps":            "true or false",
		"reranker set jev --no-key --key-file a":   "not both",
	} {
		message := s.refused(line)
		assert.Contains(t, message, want, line)
		assert.NotContains(t, message, "private")
	}
}

func TestUntidyInputAndVariables(t *testing.T) {
	t.Parallel()
	s := mock(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	out, _, err := s.run("settings", "set", " Keep-Turns = 1_000\r", "compact_at=.5", "mid_turn=OFF", "budget=Default", "--json")
	require.NoError(t, err)
	assert.JSONEq(t, `{"keep_turns":1000,"compact_at":0.5,"mid_turn":false,"budget":null}`, out)
	assert.JSONEq(t, `{"at":"latest","pin":[1,2,5]}`, s.ok("threads fold a --at LATEST --pin 1,2 --pin 5 --json"))

	s.env["GATEWAY_MODEL"], s.env["GATEWAY_RERANKER_SET_CANDIDATES"], s.env["GATEWAY_JSON"] = "for-doctor", "5", "true"
	s.stdin = "\ufeffkey\r\n"
	assert.JSONEq(t, `{"provider":"jev","candidates":5,"api_key":"key"}`, s.ok("reranker set jev --key-file -"))
	s.stdin = "\xff\xfek\x00e\x00y\x00\r\x00\n\x00"
	assert.JSONEq(t, `{"api_key":"key"}`, s.ok("keys add"))

	out, _, err = s.run("sso", "set", "a", "b", "--groups", `Domain Users , staff, "CN=Staff,DC=example"`, "--groups", "one\r\nmore",
		"--admin-groups", "Site Admins", "--domains", "example.com; example.org\r\nexample.net")
	require.NoError(t, err)
	assert.JSONEq(t, `{"issuer":"a","client_id":"b","allowed_groups":["Domain Users","staff","CN=Staff,DC=example","one","more"],
		"admin_groups":["Site Admins"],"allowed_domains":["example.com","example.org","example.net"]}`, out)
}

func TestParseTime(t *testing.T) {
	t.Parallel()
	now := time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2027-01-02": "2027-01-02T00:00:00Z", "2027-01-02t03:04:05z": "2027-01-02T03:04:05Z", "7D": "2027-01-03T12:00:00Z",
		"1 week": "2027-01-03T12:00:00Z", "2 Days": "2027-01-08T12:00:00Z", "Yesterday": "2027-01-09T00:00:00Z", "2 Jan 2027": "2027-01-02T00:00:00Z",
	} {
		at, err := parseTime(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, at.Format(time.RFC3339))
	}
	_, err := parseTime("01/02/2027", now)
	assert.ErrorContains(t, err, "must be a day")
}

func FuzzReplyAndFlag(f *testing.F) {
	f.Add(`{"a":[{"b":{"c":null}},1,"\u001b"],"d":{},"e":[]}`)
	f.Add("1,$2 default")
	f.Fuzz(func(t *testing.T, text string) {
		var change api.SettingsChange
		for _, target := range []any{&change.Keep, &change.CompactAt, new([]int), new(groups), new(*time.Time), new(*api.Role), new(api.FoldPoint)} {
			_ = parse(reflect.ValueOf(target).Elem(), text)
		}
		reply, err := read(&http.Response{Body: io.NopCloser(strings.NewReader(text))}, nil)
		if err != nil {
			return
		}
		s := mock(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
		if reply.get("next_cursor") == nil {
			again, err := read(&http.Response{Body: io.NopCloser(strings.NewReader(s.ok("whoami --json")))}, nil)
			require.NoError(t, err)
			assert.Equal(t, reply, again)
			assert.NotContains(t, s.ok("whoami")+s.ok("users")+s.ok("users --csv"), "\x1b")
		}
	})
}
