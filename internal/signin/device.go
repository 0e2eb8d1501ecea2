package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	deviceLifetime = 10 * time.Minute
	// codeLetters spell no words and look unlike digits (RFC 8628, section 6.1).
	codeLetters = "BCDFGHJKLMNPQRSTVWXZ"
	codeLength  = 8
)

func newUserCode() (code string) {
	for len(code) < codeLength {
		code += strings.Map(func(r rune) rune {
			if strings.ContainsRune(codeLetters, r) {
				return r
			}
			return -1
		}, rand.Text())
	}
	return cleanUserCode(code[:codeLength])
}

// cleanUserCode returns a typed code as it is shown and stored, or nothing if it cannot be one.
func cleanUserCode(typed string) string {
	code := strings.ToUpper(strings.Join(strings.FieldsFunc(typed, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), ""))
	if len(code) != codeLength || strings.Trim(code, codeLetters) != "" {
		return ""
	}
	return code[:codeLength/2] + "-" + code[codeLength/2:]
}

// startDevice is the device authorization endpoint.
func (s *Service) startDevice(r *http.Request) (any, error) {
	client, err := clientOf(r)
	if err != nil {
		return nil, err
	}
	if _, err := s.spend(r, ration{"device", maxStarts}); err != nil {
		return nil, err
	}
	ctx, tenant := r.Context(), tenants.Canonical(field(r, "tenant"))
	if tenant != "" && !printable(tenant) {
		return nil, refuse("invalid_request", "tenant is not a tenant's name")
	}
	issuers, err := s.queries.IssuersOfTenant(ctx, tenant)
	switch {
	case err != nil:
		return nil, fmt.Errorf("find the issuer: %w", err)
	case len(issuers) == 0 && tenant != "":
		return nil, refuse("unauthorized_client", "no tenant of that name has single sign-on; check the name, or ask an admin for an invite")
	case len(issuers) == 0:
		return nil, refuse("unauthorized_client", "this gateway has no single sign-on; ask an admin for an invite")
	case len(issuers) > 1:
		return nil, refuse("invalid_request", "several tenants have single sign-on; name your tenant")
	}
	deviceCode, userCode := newSecret("pleat_dc_"), newUserCode()
	err = s.queries.CreateDeviceRequest(ctx, store.CreateDeviceRequestParams{
		DeviceHash: hash(deviceCode), UserCode: userCode, TenantID: issuers[0].TenantID,
		Client: client, Address: s.addressOf(r).String(), ExpiresAt: time.Now().Add(deviceLifetime),
	})
	page := s.baseURL(r) + "/device"
	return struct {
		DeviceCode string `json:"device_code"`
		UserCode   string `json:"user_code"`
		Page       string `json:"verification_uri"`
		FilledPage string `json:"verification_uri_complete"`
		ExpiresIn  int    `json:"expires_in"`
		Interval   int    `json:"interval"`
	}{deviceCode, userCode, page, page + "?user_code=" + userCode, int(deviceLifetime.Seconds()), int(s.config.PollInterval.Seconds())}, err
}

// collectDevice answers a device's poll. An approval is handed over once.
func (s *Service) collectDevice(r *http.Request, code string) (reply tokenReply, err error) {
	var waiting error
	err = s.db.Transact(r.Context(), func(ctx context.Context) error {
		d, err := s.queries.LockDeviceRequest(ctx, hash(code))
		switch now := time.Now(); {
		case errors.Is(err, pgx.ErrNoRows):
			return denial("the device code is not known, or has been used")
		case err != nil:
			return fmt.Errorf("find a device's request: %w", err)
		case d.Denial != "":
			return refuse("access_denied", d.Denial)
		case now.After(d.ExpiresAt):
			return refuse("expired_token", "the code expired before the sign-in was finished")
		case d.UserID == nil:
			waiting = refuse("authorization_pending", "nobody has approved the code yet")
			// Half the interval, since the network moves polls closer together.
			if d.PolledAt != nil && now.Sub(*d.PolledAt) < s.config.PollInterval/2 {
				waiting = refuse("slow_down", "polls come faster than the interval")
			}
			return s.queries.PollDeviceRequest(ctx, store.PollDeviceRequestParams{DeviceHash: d.DeviceHash, PolledAt: &now})
		}
		var g grant
		if err := s.unseal("grant", *d.UserID, d.Sealed, &g); err != nil {
			return err
		}
		lifetime := ssoLifetime
		if g.RefreshToken == "" {
			lifetime = uncheckedLifetime
		}
		if reply, err = s.begin(ctx, store.CreateSignInParams{
			TenantID: d.TenantID, UserID: *d.UserID, Method: methodSSO, Client: d.Client, SealedGrant: d.Sealed, ExpiresAt: time.Now().Add(lifetime),
		}, d.Address); err != nil {
			return err
		}
		return s.queries.DeleteDeviceRequest(ctx, d.DeviceHash)
	})
	if err == nil {
		err = waiting
	}
	return reply, err
}
