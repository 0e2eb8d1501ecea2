package simulator_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

type link struct {
	sim    *simulator.Simulator
	client *http.Client
	url    string
}

// eachLink runs a test over a socket and in process.
func eachLink(t *testing.T, config simulator.Config, test func(*testing.T, link)) {
	t.Helper()
	t.Run("socket", func(t *testing.T) {
		t.Parallel()
		sim := simulator.New(config)
		server := httptest.NewServer(sim)
		t.Cleanup(server.Close)
		test(t, link{sim, server.Client(), server.URL})
	})
	t.Run("in process", func(t *testing.T) {
		t.Parallel()
		sim := simulator.New(config)
		test(t, link{sim, &http.Client{Transport: sim}, "http://simulator.invalid"})
	})
}

func (l link) sdk(key string) anthropic.Client {
	return anthropic.NewClient(option.WithBaseURL(l.url), option.WithHTTPClient(l.client), option.WithAPIKey(key), option.WithMaxRetries(0))
}

type outcome struct {
	status int
	header http.Header
	body   string
	err    error
}

func (l link) post(ctx context.Context, r request) outcome {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url+"/v1/messages", strings.NewReader(r.body()))
	if err != nil {
		return outcome{err: err}
	}
	req.Header = http.Header{"X-Api-Key": {"key"}, "Anthropic-Version": {"2023-06-01"}, "Anthropic-Beta": {r.beta}}
	resp, err := l.client.Do(req)
	if err != nil {
		return outcome{err: err}
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return outcome{resp.StatusCode, resp.Header, string(body), err}
}

func TestOfficialSDKHoldsAConversation(t *testing.T) {
	t.Parallel()
	eachLink(t, simulator.Config{}, func(t *testing.T, l link) {
		client, long := l.sdk("key"), strings.Repeat("née ", 200)
		l.sim.Queue(simulator.Say(simulator.Thinking(long, 400), simulator.RedactedThinking(0), simulator.Text(long),
			simulator.ToolUse("", "Read", map[string]string{"path": long})))
		params := anthropic.MessageNewParams{Model: opus, MaxTokens: 1000,
			Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))}}
		var first anthropic.Message
		stream := client.Messages.NewStreaming(t.Context(), params)
		for stream.Next() {
			require.NoError(t, first.Accumulate(stream.Current()))
		}
		require.NoError(t, stream.Err())
		assert.Equal(t, anthropic.StopReasonToolUse, first.StopReason)
		assert.Equal(t, long, first.Content[2].Text)
		assert.EqualValues(t, l.sim.Last().Usage.Output, first.Usage.OutputTokens)

		params.Messages = append(params.Messages, first.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(first.Content[3].ID, "x", false)))
		second, err := client.Messages.New(t.Context(), params)
		require.NoError(t, err)
		assert.Equal(t, "OK.", second.Content[0].Text)
		count, err := client.Messages.CountTokens(t.Context(), anthropic.MessageCountTokensParams{Model: opus, Messages: params.Messages})
		require.NoError(t, err)
		assert.Equal(t, second.Usage.InputTokens, count.InputTokens)
	})
}

