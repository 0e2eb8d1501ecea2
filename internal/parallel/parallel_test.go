package parallel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachNumberIsWorkedOnce(t *testing.T) {
	t.Parallel()
	for _, n := range []int{0, 1, 2, 1000} {
		calls := make([]int, n)
		For(n, func(i int) { calls[i]++ })
		assert.Equal(t, slices.Repeat([]int{1}, n), calls)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	t.Parallel()
	calm, failing := func() {}, func() { panic("broken") }
	assert.PanicsWithValue(t, "broken", func() { Do(calm, failing) })
	assert.PanicsWithValue(t, "broken", func() { Do(failing, calm) })
}
