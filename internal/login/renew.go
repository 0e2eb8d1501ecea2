package login

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/pleat-gateway/pleat/internal/userfile"
)

const (
	// CacheFor is how long a caller may keep what Token returned.
	CacheFor = 5 * time.Minute
	// renewAhead leaves a cached token time to spare, and a failed renewal further tries.
	renewAhead = 3 * CacheFor
	// patience bounds the wait for another process, or for a silent gateway, while the stored token still works.
	patience = 3 * time.Second
)

// with returns c holding a token that was issued at now.
func (c credential) with(token *oauth2.Token, now time.Time) credential {
	c.Access, c.Refresh = token.AccessToken, token.RefreshToken
	if c.Refresh != "" {
		life := time.Duration(token.ExpiresIn) * time.Second
		c.Expiry, c.RenewAt = now.Add(life), now.Add(life-min(renewAhead, life/2))
	}
	return c
}

func (s Store) due(c credential) bool { return c.Refresh != "" && !s.now().Before(c.RenewAt) }

// Token returns an access token. It reads one file and makes no call unless a renewal is due. While
// the gateway cannot be reached, the stored token serves until it expires.
func (s Store) Token(ctx context.Context, gateway *url.URL) (string, error) {
	c, err := s.load(gateway)
	if err != nil || !s.due(c) {
		return c.Access, err
	}
	if s.now().Before(c.Expiry) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	err = s.locked(ctx, gateway, func(current credential, err error) error {
		if c = current; err != nil || !s.due(c) {
			return err
		}
		return s.renew(ctx, gateway, &c)
	})
	switch {
	case errors.Is(err, ErrNone) || errors.Is(err, ErrEnded):
		return "", err
	case err != nil && !s.now().Before(c.Expiry):
		return "", fmt.Errorf("renew the sign-in to %s: %w", gateway, err)
	}
	return c.Access, nil
}

// renew trades the refresh token in. The caller holds the lock.
//
// A refresh token's second use ends the sign-in, unless neither token that it was traded for has
// been used. So c changes only once the new pair is on disk: whatever a crash, a full disk or
// the network loses before that, the next try recovers.
func (s Store) renew(ctx context.Context, gateway *url.URL, c *credential) error {
	server, err := discover(ctx, gateway)
	if err != nil {
		return err
	}
	asked := s.now()
	// Past ctx, since the gateway may be waiting for a slow identity provider.
	token, err := server.refresh(context.WithoutCancel(ctx), c.Refresh)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Code == "invalid_grant" {
		ended := credential{URL: c.URL, SignedIn: c.SignedIn, Ended: refusal.Error()}
		return errors.Join(ended.ended(), userfile.Save(s.path(gateway), ended))
	} else if err != nil {
		return err
	}
	renewed := c.with(token, asked)
	if err := userfile.Save(s.path(gateway), renewed); err != nil {
		return err
	}
	*c = renewed
	return nil
}
