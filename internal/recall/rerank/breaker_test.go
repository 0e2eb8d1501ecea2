package rerank_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/recall/rerank"
)

var errRefused = errors.New("refused")

// scripted takes the time that its query names, and fails if it is given no document.
type scripted struct{}

func (scripted) Rerank(ctx context.Context, r recall.Ranking) ([]int, error) {
	takes, _ := time.ParseDuration(r.Query)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(takes):
	}
	if len(r.Documents) == 0 {
		return nil, errRefused
	}
	return []int{0}, nil
}

func TestBreakerSkipsOnlyARerankerThatKeepsStalling(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		guarded := rerank.WithBreaker(scripted{})
		expect := func(times int, want error, takes string, documents ...string) {
			t.Helper()
			for range times {
				ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
				if errors.Is(want, context.Canceled) {
					time.AfterFunc(3*time.Second, cancel)
				}
				_, err := guarded.Rerank(ctx, recall.Ranking{Query: takes, Documents: documents})
				cancel()
				assert.ErrorIs(t, err, want)
			}
		}
		expect(5, errRefused, "1s")
		expect(5, context.Canceled, "1h")
		expect(2, context.DeadlineExceeded, "1h")
		expect(5, nil, "3s", "slow, but in time")

		expect(2, context.DeadlineExceeded, "1h")
		expect(1, errRefused, "3s")
		opened := time.Now()
		expect(5, recall.ErrSkipped, "1s", "a document")
		assert.Zero(t, time.Since(opened))

		time.Sleep(61 * time.Second)
		go expect(1, context.DeadlineExceeded, "1h")
		synctest.Wait()
		expect(1, recall.ErrSkipped, "1s", "while the one trial runs")
		time.Sleep(30 * time.Second)
		expect(1, recall.ErrSkipped, "1s", "after the trial has stalled")

		time.Sleep(time.Minute)
		expect(5, nil, "1s", "it has recovered")
	})
}