func TestModelsAndKeys(t *testing.T) {
	t.Parallel()
	models := []simulator.Model{{ID: "a", Window: 10}, {ID: "b", Window: 10, Advertised: 20}, {ID: "c", Window: 10, Advertised: -1}}
	eachLink(t, simulator.Config{Models: models, Keys: []string{"key"}}, func(t *testing.T, l link) {
		client, stranger := l.sdk("key"), l.sdk("other")
		var windows []string
		pages := client.Models.ListAutoPaging(t.Context(), anthropic.ModelListParams{Limit: anthropic.Int(2)})
		for pages.Next() {
			windows = append(windows, pages.Current().JSON.MaxInputTokens.Raw())
		}
		require.NoError(t, pages.Err())
		assert.Equal(t, []string{"10", "20", "null"}, windows)
		model, err := client.Models.Get(t.Context(), "b-20260101", anthropic.ModelGetParams{})
		require.NoError(t, err)
		assert.Equal(t, "b", model.ID)
		_, err = client.Models.Get(t.Context(), "d", anthropic.ModelGetParams{})
		require.ErrorContains(t, err, "not_found_error")
		_, err = stranger.Models.Get(t.Context(), "a", anthropic.ModelGetParams{})
		require.ErrorContains(t, err, "authentication_error")
		l.sim.Inject(simulator.Models, simulator.Status(500, "down"))
		_, err = client.Models.Get(t.Context(), "a", anthropic.ModelGetParams{})
		require.ErrorContains(t, err, "api_error")
		assert.Len(t, l.sim.Calls(simulator.Models), 6)
	})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	whole := of(user(text("hi")))
	streamed := whole.with(`,"stream":true`)
	eachLink(t, simulator.Config{}, func(t *testing.T, l link) {
		play := func(r request, fault simulator.Fault) outcome {
			l.sim.Inject(simulator.Messages, fault)
			return l.post(t.Context(), r)
		}
		got := play(streamed, simulator.Status(429, "slow").WithHeader("Retry-After", "7"))
		assert.Equal(t, 429, got.status)
		assert.Equal(t, "7", got.header.Get("Retry-After"))
		assert.JSONEq(t, `{"type":"error","error":{"type":"rate_limit_error","message":"slow"},"request_id":"`+got.header.Get("Request-Id")+`"}`, got.body)
		assert.Equal(t, "<p>", play(whole, simulator.Respond(502, "<p>")).body)
		require.Error(t, play(whole, simulator.Reset()).err)
		assert.Empty(t, l.sim.Ledger())

		got = play(streamed, simulator.CutAfter(3))
		require.ErrorIs(t, got.err, io.ErrUnexpectedEOF)
		assert.Equal(t, 3, strings.Count(got.body, "event: "))
		require.ErrorIs(t, play(whole, simulator.CutAfter(9)).err, io.ErrUnexpectedEOF)
		assert.Regexp(t, `(?s)event: ping\n[^\n]*\n\nevent: error\n[^\n]*overloaded_error[^\n]*\n\n$`, play(streamed, simulator.ErrorAfter(2, 529, "busy")).body)
		assert.Equal(t, 529, play(whole, simulator.ErrorAfter(2, 529, "busy")).status)
		assert.Empty(t, l.sim.Rejections())
		assert.Contains(t, play(whole.using(controls), simulator.Fault{}).body, `"input_transformations":[]`)
		assert.Contains(t, l.post(t.Context(), whole.with(`,"thread":{"type":"continue"}`)).body, `"error_code":"thread_not_found"`)
	})
}

func TestStallsEndWhenReleasedOrTheClientLeaves(t *testing.T) {
	t.Parallel()
	eachLink(t, simulator.Config{}, func(t *testing.T, l link) {
		deadline, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for i := range 4 {
			early, leaves, release := i < 2, i%2 == 0, make(chan struct{})
			fault := simulator.StallAfter(2, release)
			if early {
				fault = simulator.Stall(release)
			}
			l.sim.Inject(simulator.Messages, fault)
			ctx, leave := context.WithCancel(deadline)
			done := make(chan outcome)
			go func() { done <- l.post(ctx, of(user(text("hi"))).with(`,"stream":true`)) }()
			call, err := l.sim.Wait(deadline, func(c simulator.Call) bool { return c.Seq == i+1 && c.Stalled })
			require.NoError(t, err)
			assert.Equal(t, early, call.Status == 0)
			if leaves {
				leave()
			} else {
				close(release)
			}
			assert.Equal(t, !leaves, strings.Contains((<-done).body, "message_stop"))
			call, err = l.sim.Wait(deadline, func(c simulator.Call) bool { return c.Seq == i+1 && c.Done })
			require.NoError(t, err)
			assert.Equal(t, leaves, call.ClientLeft)
			leave()
		}
	})
}

func TestCompressedBody(t *testing.T) {
	t.Parallel()
	var body bytes.Buffer
	w := gzip.NewWriter(&body)
	_, err := w.Write([]byte(of(user(text("packed"))).body()))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	send := func(encoding string) simulator.Call {
		return fresh().Do(t.Context(), simulator.Messages, "key", http.Header{"Content-Encoding": {encoding}}, body.Bytes())
	}
	assert.True(t, send("gzip").Sees("packed"))
	assert.Contains(t, send("zstd").Rejection, "could not be decompressed")
}
