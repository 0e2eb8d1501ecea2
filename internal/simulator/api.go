package simulator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const maxBodyBytes = 128 << 20

func route(method, path string) Endpoint {
	switch endpoint := Endpoint(path); {
	case method == http.MethodPost && (endpoint == Messages || endpoint == CountTokens):
		return endpoint
	case method == http.MethodGet && (endpoint == Models || strings.HasPrefix(path, string(Models)+"/")):
		return Models
	}
	return ""
}

func apiKey(header http.Header) string {
	return cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
}

// admit checks what does not depend on the body.
func (s *Simulator) admit(call *Call) *rejection {
	switch {
	case call.Key == "":
		return &rejection{status: http.StatusUnauthorized, message: "x-api-key header is required"}
	case len(s.config.Keys) > 0 && !slices.Contains(s.config.Keys, call.Key):
		return &rejection{status: http.StatusUnauthorized, message: "invalid x-api-key"}
	case call.Endpoint == "":
		return &rejection{status: http.StatusNotFound, message: "Not found"}
	case call.Header.Get("Anthropic-Version") == "":
		return invalid("anthropic-version: header is required")
	}
	return nil
}

// readAll reads at most one byte more than the API takes.
func readAll(r io.Reader, sizeHint int64) ([]byte, error) {
	var buffer bytes.Buffer
	buffer.Grow(int(min(max(sizeHint, 0), maxBodyBytes)) + bytes.MinRead)
	_, err := buffer.ReadFrom(io.LimitReader(r, maxBodyBytes+1))
	return buffer.Bytes(), err
}

func decompress(body []byte, encoding string) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		r, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return readAll(r, 0)
	case "zstd":
		r, err := zstd.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readAll(r, 0)
	}
	return nil, errors.New("unsupported Content-Encoding")
}

// accept parses and checks the body of a call of Messages or CountTokens.
func (s *Simulator) accept(call *Call) (*prompt, *rejection) {
	body, err := decompress(call.Body, call.Header.Get("Content-Encoding"))
	if max(len(call.Body), len(body)) > maxBodyBytes {
		return nil, &rejection{status: http.StatusRequestEntityTooLarge, message: "Request exceeds the maximum allowed number of bytes."}
	}
	if err != nil {
		return nil, invalid("The request body could not be decompressed: %v", err)
	}
	req := &Request{Seq: call.Seq, Key: call.Key, Header: call.Header}
	if rej := s.parser.request(body, req); rej != nil {
		return nil, rej
	}
	call.Request, call.Conversation = req, s.config.Conversation(req)
	if req.Model == "" {
		return nil, invalid("model: Field required")
	}
	model, rej := s.model(req.Model)
	if rej != nil {
		return nil, rej
	}
	return read(checker{Request: req, model: &model, counting: call.Endpoint == CountTokens})
}

func (s *Simulator) countTokens(call *Call) ([]byte, *rejection) {
	p, rej := s.accept(call)
	if rej != nil {
		return nil, rej
	}
	call.Usage.Input, call.Dropped = p.tokens, p.dropped
	return encode(object{"input_tokens": encode(p.tokens)}), nil
}

// createMessage answers and bills a call of Messages.
func (s *Simulator) createMessage(call *Call) (*wireMessage, *rejection) {
	p, rej := s.accept(call)
	if rej != nil {
		return nil, rej
	}
	if p.tokens > p.model.Window {
		return nil, invalid("prompt is too long: %d tokens > %d maximum", p.tokens, p.model.Window)
	}
	if output := *p.params.MaxTokens; p.model.ReservesOutput && p.tokens+output > p.model.Window {
		return nil, invalid("input length and `max_tokens` exceed context limit: %d + %d > %d", p.tokens, output, p.model.Window)
	}
	a, err := s.compose(p, s.nextReply(p.Request))
	if err != nil {
		return nil, &rejection{status: http.StatusInternalServerError, message: err.Error()}
	}
	call.Reply, call.Dropped = encode(a.content), p.dropped
	s.bill(call, p, a.tokens)
	message := &wireMessage{ID: fmt.Sprintf("msg_sim_%08d", call.Seq), Type: "message", Role: roleAssistant,
		Model: p.Model, Content: a.content, StopReason: &a.stopReason, Usage: call.Usage.wire()}
	if p.hasBeta(betaBinding) {
		message.Transformations = append([]Transformation{}, p.dropped...)
	}
	return message, nil
}

func (s *Simulator) bill(call *Call, p *prompt, output int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.Extends = s.extend(call.Conversation, p)
	call.Usage = s.useCache(p, call.Time)
	call.Usage.Output = output
	account := Account{call.Key, p.Model}
	s.ledger[account] = s.ledger[account].Plus(call.Usage)
}
