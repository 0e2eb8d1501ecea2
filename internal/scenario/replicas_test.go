package scenario

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestTwoEnginesTakeTurnsOnOneThread(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), wide)
	other, _ := w.replica()
	c := w.client(agent.Config{})
	for _, name := range strings.Fields("A B C D") {
		c.Prompt(task(name, 4))
		for range 5 {
			c.via = []*pleat.Engine{w.engine, other}[len(c.log)%2]
			if x := c.steps(1); x.note.Edit == "" {
				assertSteady(t, x)
			}
		}
	}
	assert.NotEmpty(t, edits(c.log))
	assertHides(t, c.last(), output("A0"), output("B0"))

	c.via = w.engine
	c.ask("E")
	require.NoError(t, w.engine.Pin(t.Context(), c.ref(), 0))
	c.via = other
	assertSees(t, c.ask("F"), output("A0"))
	require.NoError(t, w.engine.Delete(t.Context(), c.ref()))
	w.settings.Mode = pleat.ModeOff
	assertSees(t, c.ask("G"), output("B0"))
}

func TestEnginesThatRaceToCutAgreeOnOneEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeOff), wide)
	c := w.client(agent.Config{})
	c.turns("A B", 4)
	c.Prompt(task("C", 0))
	w.settings = eager()
	var racers sync.WaitGroup
	from := len(w.sim.Calls(simulator.Messages))
	notes := make([]exchange, 4)
	for i := range notes {
		twin := w.adopt(c.Clone())
		twin.via, _ = w.replica()
		racers.Go(func() {
			_, err := twin.Run(t.Context(), twin.tool)
			assert.NoError(t, err)
			notes[i] = twin.last()
		})
	}
	racers.Wait()
	assert.Len(t, edits(notes), 1)
	x := c.send()
	assert.Equal(t, "B2 B3", x.whole())
	for _, call := range w.sim.Calls(simulator.Messages)[from:] {
		assert.Equal(t, string(x.Body), string(call.Body))
	}
}

func TestACachedThreadGoesOnThroughAnOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, eager(), wide)
	c := w.client(agent.Config{})
	require.NotEmpty(t, edits(c.turns("A B", 4)))

	w.setOutage(true)
	for _, x := range c.turns("C D", 4) {
		assert.True(t, x.note.Degraded)
		assertSteady(t, x)
		assertHides(t, x, output("A0"))
	}
	require.Error(t, w.engine.Fold(t.Context(), c.ref(), pleat.Latest, nil))

	w.setOutage(false)
	x := c.ask("E")
	assert.False(t, x.note.Degraded)
	assert.Equal(t, "D2 D3", x.whole())
}

func TestAThreadThatIsNotCachedGetsARetryable503InAnOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	known, fresh := foldedClient(w, agent.Config{}), w.client(agent.Config{})
	w.restart()
	w.setOutage(true)
	calls := len(w.sim.Calls(simulator.Messages))
	for _, c := range []*client{known, fresh} {
		c.Prompt(task("D", 0))
		resp, err := c.Send(t.Context())
		require.NoError(t, err)
		assert.Equal(t, http.StatusServiceUnavailable, resp.Status)
		assert.NotEqual(t, "false", resp.Header.Get("X-Should-Retry"))
		assert.Contains(t, string(resp.Body), `"type":"error"`)
	}
	assert.Len(t, w.sim.Calls(simulator.Messages), calls, "nothing goes upstream")

	w.setOutage(false)
	assertSteady(t, known.send())
	assertUntouched(t, fresh.send())
}
