//go:build claudecode

package clients_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/gateway/gatewaytest"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

// leave folds a conversation, then resumes it straight at api and takes two more turns.
func (c *claudeCode) leave(api *simulator.Simulator) {
	c.rolling()
	for range 5 {
		c.turn()
	}
	c.assertWhole(0, 3, 4)
	direct := httptest.NewServer(api)
	c.t.Cleanup(direct.Close)
	c.access = []string{"ANTHROPIC_BASE_URL=" + direct.URL, "ANTHROPIC_API_KEY=" + gatewaytest.TeamKey}
	c.resume()
	for range 2 {
		require.Equal(c.t, finalReply(c.turns), c.say(prompt(c.turns)))
		c.turns++
	}
	assert.Empty(c.t, c.takeNotes())
}

func TestClaudeCodeLeavesWithItsWholeHistory(t *testing.T) {
	t.Parallel()
	for model, rejections := range map[string]int{opus: 1, haiku: 0} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			c := newClaudeCode(t, variant{model: model, hints: true})
			c.rejections = rejections
			c.leave(c.Simulator)
			c.assertWhole(0, 0, 1, 2, 3, 4, 5, 6)
			for _, rejection := range c.Simulator.Rejections() {
				assert.Contains(t, rejection, "The block is bound to a different conversation")
			}
		})
	}
}

func TestClaudeCodeLeavesWithAHistoryBeyondTheWindow(t *testing.T) {
	t.Parallel()
	c := newClaudeCode(t, variant{model: opus, hints: true})
	api := simulator.New(simulator.Config{Models: simulator.WithWindow(75_000, 0), Script: script(c.dir)})
	c.leave(api)
	assert.Contains(t, strings.Join(api.Rejections(), "\n"), "prompt is too long")
	assert.True(t, api.Last().Sees("Several parts of the logs have been reviewed."), "the client compacted")
}
