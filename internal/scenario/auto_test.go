package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// These tests leave wide margins, so that they hold the rules of mode auto and not its thresholds.

const introduction = "folds runs of old tool calls"

func markerKinds() map[string]agent.Markers {
	return map[string]agent.Markers{"five minutes": agent.ShortMarkers, "one hour": agent.LongMarkers, "no markers": agent.NoMarkers}
}

// heavy plays turns whose steps print about 3,000 tokens each.
func (c *client) heavy(names string, steps int) []exchange {
	c.w.t.Helper()
	for name := range strings.FieldsSeq(names) {
		for step := range steps {
			command := fmt.Sprint(name, step)
			c.outputs[command] = output(command) + "\n" + filler(2000)
		}
	}
	return c.turns(names, steps)
}

// longWork plays about 300,000 tokens of work in a world of its own.
func longWork(t *testing.T, mode pleat.Mode, markers agent.Markers) []exchange {
	t.Helper()
	return newWorld(t, inMode(mode), wide).client(agent.Config{Markers: markers}).heavy("A B C D E", 20)
}

// cuts returns the exchanges that report a new edit and do not extend the one before.
func cuts(xs []exchange) []exchange {
	return slices.DeleteFunc(edits(xs), func(x exchange) bool { return x.Extends })
}

func bill(xs []exchange) (dollars float64) {
	for _, x := range xs {
		price, _ := pleat.DefaultPrices().Of(x.Request.Model)
		dollars += price.Dollars(prices.Tokens(x.Usage))
	}
	return dollars
}

// lifetimes lists those of a request's markers, in order.
func (x exchange) lifetimes() (all []time.Duration) {
	blocks := slices.Clone(x.Request.System)
	for _, m := range x.Request.Messages {
		blocks = append(blocks, m.Content...)
	}
	for _, b := range blocks {
		if b.TTL() > 0 {
			all = append(all, b.TTL())
		}
	}
	return all
}

func (x exchange) insideATurn() bool { return x.Request.LastUser().Has("tool_result") }

func TestAutoLeavesAloneWhatIsTooShortToGain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pleat.DefaultSettings(), wide)
	require.Equal(t, pleat.ModeAuto, w.settings.Mode)
	for _, markers := range []agent.Markers{agent.ShortMarkers, agent.LongMarkers} {
		c := w.client(agent.Config{Markers: markers})
		c.turns("A B", 2)
		w.pause(2 * time.Hour)
		c.ask("C")
		assertUntouched(t, c.log...)
	}
	assertUntouched(t, w.client(agent.Config{Markers: agent.NoMarkers}).ask("D"))
}

func TestAutoIsCheaperThanDirectAndObserveForetellsIt(t *testing.T) {
	t.Parallel()
	for name, markers := range markerKinds() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			observed, auto := longWork(t, pleat.ModeObserve, markers), longWork(t, pleat.ModeAuto, markers)
			// Untouched requests cost what they would with no gateway.
			assertUntouched(t, observed...)
			assert.Empty(t, edits(observed))
			assert.Less(t, bill(auto), 0.85*bill(observed))
			assertRemembers(t, auto[len(auto)-1], "A B C D")

			foretold := 0.0
			for _, x := range observed {
				require.NotNil(t, x.note.Observed)
				foretold += x.note.Observed.Saved
			}
			saved := bill(observed) - bill(auto)
			t.Logf("direct $%.2f, auto $%.2f, saved $%.2f, foretold $%.2f", bill(observed), bill(auto), saved, foretold)
			assert.InEpsilon(t, saved, foretold, 0.5)
			assert.Nil(t, auto[len(auto)-1].note.Observed)
		})
	}
}

func TestObserveEditsNothingEvenAtTheLimit(t *testing.T) {
	t.Parallel()
	s := inMode(pleat.ModeObserve)
	s.ClientCompactAt = 20_000
	w := newWorld(t, s, wide)
	c := w.client(agent.Config{})
	c.heavy("A", 15)
	w.pause(time.Hour)
	c.Prompt("What was the checksum of A2.tar?")
	x := c.send()
	assertUntouched(t, c.log...)
	assert.Less(t, x.note.Observed.Estimate, x.note.Original)
}

