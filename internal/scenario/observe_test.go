package scenario

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestObserveIsWithinATenthOfAuto(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		markers agent.Markers
		pause   time.Duration
		turns   int
		adjust  func(*pleat.Settings)
	}{
		"five minutes":       {markers: agent.ShortMarkers},
		"one hour":           {markers: agent.LongMarkers},
		"no markers":         {markers: agent.NoMarkers},
		"pauses":             {markers: agent.ShortMarkers, pause: 10 * time.Minute},
		"pauses in the hour": {markers: agent.LongMarkers, pause: 10 * time.Minute},
		"long turns":         {markers: agent.ShortMarkers, turns: 2},
		"no cuts in a turn":  {markers: agent.ShortMarkers, turns: 2, adjust: func(s *pleat.Settings) { s.MidTurn = false }},
		"a client that compacts later than expected": {markers: agent.ShortMarkers, adjust: func(s *pleat.Settings) { s.ClientCompactAt = 150_000 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			work := func(mode pleat.Mode) []exchange {
				s := inMode(mode)
				if c.adjust != nil {
					c.adjust(&s)
				}
				w := newWorld(t, s, wide)
				client := w.client(agent.Config{Markers: c.markers})
				turns := cmp.Or(c.turns, 5)
				for _, turn := range []string{"A", "B", "C", "D", "E"}[:turns] {
					client.heavy(turn, 100/turns)
					w.pause(c.pause)
				}
				return client.log
			}
			observed := work(pleat.ModeObserve)
			saved, foretold, rework := bill(observed)-bill(work(pleat.ModeAuto)), 0.0, 0.0
			for _, x := range observed {
				foretold, rework = foretold+x.note.Observed.Saved, rework+x.note.Observed.Rework
			}
			t.Logf("saved $%.2f, foretold $%.2f after $%.2f for rework", saved, foretold, rework)
			// The scripted agent never reads anything again.
			assert.InEpsilon(t, saved, foretold+rework, 0.1)
			assert.Less(t, foretold, saved)
		})
	}
}
