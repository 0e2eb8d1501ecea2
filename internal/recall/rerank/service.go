package rerank

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxReply leaves room for Jina, which sends the documents back.
const maxReply = 1 << 20

// Doer sends a request. Its errors are passed on, so they must quote nothing of the reply.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// service is an endpoint that takes JSON under a bearer token.
type service struct{ config Config }

func (s service) post(ctx context.Context, question, answer any) error {
	body, err := encode(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.config.Endpoint, bytes.NewReader(body))
	if err != nil {
		return errors.New("the endpoint is not a URL")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"pleat"}}
	if s.config.Key != "" {
		request.Header.Set("Authorization", "Bearer "+s.config.Key)
	}
	reply, err := s.config.Client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the endpoint answered %d%s", reply.StatusCode, hint(reply.StatusCode))
	}
	body, err = io.ReadAll(io.LimitReader(reply.Body, maxReply+1))
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), errors.New("the reply broke off"))
	case len(body) > maxReply:
		return fmt.Errorf("the reply is over %d MiB", maxReply>>20)
	}
	return decode(body, answer)
}

// hint stands in for an error's body, which may quote the request or the key.
func hint(status int) string {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "; check the key"
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return "; check the model and the provider"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "; check the model and the endpoint's path"
	case http.StatusPaymentRequired, http.StatusTooManyRequests:
		return "; the key is over its rate limit or out of credit"
	}
	return ""
}

// encode replaces bytes that are not UTF-8, which tool output may hold.
func encode(v any, options ...json.Options) ([]byte, error) {
	body, err := json.Marshal(v, append(options, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))...)
	if err != nil {
		return nil, errors.New("the request cannot be written as JSON")
	}
	return body, nil
}

// decode drops the decoder's error, which quotes the reply.
func decode(body []byte, v any) error {
	if json.Unmarshal(body, v, jsontext.AllowInvalidUTF8(true)) != nil {
		return errors.New("the reply is not JSON of the provider's shape")
	}
	return nil
}
