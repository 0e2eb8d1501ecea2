package simulator

import (
	"cmp"
	"fmt"
	"net/http"
)

// rejection is an API error. Nil means that there is none.
type rejection struct {
	status  int
	message string
	code    string // error.details.error_code, if the error has one
}

func invalid(format string, args ...any) *rejection {
	return &rejection{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

func (r *rejection) withCode(code string) *rejection {
	r.code = code
	return r
}

// firstOf runs checks in order until one rejects.
func firstOf(checks ...func() *rejection) *rejection {
	for _, check := range checks {
		if rej := check(); rej != nil {
			return rej
		}
	}
	return nil
}

const statusOverloaded = 529

func errorType(status int) string {
	return cmp.Or(map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusUnauthorized:          "authentication_error",
		http.StatusPaymentRequired:       "billing_error",
		http.StatusForbidden:             "permission_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusConflict:              "conflict_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
		http.StatusGatewayTimeout:        "timeout_error",
		statusOverloaded:                 "overloaded_error",
	}[status], "api_error")
}

func (r *rejection) envelope(requestID string) []byte {
	type details struct {
		Code string `json:"error_code"`
	}
	type apiError struct {
		Type    string  `json:"type"`
		Message string  `json:"message"`
		Details details `json:"details,omitzero"`
	}
	return encode(struct {
		Type      string   `json:"type"`
		Error     apiError `json:"error"`
		RequestID string   `json:"request_id"`
	}{"error", apiError{errorType(r.status), r.message, details{r.code}}, requestID})
}
