package server_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
)

func TestInputAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	g := start(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"name":"member-c","role":"admin"}`)
	require.NoError(t, err)
	for body, want := range map[string]string{
		`{"name":" Member-A ","role":" ADMIN"}`:          "member-a admin",
		"\ufeff{\r\n\"name\": \"B+ci@example.com\"}\r\n": "b+ci@example.com member",
		utf16: "member-c admin",
	} {
		user := decode[api.User](t, g.Do(g.AdminToken, "POST", "/admin/v1/users", body, "Content-Type", "application/x-www-form-urlencoded"), 201)
		assert.Equal(t, want, user.Name+" "+string(user.Role))
		found, err := g.Admin.GetUserWithResponse(t.Context(), " "+strings.ToUpper(user.Name))
		require.NoError(t, err)
		assert.Equal(t, &user, found.JSON200)
	}
	for _, body := range []string{"", " \n", "{}", "null"} {
		reply := g.Do(g.AdminToken, "POST", "/admin/v1/users/member-a/tokens", body)
		assert.NotEmpty(t, decode[api.MintedToken](t, reply, 201).Token)
		assert.Equal(t, "no-store", reply.Header.Get("Cache-Control"))
	}
}

func TestBadInputNamesTheFieldAndTheCause(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, c := range []struct {
		call, body string
		status     int
		message    string
	}{
		{"POST users", ``, 422, "name: is required"},
		{"POST users", `{"name":"a b"}`, 422, "name: contains ' '"},
		{"POST users", `{"name":"a\u0000"}`, 422, "name: contains"},
		{"POST users", `{"name":"-a"}`, 422, "name: must start with"},
		{"POST users", `{"name":"` + strings.Repeat("a", 129) + `"}`, 422, "name: is longer"},
		{"POST users", `{"name":"a","role":"owner"}`, 422, "role: \"owner\" is not one of admin, member"},
		{"POST users", `{"name":"ADMIN"}`, 409, "name: a user with this name already exists"},
		{"POST users", `{"name":"a","rol":"admin"}`, 400, "rol: unknown field; the fields are kind, name, role"},
		{"POST users", `{"name":"a","name":"b"}`, 400, "name: is given twice"},
		{"POST users", `{"name":7}`, 400, "name: must be a string"},
		{"POST users", `{name:a}`, 400, "not valid JSON at byte 2"},
		{"POST users", `{"name":"a"} {}`, 400, "not valid JSON"},
		{"POST users", `["a"]`, 400, "must be a JSON object"},
		{"POST users", strings.Repeat(" ", 64<<10+1), 413, "64 KiB"},
		{"GET users?limit=0", ``, 422, "limit: must be from 1 to 1000"},
		{"GET users?limit=many", ``, 400, "limit: must be a whole number"},
		{"GET users?cursor=AA", ``, 422, "cursor: "},
		{"GET users/admin/tokens?cursor=AA", ``, 422, "cursor: "},
		{"GET threads?cursor=AA", ``, 422, "cursor: "},
		{"GET threads?user=nobody", ``, 404, "no such user"},
		{"GET threads/%00", ``, 400, "id: is not printable"},
		{"GET threads/unknown", ``, 404, "no such thread"},
		{"POST threads/x/fold", `{"at":"first"}`, 400, `at: must be a turn's number, from 0, or "latest"`},
		{"POST threads/x/fold", `{"pin":2}`, 400, "pin: must be a list"},
		{"POST threads/x/fold", `{"pin":[1,"x"]}`, 400, "pin.1: must be a whole number"},
		{"POST threads/x/reset", `{"at":1}`, 400, "at: unknown field; this operation takes none"},
		{"PUT threads/x/pins/one", ``, 400, "turn: must be a whole number"},
		{"POST users/nobody/tokens", ``, 404, "no such user"},
		{"POST users/admin/tokens", `{"expires_in":0}`, 422, "expires_in: must be from 1 to 31536000"},
		{"POST users/admin/tokens", `{"expires_in":9223372036854775807}`, 422, "expires_in: must be from"},
		{"POST users/admin/tokens", `{"expires_in":"30d"}`, 400, "expires_in: must be a whole number"},
		{"POST users/admin/tokens", `{"label":"a\u0000b"}`, 422, "label: must be one line"},
		{"DELETE tokens/x", ``, 404, "no such token"},
		{"DELETE tokens/" + uuid.NewString(), ``, 404, "no such token"},
		{"PUT key", `{"api_key":" "}`, 422, "api_key: is required"},
		{"PUT key", `{"api_key":"sk-private\nmore"}`, 422, "api_key: has a space, a line break"},
		{"PUT key", `{"api_key":"sk-private...AAA"}`, 422, "api_key: is abbreviated"},
		{"PUT key", `{"api_key":"$ANTHROPIC_API_KEY"}`, 422, "api_key: holds the name of a variable"},
		{"PUT key", `{"api_key":"sk-ant-oat01-private"}`, 422, "api_key: is a subscription login"},
		{"PUT key", `{"api_key":"sk-ant-admin01-private"}`, 422, "api_key: is an Admin API key"},
		{"PUT key", `{"api_key":"` + g.AdminToken + `"}`, 422, "api_key: is a Pleat token"},
		{"PUT key", `sk-private`, 400, "not valid JSON"},
		{"PUT settings", `{"keep":1,"mode":"fast"}`, 422, `mode: "fast" is not one of`},
		{"PUT settings", `{"mode":"a\u0000"}`, 422, `mode: `},
		{"PUT settings", `{"compact_at":90}`, 422, "compact_at: must be a share"},
		{"PUT settings", `{"keep":"3"}`, 400, "keep: must be a whole number"},
		{"PUT settings", `{"mid_turn":"no"}`, 400, "mid_turn: must be true or false"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		reply := g.Do(g.AdminToken, method, "/admin/v1/"+path, c.body)
		refused(t, reply, c.status, c.message)
		assert.NotContains(t, reply.Body, "private")
	}
	assert.Len(t, decode[api.UserPage](t, g.Do(g.AdminToken, "GET", "/admin/v1/users", ""), 200).Users, 1)
	assert.Empty(t, decode[api.Settings](t, g.Do(g.AdminToken, "GET", "/admin/v1/settings", ""), 200).Overridden)
}

