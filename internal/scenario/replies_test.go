package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// report is a long final reply, with a detail in its middle.
func report(turn int) string {
	return fmt.Sprintf("Report %d begins.\n%sThe quokka ledger %d is kept in vault_%d.\n%sShall I go on after report %d?",
		turn, filler(700), turn, turn, filler(700), turn)
}

// reporting plays the turns [from,to), each of which ends with a report, after one call if work is set.
func (c *client) reporting(from, to int, work bool) {
	c.w.t.Helper()
	for turn := from; turn < to; turn++ {
		c.Prompt(fmt.Sprintf("Please do part %d.", turn))
		if command := fmt.Sprint("P", turn); work {
			c.use("toolu_part"+command, "Bash", `{"command":"`+command+`"}`, agent.Result{Text: output(command)})
		}
		c.send(thought(), simulator.Text(report(turn)))
	}
}

func TestOldRepliesAreShortenedOnceTheWholeCacheHasExpired(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pleat.DefaultSettings(), wide)
	c := w.client(agent.Config{})
	c.reporting(0, 3, true)
	c.fold(pleat.Latest) // from here on the prefix is cached for an hour
	c.reporting(3, 4, false)
	c.reporting(4, 15, true)
	require.NoError(t, w.engine.Pin(t.Context(), c.ref(), 1))
	w.pause(10 * time.Minute)
	assertSees(t, c.ask("A"), report(0), report(2))

	w.pause(2 * time.Hour)
	x := c.ask("B")
	assert.EqualValues(t, "cold", x.note.Edit)
	for _, turn := range []int{0, 2, 4, 5} {
		assertHides(t, x, fmt.Sprint("vault_", turn, "."))
		assertSees(t, x, fmt.Sprintf("Please do part %d.", turn), fmt.Sprintf("Report %d begins.", turn), fmt.Sprintf("Shall I go on after report %d?", turn))
	}
	assertSees(t, x, report(1), report(3), report(6)) // pinned, the work itself, and the tenth from the end

	w.restart()
	assertSteady(t, c.ask("C"))
	assertSees(t, c.say("Where is quokka ledger 2 kept? Which vault?"), "vault_2.")
}

func TestOldRepliesGiveWayBeforeTheUsersWords(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
	turns := 0
	for ; turns == 0 || c.last().note.Fit == ""; turns++ {
		require.Less(t, turns, 100)
		c.reporting(turns, turns+1, false)
	}
	c.reporting(turns, turns+5, false)
	x := c.last()
	assert.Zero(t, x.note.Omitted)
	assert.Equal(t, turns+5, strings.Count(x.Request.Text(), "Please do part "))
	assertHides(t, x, report(1))
	assertSees(t, x, "Report 1 begins.", report(turns-6), "cut your oldest replies short")
}

func TestNoTurnIsDroppedIfShorterRepliesFit(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
	for turn := 0; turn == 0 || c.last().note.Fit == ""; turn++ {
		require.Less(t, turn, 100)
		c.Prompt(fmt.Sprintf("Please do part %d. %s", turn, filler(500)))
		c.send(simulator.Text(fmt.Sprintf("Report %d. %s", turn, filler(700))))
	}
	assert.Zero(t, c.last().note.Omitted)
}
