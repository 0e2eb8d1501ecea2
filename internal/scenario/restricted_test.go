package scenario

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestAProgrammaticCallCarriesNoMarker(t *testing.T) {
	t.Parallel()
	c := foldedClient(newWorld(t, inMode(pleat.ModeCompact), wide), agent.Config{Markers: agent.NoMarkers})
	c.Prompt("Run some code.")
	c.send(
		simulator.Raw(`{"type":"server_tool_use","id":"srvtoolu_code","name":"code_execution","input":{"code":"run()"}}`),
		simulator.Raw(`{"type":"tool_use","id":"toolu_inner","name":"Bash","input":{},"caller":{"type":"code_execution_20250825","tool_id":"srvtoolu_code"}}`))
	c.Results(agent.Result{ID: "toolu_inner", Text: "ok"})
	x := c.accepted(c.Post(t.Context(), simulator.Messages, c.Body()))
	for _, b := range append(x.Request.Blocks("tool_use"), x.Request.Blocks("tool_result")...) {
		assert.False(t, b.ID == "toolu_inner" && b.TTL() > 0)
	}
}

func TestADigestNeverReplacesAToolsetsResult(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{})
	c.Prompt("Browse.")
	c.send(simulator.Raw(`{"type":"tool_use","id":"toolu_tabs","name":"list_tabs","toolset_name":"browser","input":{}}`))
	c.Append("user", `{"type":"tool_result","tool_use_id":"toolu_tabs","toolset_name":"browser","content":[{"type":"browser_state","tabs":[]}]}`)
	c.send(simulator.Text("No tabs."))
	c.fold(pleat.Latest)
	x := c.ask("A")
	assertSees(t, x, "list_tabs")
	assert.Empty(t, x.Request.Blocks("tool_result"))
}

func TestARequestThatMustRepeatGetsNoNewEdit(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{})
	c.turns("A", 2)
	c.fold(pleat.Latest)
	c.Prompt("Again.")
	body := bytes.Replace(c.Body(), []byte(`{"model"`), []byte(`{"fallback_credit_token":"made-up","model"`), 1)
	assertUntouched(t, c.accepted(c.Post(t.Context(), simulator.Messages, body)))
	assert.Equal(t, 1, c.send(simulator.Text("Yes.")).note.Folded)
}

func TestAClientThatCachesOnlyItsSystemPromptGetsItsHistoryCached(t *testing.T) {
	t.Parallel()
	c := newWorld(t, pleat.DefaultSettings(), wide).client(agent.Config{Markers: agent.NoMarkers, System: "SYSTEM"})
	c.turns("A", 1)
	var x exchange
	for range 3 {
		c.Prompt(filler(3000))
		body := strings.Replace(string(c.Body()), `"text":"SYSTEM"`, `"text":"SYSTEM","cache_control":{"type":"ephemeral"}`, 1)
		x = c.accepted(c.Post(t.Context(), simulator.Messages, []byte(body)))
		c.Append("assistant", textBlock("Seen."))
	}
	assert.Greater(t, x.Usage.CacheRead, 6000)
}
