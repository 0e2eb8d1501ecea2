package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// delegate plays a turn in which a subagent sees a line that it does not report. A forked one
// begins with a copy of the history.
func (c *client) delegate(name, line string, forked bool) {
	c.w.t.Helper()
	call := "toolu_agent" + name
	c.Prompt("Delegate.")
	c.send(simulator.ToolUse(call, "Agent", `{"prompt":"`+task(name, 1)+`"}`))
	sub := c.w.adopt(c.Subagent(name))
	if forked {
		sub = c.w.adopt(c.Clone())
		sub.AgentID = name
		sub.Results(agent.Result{ID: call, Text: "Fork started."})
	}
	sub.outputs[name+"0"] = line
	sub.turns(name, 1)
	c.Results(agent.Result{ID: call, Text: "All is well."})
	c.send(simulator.Text("Done."))
	c.w.engine.Wait()
}

func TestAForkRecallsTheSubagentsFromBeforeItParted(t *testing.T) {
	t.Parallel()
	for _, forked := range []bool{false, true} {
		w := newWorld(t, inMode(pleat.ModeAuto), wide)
		c := buried(w, agent.Config{Hints: true})
		c.delegate("S", "the narwhal docks at pier seven", forked)
		fork := w.adopt(c.Fork())
		c.delegate("T", "the narwhal docks at pier eight", forked)
		x := fork.tell("At which pier does the narwhal dock?")
		assertSees(t, x, "pier seven")
		assertHides(t, x, "pier eight")
		fork.compact("Summary.", 0)
		fork.tell("Go on.")
		assert.Contains(t, fork.search("narwhal"), "pier seven")
	}
}

func TestAForkedSubagentsCopyOfTheHistoryIsNotItsWork(t *testing.T) {
	t.Parallel()
	c := buried(newWorld(t, inMode(pleat.ModeAuto), wide), agent.Config{Hints: true})
	c.delegate("S", "the narwhal docks at pier seven", true)
	x := c.tell(walrus)
	assertSees(t, x, secretLine)
	assertHides(t, x, "a subagent's Bash: A1")
	assert.NotContains(t, c.search("walrus"), "a subagent's")
	assert.Contains(t, c.search("narwhal"), "a subagent's Bash: S0")
}
