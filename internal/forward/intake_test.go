package forward

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat/internal/engine"
)

func TestABurstIsReadInTurnsThatNoSlowRequestKeeps(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b, start := newBudget(800*intakeShare, time.Minute), time.Now()
		var claims []*claim
		arrive := func(user string, bytes int64) {
			c := b.claim(engine.Owner{User: user})
			assert.NoError(t, c.grow(t.Context(), bytes))
			c.pace(t.Context())
			claims = append(claims, &c)
		}
		arrive("member-a", 1000) // it finds the budget empty
		for range 4 {
			arrive("member-a", 200)
		}
		arrive("member-b", 200)
		claims[1].ready()
		arrive("member-a", 200)
		assert.Zero(t, time.Since(start))
		arrive("member-a", 200)
		assert.Equal(t, intakeHold, time.Since(start))
		for _, c := range claims {
			c.release()
		}
		assert.Zero(t, b.taken.Load())
		assert.True(t, b.intake.TryAcquire(800))
	})
}
