package upstream

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// statusOverloaded is the API's own status for too much load.
const statusOverloaded = 529

// Envelope is the body of an error.
type Envelope struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

// WriteError answers in the API's envelope. It tells clients to retry only what may pass by
// itself, unless the X-Should-Retry header is already set.
func WriteError(w http.ResponseWriter, status int, message string) {
	e := Envelope{Type: "error"}
	e.Error.Type, e.Error.Message = errorType(status), message
	body, _ := json.Marshal(e, jsontext.AllowInvalidUTF8(true)) // strings cannot fail
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	if h.Get("X-Should-Retry") == "" {
		h.Set("X-Should-Retry", strconv.FormatBool(status >= http.StatusBadGateway || status == http.StatusRequestTimeout))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has left if this fails
}

func errorType(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusPaymentRequired:
		return "billing_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusConflict:
		return "conflict_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case http.StatusGatewayTimeout:
		return "timeout_error"
	case statusOverloaded:
		return "overloaded_error"
	}
	if status < http.StatusInternalServerError {
		return "invalid_request_error"
	}
	return "api_error"
}

// Refusal is the message of an error reply. It may quote the request, so it is not for logs.
type Refusal string

// ReadRefusal returns the message in an error's body; empty if the body is no envelope.
func ReadRefusal(body []byte) Refusal {
	var e Envelope
	_ = json.Unmarshal(body, &e) // anything else has no message
	return Refusal(e.Error.Message)
}

var (
	tooLong = regexp.MustCompile(`prompt is too long: (\d+) tokens > (\d+) maximum`)
	// Older models count max_tokens against the window.
	tooLongWithOutput = regexp.MustCompile("input length and `max_tokens` exceed context limit: (\\d+) \\+ (\\d+) > (\\d+)")
)

// TooLong returns the prompt's size and the most that the model takes, if that is the refusal.
func (r Refusal) TooLong() (tokens, limit int, ok bool) {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	if m := tooLong.FindStringSubmatch(string(r)); m != nil {
		return number(m[1]), number(m[2]), true
	}
	if m := tooLongWithOutput.FindStringSubmatch(string(r)); m != nil {
		return number(m[1]), number(m[3]) - number(m[2]), true
	}
	return 0, 0, false
}

// OutOfCredit reports whether the key's account has no credit left, which the API says with a 400.
func (r Refusal) OutOfCredit() bool { return strings.Contains(string(r), "credit balance is too low") }

// BadSignature reports whether a thinking block was refused for its signature.
func (r Refusal) BadSignature() bool {
	return strings.Contains(string(r), "The block is bound to a different conversation") ||
		strings.Contains(string(r), "Invalid `signature` in `thinking` block")
}
