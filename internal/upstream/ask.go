package upstream

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// maxAnswer bounds the reply to a call of Pleat's own.
const maxAnswer = 1 << 20

// Asker returns a function that makes a Messages call of Pleat's own under key. The call must not
// stream. It returns the body of a successful reply; its errors quote nothing of a refusal, which
// may quote the request.
func (c *Client) Asker(key string) func(ctx context.Context, body []byte) ([]byte, error) {
	return func(ctx context.Context, body []byte) ([]byte, error) { return c.ask(ctx, key, body) }
}

func (c *Client) ask(ctx context.Context, key string, body []byte) ([]byte, error) {
	reply, err := c.Do(ctx, Request{Method: http.MethodPost, Path: "/v1/messages", Key: key, Body: body})
	if err != nil {
		return nil, fmt.Errorf("reach the Anthropic API: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the Anthropic API answered %d (%s)", reply.StatusCode, errorType(reply.StatusCode))
	}
	answer, err := io.ReadAll(io.LimitReader(reply.Body, maxAnswer+1))
	if err != nil {
		return nil, fmt.Errorf("read the Anthropic API's reply: %w", err)
	}
	if len(answer) > maxAnswer {
		return nil, fmt.Errorf("the Anthropic API's reply is over %d MiB", maxAnswer>>20)
	}
	return answer, nil
}
