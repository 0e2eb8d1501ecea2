package forward

import (
	"net/http"
	"strings"
)

// hopByHop reports whether a header concerns one connection only (RFC 9110, section 7.6.1).
func hopByHop(name string, h http.Header) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	for _, list := range h["Connection"] {
		for option := range strings.SplitSeq(list, ",") {
			if strings.EqualFold(strings.TrimSpace(option), name) {
				return true
			}
		}
	}
	return false
}

// private reports whether a request header is meant for the gateway: a credential, whether the
// client's or one that a proxy in front added, or a trace of the team's network.
func private(name string) bool {
	switch name {
	case "Accept-Encoding", "Content-Length", "Expect", "Origin", "Referer", "Via", "X-Real-Ip", "X-Thread-Id":
		return true
	}
	if strings.HasPrefix(name, "Anthropic-") || strings.HasPrefix(name, "X-Stainless-") || strings.HasPrefix(name, "X-Claude-") {
		return false
	}
	for word := range strings.SplitSeq(name, "-") {
		switch word {
		case "Authorization", "Auth", "Cookie", "Token", "Jwt", "Secret", "Apikey", "Api", "Forwarded", "Oidc", "Assertion", "Password":
			return true
		}
	}
	return false
}

// outboundHeader returns the headers that go upstream. Their values are shared with in.
func outboundHeader(in http.Header) http.Header {
	out := make(http.Header, len(in)+1)
	for name, values := range in {
		if !private(name) && !hopByHop(name, in) {
			out[name] = values
		}
	}
	if out["User-Agent"] == nil {
		out["User-Agent"] = []string{""} // keeps Go's own out
	}
	return out
}

func copyReplyHeader(out, in http.Header) {
	for name, values := range in {
		if name != "Set-Cookie" && name != "Alt-Svc" && !hopByHop(name, in) {
			out[name] = values
		}
	}
}
