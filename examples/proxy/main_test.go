package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
	"github.com/pleat-gateway/pleat/pleattest"
)

func TestFileStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	pleattest.TestStore(t, func(t *testing.T) (pleat.Store, pleat.Owner, pleat.Owner) {
		store, err := openFileStore(t.TempDir())
		require.NoError(t, err)
		return store, pleat.Owner{User: "a"}, pleat.Owner{User: "b"}
	})
}

func TestAFoldedConversationSurvivesARestart(t *testing.T) {
	t.Parallel()
	dir, work := t.TempDir(), agent.Work{Seed: 1, ResultBytes: 8000}
	sim := simulator.New(simulator.Config{Script: work.Script})
	api := httptest.NewServer(sim)
	defer api.Close()
	client := agent.New(agent.Config{Header: http.Header{"X-Api-Key": {"made-up"}}})
	for turn, steps := range []int{40, 0} {
		handler, err := proxy(dir, api.URL)
		require.NoError(t, err)
		server := httptest.NewServer(handler)
		client.BaseURL = server.URL
		_, err = client.Turn(t.Context(), work.Prompt(turn, steps), work.Run)
		server.Close()
		require.NoError(t, err)
	}
	assert.True(t, sim.Last().Sees("Pleat fold"))
	assert.Positive(t, sim.Last().Usage.CacheRead)
	assert.Empty(t, sim.Rejections())
}
