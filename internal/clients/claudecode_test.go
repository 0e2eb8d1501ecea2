//go:build claudecode

package clients_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestClaudeCodeAcrossCutFoldAndPin(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, c *claudeCode) {
		c.foldAndPin()
		c.resume()
		assert.Empty(t, c.turn().Edit)
		c.assertWhole(0, 0, 3, 4, 5)
		assert.True(t, c.Simulator.Last().Sees(projectRule))
		const callsPerTurn = stepsPerTurn * 3 / 2
		assert.Len(t, c.Simulator.Last().Request.Blocks("tool_use"), 4*callsPerTurn+2,
			"each of the two folded turns keeps one call, whatever reminders the client put into its results")
	})
}

func TestClaudeCodeAcrossCompact(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, c *claudeCode) {
		c.rolling()
		c.turn()
		c.turn()
		before := c.turn()

		c.say("/compact")
		notes := c.takeNotes()
		require.Len(t, notes, 1)
		assert.True(t, notes[0].Side)
		assert.Equal(t, engine.ActionCompact, notes[0].Action, "the summary is made from the folded history")

		assert.Equal(t, before.Thread, c.turn().Thread)
		c.turn()
		c.turn()
		c.assertWhole(3, 4, 5)
		assert.True(t, c.Simulator.Last().Sees("Several parts of the logs have been reviewed."))
		assert.Equal(t, "[compacted compacted compacted folded folded whole live]", c.states(), "the summary opens a turn of its own")
	})
}

func TestClaudeCodeAcrossAModelSwitch(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, c *claudeCode) {
		c.foldAndPin()
		c.say("/model " + map[string]string{opus: haiku, haiku: opus}[c.model])
		require.Equal(t, finalReply(c.turns), c.say(prompt(c.turns)))
		c.turns++
		c.assertWhole(0, 0, 3, 4, 5)
		assert.NotEqual(t, c.model, c.Simulator.Last().Request.Model)
	})
}

func TestClaudeCodeKeepsWhatTheUserAddedToATurn(t *testing.T) {
	t.Parallel()
	const midWork = "Leave worker 3 out."
	say, text, call := simulator.Say, simulator.Text, simulator.ToolUse
	eachVariant(t, func(t *testing.T, c *claudeCode) {
		c.rolling()
		thread := c.turn().Thread

		release, before := make(chan struct{}), c.Simulator.Last().Seq
		c.Simulator.Inject(simulator.Messages, simulator.Stall(release))
		c.Simulator.Queue(
			say(call("", "Bash", `{"command":"sleep 1; cat part-7-0.log"}`)),
			say(call("", "Skill", `{"skill":"triage"}`)),
			say(call("", "Agent", `{"description":"Count","prompt":"Count the workers.","subagent_type":"general-purpose","run_in_background":false}`)),
			say(text("There are seven.")),
			say(text("Triaged.")))
		require.NoError(t, c.enter("Triage the logs."))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := c.Simulator.Wait(ctx, func(call simulator.Call) bool { return call.Seq > before && call.Stalled })
		require.NoError(t, err)
		require.NoError(t, c.enter(midWork))
		close(release)
		require.Equal(t, "Triaged.", c.result())
		notes := c.takeNotes()
		require.Len(t, notes, 5)
		assert.NotEqual(t, thread, notes[3].Thread, "a subagent has its own thread")

		c.say("/recap")
		assert.True(t, c.takeNotes()[0].Side)

		c.admin(http.MethodPost, "/threads/"+thread+"/fold", `{"at":"latest"}`)
		c.turn()
		last := c.Simulator.Last()
		assert.False(t, last.Sees(fileText("part-7-0.log")[:2000]))
		for _, words := range []string{"Triage the logs.", midWork, skillText, projectRule, "Triaged."} {
			assert.True(t, last.Sees(words), words)
		}
	})
}
