// Package doctor checks a running gateway from outside, as one of its clients. Examine spends
// nothing. Live holds a short conversation with the model, to confirm what a simulator cannot.
package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

// DefaultModel is the cheapest model that binds its thinking to the history.
const DefaultModel = "claude-haiku-5-5"

// maxReply bounds what is read of a reply.
const maxReply = 1 << 20

// Status is the outcome of a check.
type Status string

// The outcomes. Only Fail makes a report fail.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Fix says what to do about a warning or a failure.
	Fix string `json:"fix,omitempty"`
}

// String returns the check for a terminal: one line, and another for its fix.
func (c Check) String() string {
	text := fmt.Sprintf("%-4s  %-19s  %s", c.Status, c.Name, c.Detail)
	if c.Fix != "" {
		text += fmt.Sprintf("\n%27sFix: %s", "", c.Fix)
	}
	return text
}

// Report is all that a Doctor has found.
type Report struct {
	URL    string  `json:"url"`
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
	// Spend is nil unless Live has run.
	Spend *Spend `json:"spend,omitempty"`
}

// Refusal is a reply that is no success. Its text is the API's message.
type Refusal interface {
	error
	HTTPStatus() int
	Header() http.Header
}

// Doctor checks one gateway, once. It is not safe for concurrent use.
type Doctor struct {
	// URL is the gateway's base URL, and Loopback says that it is on this machine.
	URL      *url.URL
	Loopback bool
	// HTTP and Admin call with the token. Both return any reply but a success as a Refusal.
	HTTP  api.HttpRequestDoer
	Admin *api.ClientWithResponses
	// NoToken says why they have no token; nil if they have one.
	NoToken error
	Model   string
	// Progress, unless nil, gets each check as it ends.
	Progress func(Check)

	checks []Check
	spend  *Spend
	user   string
	key    api.KeySource
	model  modelInfo
}

// Report returns the findings so far.
func (d *Doctor) Report() Report {
	failed := slices.ContainsFunc(d.checks, func(c Check) bool { return c.Status == Fail })
	return Report{URL: d.URL.String(), OK: !failed, Checks: d.checks, Spend: d.spend}
}

// add records a check, and reports whether those that depend on it can run.
func (d *Doctor) add(c Check) bool {
	// A detail may quote a server, which must not get to steer the terminal.
	c.Detail = strings.Join(strings.FieldsFunc(c.Detail, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if d.checks = append(d.checks, c); d.Progress != nil {
		d.Progress(c)
	}
	return c.Status != Fail
}

// call makes a request in the manner of the Messages API, a POST if it has a body, and decodes the
// reply into result unless that is nil.
func (d *Doctor) call(ctx context.Context, path string, header http.Header, body []byte, result any) (http.Header, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, d.URL.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Anthropic-Version", upstream.Version)
	reply, err := d.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if result != nil {
		if err := json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(result); err != nil {
			return nil, fmt.Errorf("the reply to %s is not the API's: %w", path, err)
		}
	}
	return reply.Header, nil
}

// statusOf returns the status of a refusal, or zero for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return refusal.HTTPStatus()
	}
	return 0
}