func TestUsersArePagedByName(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, name := range []string{"d", "b", "c"} {
		g.AddUser(name, api.RoleMember)
	}
	var pages [][]string
	for cursor := ""; len(pages) == 0 || cursor != ""; {
		page, err := g.Admin.ListUsersWithResponse(t.Context(), &api.ListUsersParams{Cursor: &cursor, Limit: new(2)})
		require.NoError(t, err)
		require.Len(t, page.JSON200.Users, 2)
		pages = append(pages, []string{page.JSON200.Users[0].Name, page.JSON200.Users[1].Name})
		cursor = page.JSON200.NextCursor
	}
	assert.Equal(t, [][]string{{"admin", "b"}, {"c", "d"}}, pages)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	g := start(t)
	const path = "/admin/v1/users/member-a/tokens"
	first := g.AddUser("member-a", api.RoleMember)
	short := decode[api.MintedToken](t, g.Do(g.AdminToken, "POST", path, `{"label":" laptop ","expires_in":3600}`), 201)
	child := decode[api.MintedToken](t, g.Do(short.Token, "POST", path, ""), 201)
	assert.Equal(t, short.ExpiresAt, child.ExpiresAt, "a member cannot outlast their own token")
	refused(t, g.Do(short.Token, "POST", path, `{"expires_in":7200}`), 422, "the time left on your own token")
	for range 2 {
		require.Equal(t, 204, g.Do(short.Token, "DELETE", "/admin/v1/tokens/"+child.ID.String(), "").Status)
	}

	reply := g.Do(first.Token, "GET", path+"?limit=2", "")
	assert.NotContains(t, reply.Body, short.Token)
	page := decode[api.TokenPage](t, reply, 200)
	rest := decode[api.TokenPage](t, g.Do(first.Token, "GET", path+"?cursor="+page.NextCursor, ""), 200)
	var listed []string
	for _, token := range slices.Concat(page.Tokens, rest.Tokens) {
		listed = append(listed, fmt.Sprint(token.ID, " ", token.Label, " ", token.CreatedBy, " ", token.RevokedAt != nil))
	}
	assert.Equal(t, []string{
		child.ID.String() + "  member-a true", short.ID.String() + " laptop admin false", first.ID.String() + "  admin false",
	}, listed)
	assert.Equal(t, 90*24*time.Hour, rest.Tokens[0].ExpiresAt.Sub(rest.Tokens[0].CreatedAt))

	assert.Equal(t, api.Me{
		Tenant: "default", Name: "member-a", Role: api.RoleMember, Key: api.KeySourceTeam, TokenID: short.ID, TokenExpiresAt: short.ExpiresAt,
	}, decode[api.Me](t, g.Do(short.Token, "GET", "/admin/v1/me", ""), 200))
}

func TestSettingsMergeAndReturnToTheDefault(t *testing.T) {
	t.Parallel()
	g := start(t)
	put := func(body string) api.Settings {
		return decode[api.Settings](t, g.Do(g.AdminToken, "PUT", "/admin/v1/settings", body), 200)
	}
	put(`{"mode":" Off ","keep":0}`)
	merged := put(`{"mid_turn":false}`)
	assert.Equal(t, []any{api.ModeOff, 0, false}, []any{merged.Mode, merged.Keep, merged.MidTurn})

	var change api.SettingsChange
	change.Keep.SetNull()
	restored, err := g.Admin.UpdateSettingsWithResponse(t.Context(), change)
	require.NoError(t, err)
	assert.Equal(t, pleat.DefaultSettings().Keep, restored.JSON200.Keep)
	assert.Equal(t, []string{"mid_turn", "mode"}, restored.JSON200.Overridden)
	assert.Equal(t, api.ModeOff, put(string(restored.Body)).Mode, "a reply can be sent back")
}

func TestContractCoversEverySettingAndMode(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, mode := range pleat.Modes() {
		assert.True(t, api.Mode(mode).Valid(), mode)
	}
	want := pleat.Settings{
		Mode: pleat.ModeCompact, Keep: 1, Budget: 2, TurnCap: 3, CompactAt: 0.4, ClientCompactAt: 5, KeepTurns: 6,
		Librarian: true, LibrarianModel: "small", UnfoldScore: 0.8, UnfoldMax: 9, UnfoldShare: 0.1, UnfoldTokens: 11,
	}
	body, err := json.Marshal(want)
	require.NoError(t, err)
	require.Equal(t, 200, g.Do(g.AdminToken, "PUT", "/admin/v1/settings", string(body)).Status)
	assert.Equal(t, want, decode[pleat.Settings](t, g.Do(g.AdminToken, "GET", "/admin/v1/settings", ""), 200))
}
