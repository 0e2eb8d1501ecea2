package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestAClientFoldsItsOwnThread(t *testing.T) {
	t.Parallel()
	work := agent.Work{Seed: 1}
	api := httptest.NewServer(simulator.New(simulator.Config{Script: work.Script}))
	defer api.Close()
	handler, err := routes(api.URL)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	client := agent.New(agent.Config{BaseURL: server.URL, Header: http.Header{"X-Api-Key": {"made-up"}}})
	turn := func(n int) (note pleat.Note) {
		replies, err := client.Turn(t.Context(), work.Prompt(n, 2), work.Run)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(replies[0].Header.Get(pleat.NoteHeader)), &note))
		return note
	}
	thread := turn(0).Thread
	for key, want := range map[string]int{"another": http.StatusNotFound, "made-up": http.StatusAccepted} {
		request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/threads/"+thread+"/fold", nil), httptest.NewRecorder()
		request.Header.Set("X-Api-Key", key)
		handler.ServeHTTP(recorder, request)
		assert.Equal(t, want, recorder.Code)
	}
	assert.Equal(t, 1, turn(1).Folded)
}
