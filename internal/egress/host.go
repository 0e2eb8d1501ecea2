package egress

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Host is a name or an address, perhaps with a port, in one spelling. Get one from ParseHost.
type Host struct {
	name string
	port uint16 // zero if there is none
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63}){0,15}$`)

// ParseHost reads "host" or "host:port". Its error does not quote the text.
func ParseHost(text string) (Host, error) {
	text = strings.TrimSpace(text)
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), ""
	}
	host, ok := newHost(name, port)
	if !ok || err == nil && port == "" {
		return Host{}, errors.New("must be HOST or HOST:PORT, without a scheme, a path or a wildcard")
	}
	return host, nil
}

func newHost(name, port string) (h Host, ok bool) {
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		h.name = address.Unmap().String()
	} else if name = strings.TrimSuffix(name, "."); hostName.MatchString(name) {
		h.name = strings.ToLower(name)
	} else {
		return h, false
	}
	if port == "" {
		return h, true
	}
	number, err := strconv.ParseUint(port, 10, 16)
	h.port = uint16(number)
	return h, err == nil && number > 0
}

// hostOf returns the host and port that a URL leads to.
func hostOf(u *url.URL) (Host, error) {
	host, ok := newHost(u.Hostname(), u.Port())
	if !ok || defaultPort(u.Scheme) == 0 {
		return Host{}, errNotAURL
	}
	if host.port == 0 {
		host.port = defaultPort(u.Scheme)
	}
	return host, nil
}

// defaultPort is zero for a scheme that the guard does not speak.
func defaultPort(scheme string) uint16 {
	switch scheme {
	case "https":
		return 443
	case "http":
		return 80
	}
	return 0
}

// String returns the host as a URL spells it.
func (h Host) String() string {
	return strings.TrimSuffix(net.JoinHostPort(h.name, strconv.Itoa(int(h.port))), ":0")
}
