package pleat_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
)

func TestEachHookReplacesItsPart(t *testing.T) {
	t.Parallel()
	sim := simulator.New(simulator.Config{})
	engine, err := pleat.New(pleat.Config{Transport: sim, Record: func(pleat.Call) { t.Error("the hook replaces this") }})
	require.NoError(t, err)
	var calls []pleat.Call
	handler := engine.Handler(func(r *http.Request) (pleat.Caller, error) {
		if r.Header.Get("User") == "" {
			return pleat.Caller{}, errors.New("who are you?")
		}
		return pleat.Caller{Key: pleat.Key{Secret: "key"}}, nil
	}, pleat.Hooks{
		ThreadID: func(*http.Request) string { return "mine" },
		Window:   func(context.Context, string) int { return 123_456 },
		Sources: func(*http.Request) pleat.Sources {
			return pleat.Sources{History: []byte(`[{"role":"user","content":"The walrus sleeps in bay nineteen."},{"role":"assistant","content":"Yes."}]`)}
		},
		Record: func(c pleat.Call) { calls = append(calls, c) },
		Rewrite: func(_ context.Context, _, folded []byte, _ pleat.Note) ([]byte, error) {
			return bytes.ReplaceAll(folded, []byte("It builds."), []byte("Replaced.")), nil
		},
	})
	serve := func(user string) int {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/messages", bytes.NewReader(history("Where does the walrus sleep?")))
		request.Header = http.Header{"User": {user}, "Anthropic-Version": {"2023-06-01"}}
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Code
	}
	assert.Equal(t, http.StatusUnauthorized, serve(""))
	require.Equal(t, http.StatusOK, serve("member"))
	require.Len(t, calls, 1)
	assert.Equal(t, pleat.RefOf(pleat.Owner{}, "mine").Thread, calls[0].Note.Thread)
	assert.Equal(t, 123_456, calls[0].Note.Window)
	assert.True(t, sim.Last().Sees("bay nineteen"))
	assert.True(t, sim.Last().Sees("Replaced."))
}

func TestMiddlewareStreamsUnderTheSDKsOwnKeyAndURL(t *testing.T) {
	t.Parallel()
	sim := simulator.New(simulator.Config{Keys: []string{"the SDK's"}})
	api := httptest.NewServer(http.StripPrefix("/prefix", sim))
	defer api.Close()
	engine, err := pleat.New(pleat.Config{Upstream: "http://unused.invalid", Transport: sim})
	require.NoError(t, err)
	var reply *http.Response
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(api.URL+"/prefix/"), option.WithAPIKey("the SDK's"),
		option.WithResponseInto(&reply), option.WithMiddleware(engine.Middleware(pleat.Caller{}, pleat.Hooks{})))
	sim.Queue(simulator.Say(simulator.Text("Hello there.")))
	stream := client.Messages.NewStreaming(t.Context(), anthropic.MessageNewParams{
		Model: "claude-opus-5-6", MaxTokens: 64, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hi."))},
	})
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		require.NoError(t, message.Accumulate(stream.Current()))
	}
	require.NoError(t, stream.Err())
	assert.Equal(t, "Hello there.", message.Content[0].Text)
	var note pleat.Note
	require.NoError(t, json.Unmarshal([]byte(reply.Header.Get(pleat.NoteHeader)), &note))
	assert.Equal(t, 1_000_000, note.Window)

	_, err = client.Models.List(t.Context(), anthropic.ModelListParams{})
	require.NoError(t, err)
}

func TestASideCallNeverMovesTheCutAndAGuideIsGivenOnce(t *testing.T) {
	t.Parallel()
	engine, err := pleat.New(pleat.Config{})
	require.NoError(t, err)
	request := pleat.Request{Thread: "t", Body: history("Thanks."), Sources: pleat.Sources{Guide: "The transcript is in ./notes."}}
	_, err = engine.Rewrite(t.Context(), request)
	require.NoError(t, err)
	require.NoError(t, engine.Fold(t.Context(), pleat.RefOf(request.Owner, "t"), pleat.Latest, nil))
	for _, side := range []bool{true, false} {
		request.Side = side
		rewrite, err := engine.Rewrite(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, side, bytes.Equal(rewrite.Body, request.Body))
		assert.Equal(t, !side, strings.Count(string(rewrite.Body), request.Sources.Guide) == 1)
	}
}
