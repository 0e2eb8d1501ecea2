package signin

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/store"
)

// ration is how often one address may do something in ten minutes, over all replicas.
type ration struct {
	kind string
	most int32
}

const (
	maxGuesses = 10
	// maxStarts lets a whole office behind one address sign in at once.
	maxStarts = 200
)

// addressOf returns the nearest hop that is no trusted proxy.
func (s *Service) addressOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // Peers without an address share the zero one.
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		hop = strings.TrimSpace(hop)
		next, err := netip.ParseAddr(hop)
		if withPort, portErr := netip.ParseAddrPort(hop); portErr == nil {
			next, err = withPort.Addr(), nil
		}
		if err != nil || !slices.ContainsFunc(s.config.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) }) {
			break
		}
		address = next.Unmap().WithZone("")
	}
	return address
}

// spend counts one attempt, and refuses it if there were too many. An IPv6 host has a whole /64.
func (s *Service) spend(r *http.Request, limit ration) (key store.CountAttemptParams, err error) {
	address := s.addressOf(r)
	if address.Is6() {
		address = netip.PrefixFrom(address, 64).Masked().Addr()
	}
	key = store.CountAttemptParams{Kind: limit.kind, Address: address.String()}
	row, err := s.queries.CountAttempt(r.Context(), key)
	if err != nil {
		return key, fmt.Errorf("count an attempt: %w", err)
	}
	if row.Attempts <= limit.most {
		return key, nil
	}
	if row.Attempts == limit.most+1 {
		s.logger.WarnContext(r.Context(), "an address made too many sign-in attempts", "kind", limit.kind, "address", key.Address)
	}
	wait := max(time.Until(row.Until), time.Second)
	return key, &failure{"slow_down", fmt.Sprintf("too many attempts from this address; try again in %d min", wait/time.Minute+1), http.StatusTooManyRequests, wait}
}

// guess runs try, which returns a denial for a wrong guess. Only those stay counted; counting
// first keeps parallel guesses within the limit too.
func (s *Service) guess(r *http.Request, kind string, try func() error) error {
	key, err := s.spend(r, ration{kind, maxGuesses})
	if err != nil {
		return err
	}
	err = try()
	if _, wrong := errors.AsType[denial](err); !wrong {
		_ = s.queries.RefundAttempt(r.Context(), store.RefundAttemptParams(key)) // At worst one attempt is lost.
	}
	return err
}
