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
		b, start := newBudget(100*intakeShare, time.Minute), time.Now()
		arrive := func() *claim {
			c := b.claim(engine.Owner{})
			assert.NoError(t, c.grow(t.Context(), 50))
			c.pace(t.Context())
			return &c
		}
		claims := []*claim{arrive(), arrive(), arrive(), arrive(), arrive()} // three find the budget nearly empty
		claims[3].ready()
		claims = append(claims, arrive())
		assert.Zero(t, time.Since(start))
		claims = append(claims, arrive())
		assert.Equal(t, intakeHold, time.Since(start))
		for _, c := range claims {
			c.release()
		}
		assert.Zero(t, b.taken.Load())
		assert.True(t, b.intake.bytes.TryAcquire(100))
	})
}
