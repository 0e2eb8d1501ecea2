package clients_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sdkModel = "claude-opus-5-6"

// sdkAgent is the tool loop of the SDK's own examples. It names no thread.
type sdkAgent struct {
	t      *testing.T
	client anthropic.Client
	stream bool
	params anthropic.MessageNewParams
}

func newSDKClient(s *session, credential option.RequestOption) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(s.baseURL), option.WithMaxRetries(0), credential)
}

func (a *sdkAgent) send() *anthropic.Message {
	if !a.stream {
		message, err := a.client.Messages.New(a.t.Context(), a.params)
		require.NoError(a.t, err)
		return message
	}
	var message anthropic.Message
	stream := a.client.Messages.NewStreaming(a.t.Context(), a.params)
	defer stream.Close()
	for stream.Next() {
		require.NoError(a.t, message.Accumulate(stream.Current()))
	}
	require.NoError(a.t, stream.Err())
	return &message
}

func (a *sdkAgent) ask(prompt string) (reply string) {
	for blocks := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(prompt)}; blocks != nil; {
		a.params.Messages = append(a.params.Messages, anthropic.NewUserMessage(blocks...))
		message := a.send()
		a.params.Messages, blocks = append(a.params.Messages, message.ToParam()), nil
		for _, block := range message.Content {
			if reply = block.Text; block.Type == "tool_use" {
				blocks = append(blocks, anthropic.NewToolResultBlock(block.ID, a.run(block.Input), false))
			}
		}
	}
	return reply
}

func (a *sdkAgent) run(raw []byte) string {
	var input map[string]string
	require.NoError(a.t, json.Unmarshal(raw, &input))
	text := fileText(path.Base(input["file_path"] + input["command"]))
	if strings.HasPrefix(input["command"], "head") {
		return strings.Join(strings.SplitAfter(text, "\n")[:2], "")
	}
	return text
}

func sdkTool(name, parameter string) anthropic.ToolUnionParam {
	schema := anthropic.ToolInputSchemaParam{Properties: map[string]map[string]string{parameter: {"type": "string"}}}
	return anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{Name: name, InputSchema: schema}}
}

func TestSDKAcrossCutFoldAndPin(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stream     bool
		credential func(string) option.RequestOption
	}{
		"streaming with a bearer token": {true, option.WithAuthToken},
		"plain with an API key header":  {false, option.WithAPIKey},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t)
			a := &sdkAgent{t: t, client: newSDKClient(s, c.credential(s.token)), stream: c.stream, params: anthropic.MessageNewParams{
				Model: sdkModel, MaxTokens: 1024, Tools: []anthropic.ToolUnionParam{sdkTool("Read", "file_path"), sdkTool("Bash", "command")},
			}}
			s.ask = a.ask
			s.foldAndPin()
		})
	}
}

func TestSDKReadsModelsCountsAndErrors(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.baseURL = s.URL // a refusal is expected here
	client := newSDKClient(s, option.WithAPIKey(s.token))

	model, err := client.Models.Get(t.Context(), sdkModel, anthropic.ModelGetParams{})
	require.NoError(t, err)
	assert.Equal(t, sdkModel, model.ID)

	count, err := client.Messages.CountTokens(t.Context(), anthropic.MessageCountTokensParams{
		Model: sdkModel, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt(0)))},
	})
	require.NoError(t, err)
	assert.Positive(t, count.InputTokens)

	var refusal *anthropic.Error
	require.ErrorAs(t, client.Get(t.Context(), "v1/files", nil, nil), &refusal)
	assert.Equal(t, http.StatusForbidden, refusal.StatusCode)
	assert.EqualValues(t, "permission_error", refusal.Type())
}
