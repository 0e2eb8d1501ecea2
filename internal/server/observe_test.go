package server_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestMetricsNeedAnOperatorAndMatchTheUpstream(t *testing.T) {
	t.Parallel()
	g := start(t)
	member := g.AddUser("member-a", api.RoleMember).Token
	assert.Equal(t, 401, g.Do("", "GET", "/metrics", "").Status)
	for _, token := range []string{member, g.AddUser("second-admin", api.RoleAdmin).Token} {
		refused(t, g.Do(token, "GET", "/metrics", ""), 403, "operator")
	}

	putSettings(t, g, g.AdminToken, "", foldEagerly)
	thread := converse(t, g.Agent(member), 0, 5).Thread
	calls := g.Simulator.Calls(simulator.Messages)
	require.Len(t, g.Simulator.Ledger(), 1)
	var page string
	for account, billed := range g.Simulator.Ledger() {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			page = g.Do(g.AdminToken, "GET", "/metrics", "").Body
			assert.Contains(c, page, fmt.Sprintf("pleat_requests_total{route=\"messages\",status=\"200\"} %d\n", len(calls)))
			assert.Contains(c, page, fmt.Sprintf("pleat_upstream_calls_total{purpose=\"messages\",status=\"200\"} %d\n", len(calls)))
			assert.Contains(c, page, fmt.Sprintf("pleat_tokens_total{class=\"output\",model=%q} %d\n", account.Model, billed.Output))
		}, patience, tick)
	}
	for _, name := range []string{`pleat_edits_total{reason="rolling"}`, "pleat_database_connections_max", "go_goroutines"} {
		assert.Contains(t, page, "\n"+name+" ")
	}
	for _, private := range []string{"member-a", thread, gatewaytest.TeamKey} {
		assert.NotContains(t, page, private)
	}
	for _, name := range regexp.MustCompile(`# TYPE (pleat_\w+)`).FindAllStringSubmatch(page, -1) {
		assert.Contains(t, manual(t, "monitoring.md"), "`"+name[1]+"`")
	}
}

func TestEachRequestLogsOneLineWithoutContent(t *testing.T) {
	t.Parallel()
	g := start(t)
	thread := noteOf(t, say(g, g.AdminToken, "X-Thread-Id", "logged")).Thread
	g.Simulator.Inject(simulator.Messages, simulator.Status(529, "private words"), simulator.CutAfter(1))
	require.Equal(t, 529, say(g, g.AdminToken).Status)
	cut, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"/v1/messages", strings.NewReader(hello))
	require.NoError(t, err)
	cut.Header.Set("X-Api-Key", g.AdminToken)
	cut.Header.Set("Anthropic-Version", "2023-06-01")
	if reply, err := http.DefaultClient.Do(cut); err == nil {
		defer reply.Body.Close()
	}
	require.Equal(t, 404, g.Do("", "GET", "/private?private", "").Status)
	g.Stop()

	log := g.Log()
	assert.Equal(t, 4, strings.Count(log, "msg=request "), log)
	assert.Regexp(t, `level=DEBUG msg=request route=messages .*status=200 .*tenant=default user=admin request_id=\S+ note=.*`+thread, log)
	assert.Regexp(t, `level=WARN msg=request route=messages .*status=529`, log)
	assert.Regexp(t, `level=WARN msg=request route=messages .*aborted=true`, log)
	assert.Regexp(t, `level=WARN msg=request route=unknown .*status=404`, log)
	for _, private := range []string{"hello", "private", g.AdminToken, gatewaytest.TeamKey} {
		assert.NotContains(t, log, private)
	}
}
