package upstream

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/prices"
)

const (
	// SmallModel is the default for Pleat's own questions.
	SmallModel = "claude-haiku-5-5"
	// answerTokens leaves room for the thinking that most models do whether asked or not.
	answerTokens = 4096
)

// Question is one that Pleat itself puts to a model.
type Question struct {
	Model, System string
	// Material goes as the user's message, in JSON, so that no text in it can pose as an instruction.
	Material any
}

// Put asks the question through ask, which sends a Messages body, and returns the text of the answer.
// Its errors quote neither.
func (q Question) Put(ctx context.Context, ask func(context.Context, []byte) ([]byte, error)) (string, error) {
	body, err := q.body()
	if err != nil {
		return "", errors.New("the question cannot be written as JSON")
	}
	reply, err := ask(ctx, body)
	if err != nil {
		return "", err
	}
	var message struct {
		Content []struct {
			Text string `json:"text"` // only text blocks have it
		} `json:"content"`
		StopReason string `json:"stop_reason"`
	}
	if json.Unmarshal(reply, &message, jsontext.AllowInvalidUTF8(true)) != nil {
		return "", errors.New("the reply is not JSON of the form that the API documents")
	}
	if message.StopReason != "end_turn" {
		return "", errors.New("the model refused, or did not finish its reply")
	}
	var text strings.Builder
	for _, block := range message.Content {
		text.WriteString(block.Text)
	}
	return text.String(), nil
}

// body has no temperature, prefill or forced tool, each of which some current model refuses.
func (q Question) body() ([]byte, error) {
	// With angle brackets escaped too, no text can pose as a tag.
	material, err := json.Marshal(q.Material, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	if err != nil {
		return nil, err
	}
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	request := struct {
		Model     string    `json:"model"`
		MaxTokens int       `json:"max_tokens"`
		System    string    `json:"system"`
		Messages  []message `json:"messages"`
		Thinking  struct {
			Type string `json:"type"`
		} `json:"thinking,omitzero"`
	}{Model: q.Model, MaxTokens: answerTokens, System: q.System, Messages: []message{{"user", string(material)}}}
	// Thinking would use up the timeout, but the larger models refuse to have it turned off.
	if prices.Family(q.Model) == SmallModel {
		request.Thinking.Type = "disabled"
	}
	return json.Marshal(request)
}
