package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	dialTimeout = 10 * time.Second
	// attemptTimeout keeps one dead address from using up the time of the others.
	attemptTimeout = 3 * time.Second
)

// dial connects to a provider by the very address that it has checked, so that a second answer
// from DNS cannot lead elsewhere.
func (g *Guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	// The transport lets a dial outlive the request that began it.
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, err := ParseHost(address)
	switch {
	case err != nil:
		return nil, errNotAURL
	case g.allows(host):
		return g.config.Dial(ctx, network, address)
	case !g.provides(host):
		return nil, notAllowed(host)
	}
	addresses, err := g.config.Resolve(ctx, "ip", host.name)
	if err != nil {
		return nil, err
	}
	err = Refusal(host.name + " resolves to no public address; the gateway's operator can allow that with --allow-host")
	for _, a := range addresses {
		if a = a.Unmap(); !public(a) {
			continue
		}
		attempt, stop := context.WithTimeout(ctx, attemptTimeout)
		var conn net.Conn
		conn, err = g.config.Dial(attempt, network, netip.AddrPortFrom(a, host.port).String())
		if stop(); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// public reports whether an address belongs to the open internet, by IANA's registries of special addresses.
func public(a netip.Addr) bool {
	in := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(a) })
	}
	switch {
	case in("64:ff9b::/96"): // NAT64 leads to the IPv4 address at its end.
		whole := a.As16()
		return public(netip.AddrFrom4([4]byte(whole[12:])))
	case a.Is4():
		return a.IsGlobalUnicast() && !a.IsPrivate() && !in("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24",
			"192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4")
	}
	return in("2000::/3") && !in("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
}