func TestAutoCutsInsideATurnUnlessMidTurnIsOff(t *testing.T) {
	t.Parallel()
	for _, midTurn := range []bool{true, false} {
		t.Run(fmt.Sprint(midTurn), func(t *testing.T) {
			t.Parallel()
			s := inMode(pleat.ModeAuto)
			s.MidTurn = midTurn
			c := newWorld(t, s, wide).client(agent.Config{})
			xs := c.heavy("A", 70)
			if !midTurn {
				assertUntouched(t, xs...)
				assert.EqualValues(t, "cost", c.ask("B").note.Edit)
				return
			}
			require.NotEmpty(t, cuts(xs))
			assert.Less(t, len(cuts(xs)), len(xs)/5, "a cut has to pay for itself")
			for _, x := range cuts(xs) {
				assert.EqualValues(t, "cost", x.note.Edit)
				assert.True(t, x.insideATurn())
				assert.GreaterOrEqual(t, len(strings.Fields(x.whole())), 3)
				assertSees(t, x, task("A", 70))
			}
		})
	}
}

func TestAutoCutsForFreeOnceTheCacheHasExpired(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		markers agent.Markers
		pause   time.Duration
		want    string
	}{
		{agent.ShortMarkers, time.Minute, ""},
		{agent.ShortMarkers, 10 * time.Minute, "cold"},
		{agent.LongMarkers, 2 * time.Hour, "cold"},
	} {
		t.Run(c.pause.String(), func(t *testing.T) {
			t.Parallel()
			// One large result, so that there is much to fold and little rent has been paid on it.
			play := func(mode pleat.Mode) exchange {
				w := newWorld(t, inMode(pleat.ModeOff), wide)
				client := w.client(agent.Config{Markers: c.markers})
				client.outputs["A0"] = filler(25_000)
				client.turns("A", 3)
				w.settings.Mode = mode
				w.pause(c.pause)
				return client.ask("B")
			}
			x := play(pleat.ModeAuto)
			assert.EqualValues(t, c.want, x.note.Edit)
			assert.LessOrEqual(t, bill([]exchange{x}), bill([]exchange{play(pleat.ModeOff)}))
		})
	}
}

func TestDearerCacheReadsCutSooner(t *testing.T) {
	t.Parallel()
	firstCut := func(read float64) int {
		w := newWorld(t, inMode(pleat.ModeAuto), wide)
		w.prices = pleat.DefaultPrices()
		w.prices["claude-opus-5-6"] = pleat.Price{Input: 4, Output: 20, CacheRead: read}
		w.restart()
		all := cuts(w.client(agent.Config{}).heavy("A", 60))
		require.NotEmpty(t, all)
		return all[0].Seq
	}
	assert.Less(t, firstCut(1), firstCut(0.1))
}

func TestAutoCachesThePrefixForAnHourAndTheTailForMinutes(t *testing.T) {
	t.Parallel()
	for name, markers := range markerKinds() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inMode(pleat.ModeAuto), wide)
			c := w.client(agent.Config{Markers: markers})
			c.ask("A")
			require.NotEmpty(t, cuts(c.heavy("B C", 25)))
			x := c.last()
			all := x.lifetimes()
			require.GreaterOrEqual(t, len(all), 3)
			assert.Equal(t, append(slices.Repeat([]time.Duration{time.Hour}, len(all)-1), 5*time.Minute), all)
			for i, x := range c.log {
				if i > 0 && x.note.Folded > 0 && x.note.Edit == "" {
					assert.Equal(t, c.log[i-1].Usage.Prompt(), x.Usage.CacheRead, "call %d misses the cache", x.Seq)
				}
			}
			w.pause(30 * time.Minute)
			assert.Greater(t, c.ask("D").Usage.CacheRead, c.log[0].Usage.Prompt(), "the folded prefix outlasts a pause")
		})
	}
}

func TestAutoCachesForAClientThatDoesNot(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeAuto), wide).client(agent.Config{Markers: agent.NoMarkers})
	xs := c.heavy("A", 6)
	require.Len(t, edits(xs), 1)
	assert.EqualValues(t, "markers", edits(xs)[0].note.Edit)
	assert.Empty(t, cuts(xs))
	assert.Positive(t, c.last().Usage.CacheRead)
	assert.Equal(t, 2, c.last().thoughts(), "markers invalidate no thinking")
}

func TestTheModelIsToldOnceAndNotInItsOwnVoice(t *testing.T) {
	t.Parallel()
	xs := longWork(t, pleat.ModeAuto, agent.ShortMarkers)
	require.Greater(t, len(cuts(xs)), 1)
	for _, x := range cuts(xs) {
		assert.Equal(t, 1, strings.Count(x.Request.Text(), introduction))
		assert.True(t, slices.ContainsFunc(x.Request.Blocks("tool_result"), func(b simulator.Block) bool {
			return strings.Contains(simulator.Message{Content: b.Content}.Text(), introduction)
		}))
		for _, m := range x.Request.Messages {
			if m.Role != "user" {
				assert.NotContains(t, m.Text(), "Pleat")
			}
		}
	}
}
