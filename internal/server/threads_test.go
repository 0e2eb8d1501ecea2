package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestFoldPinReleaseResetAndDelete(t *testing.T) {
	t.Parallel()
	g, ctx := start(t), t.Context()
	a := g.Agent(g.AddUser("member-a", api.RoleMember).Token)
	id := converse(t, a, 0, 4).Thread
	path := "/admin/v1/threads/" + id
	states := func() (states []api.TurnState) {
		thread := decode[api.ThreadDetail](t, g.Do(g.AdminToken, "GET", path, ""), 200)
		assert.Empty(t, thread.Pending)
		for _, turn := range thread.Turns[:4] {
			states = append(states, turn.State)
		}
		return states
	}
	const folded, pinned, whole = api.TurnStateFolded, api.TurnStatePinned, api.TurnStateWhole

	refused(t, g.Do(g.AdminToken, "POST", path+"/fold", `{"at":9}`), 422, "at: ")
	refused(t, g.Do(g.AdminToken, "PUT", path+"/pins/9", ""), 422, "9")
	refused(t, g.Do(g.AdminToken, "PUT", path+"/pins/-1", ""), 422, "-1")

	fold, err := g.Admin.FoldThreadWithResponse(ctx, id, api.Fold{At: new(api.TurnOrLatest(3)), Pin: []int{1}})
	require.NoError(t, err)
	require.NotNil(t, fold.JSON200, "%s", fold.Body)
	assert.Equal(t, []api.Pending{{Kind: api.PendingKindFold, At: new(api.TurnOrLatest(3)), Turns: []int{1}}}, fold.JSON200.Pending)
	converse(t, a, 4, 5)
	assert.Equal(t, []api.TurnState{folded, pinned, folded, whole}, states())

	require.Equal(t, 200, g.Do(g.AdminToken, "PUT", path+"/pins/0", "").Status)
	require.Equal(t, 200, g.Do(g.AdminToken, "DELETE", path+"/pins/1", "").Status)
	converse(t, a, 5, 6)
	assert.Equal(t, []api.TurnState{pinned, folded, folded, whole}, states())

	require.Equal(t, 200, g.Do(g.AdminToken, "POST", path+"/reset", "").Status)
	converse(t, a, 6, 7)
	assert.Equal(t, []api.TurnState{whole, whole, whole, whole}, states())

	latest := decode[api.ThreadDetail](t, g.Do(g.AdminToken, "POST", path+"/fold", ""), 200)
	assert.Equal(t, api.Latest, *latest.Pending[0].At)
	converse(t, a, 7, 8)
	assert.Equal(t, []api.TurnState{folded, folded, folded, folded}, states())

	require.Equal(t, 204, g.Do(g.AdminToken, "DELETE", path, "").Status)
	refused(t, g.Do(g.AdminToken, "GET", path, ""), 404, "no such thread")
	converse(t, a, 8, 9)
	assert.Empty(t, g.Simulator.Rejections())
}

func TestThreadsShowSizesButNoContent(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	a := g.Agent(member)
	_, err := a.Turn(t.Context(), "Rename the confidential module (2 steps)", agent.Work{}.Run)
	require.NoError(t, err)
	mine, admins := converse(t, a, 1, 2).Thread, converse(t, g.Agent(g.AdminToken), 0, 1).Thread

	list := func(token, query string) (ids []string, next string) {
		page := decode[api.ThreadPage](t, g.Do(token, "GET", "/admin/v1/threads"+query, ""), 200)
		for _, thread := range page.Threads {
			ids = append(ids, thread.ID)
		}
		return ids, page.NextCursor
	}
	first, next := list(g.AdminToken, "?limit=1")
	second, _ := list(g.AdminToken, "?cursor="+next)
	assert.ElementsMatch(t, []string{mine, admins}, append(first, second...))
	for token, query := range map[string]string{member: "", g.AdminToken: "?user=Member-A"} {
		ids, _ := list(token, query)
		assert.Equal(t, []string{mine}, ids)
	}
	refused(t, g.Do(member, "GET", "/admin/v1/threads?user=admin", ""), 404, "no such user")

	reply := g.Do(g.AdminToken, "GET", "/admin/v1/threads/"+mine, "")
	assert.NotContains(t, reply.Body+g.Log(), "confidential")
	thread := decode[api.ThreadDetail](t, reply, 200)
	assert.Equal(t, "member-a", thread.User)
	require.Len(t, thread.Turns, 2)
	assert.Positive(t, thread.Turns[0].Tokens)
	assert.NotEmpty(t, thread.Turns[0].Tools)
	assert.Equal(t, api.TurnStateLive, thread.Turns[1].State)
}

func TestSettingsSteerTheNextRequest(t *testing.T) {
	t.Parallel()
	g := start(t)
	a := g.Agent(g.AdminToken)
	assert.Zero(t, converse(t, a, 0, 4).CutTurn)
	require.Equal(t, 200, g.Do(g.AdminToken, "PUT", "/admin/v1/settings", `{"mode":"rolling","keep":1,"budget":1}`).Status)
	assert.Equal(t, 3, converse(t, a, 4, 5).CutTurn)
}
