package upstream

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// maxAnswer bounds the reply to a call of Pleat's own.
const maxAnswer = 1 << 20

// Ask makes a Messages call of Pleat's own, which must not stream, and returns the body of a
// successful reply. Its errors quote nothing of a refusal, which may quote the request.
func (a Account) Ask(ctx context.Context, body []byte) ([]byte, error) {
	return a.fetch(ctx, Request{Method: http.MethodPost, Path: "/v1/messages", Body: bytes.NewReader(body)})
}

func (a Account) fetch(ctx context.Context, r Request) (answer []byte, err error) {
	started := time.Now()
	r.Key = a.Key
	reply, err := a.Client.Do(ctx, r)
	if a.Observe != nil {
		defer func() { a.Observe(Outcome{started, reply, answer}) }()
	}
	if err != nil {
		return nil, fmt.Errorf("reach the Anthropic API: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the Anthropic API answered %d (%s)", reply.StatusCode, errorType(reply.StatusCode))
	}
	if answer, err = io.ReadAll(io.LimitReader(reply.Body, maxAnswer+1)); err != nil {
		return nil, fmt.Errorf("read the Anthropic API's reply: %w", err)
	}
	if len(answer) > maxAnswer {
		return nil, fmt.Errorf("the Anthropic API's reply is over %d MiB", maxAnswer>>20)
	}
	return answer, nil
}
