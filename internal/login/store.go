// Package login signs a teammate in to gateways, keeps their credentials, and renews them.
package login

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/pleat-gateway/pleat/internal/userfile"
)

// ErrNone means that there is no credential for a gateway, and ErrEnded that it no longer works.
var (
	ErrNone  = errors.New("not signed in")
	ErrEnded = errors.New("the sign-in has ended")
)

// Store holds one credential for each gateway URL. Any number of processes may share it.
type Store struct {
	// Dir is the user's folder for Pleat.
	Dir string
	// Now, unless nil, replaces the clock.
	Now func() time.Time
}

// credential is a stored file. A long-lived token has no refresh token and no times.
type credential struct {
	URL      string    `json:"url"`
	SignedIn time.Time `json:"signed_in"`
	Access   string    `json:"access_token,omitzero"`
	Refresh  string    `json:"refresh_token,omitzero"`
	RenewAt  time.Time `json:"renew_at,omitzero"`
	Expiry   time.Time `json:"expires_at,omitzero"`
	// Ended is why the gateway refused the last renewal.
	Ended string `json:"ended,omitzero"`
}

func (s Store) now() time.Time {
	if s.Now != nil {
		return s.Now()
	}
	return time.Now()
}

func (s Store) folder() string { return filepath.Join(s.Dir, "logins") }

func (s Store) path(gateway *url.URL) string { return userfile.Named(s.folder(), gateway.String()) }

func (s Store) load(gateway *url.URL) (c credential, err error) {
	switch err := userfile.Load(s.path(gateway), &c); {
	case errors.Is(err, fs.ErrNotExist):
		return c, fmt.Errorf("%w to %s; run `gateway login %[2]s`", ErrNone, gateway)
	case err != nil:
		return c, fmt.Errorf("%w (%w); run `gateway login %s`", ErrEnded, err, gateway)
	}
	return c, c.ended()
}

func (c credential) ended() error {
	if c.Ended == "" {
		return nil
	}
	return fmt.Errorf("%w (%s); run `gateway login %s`", ErrEnded, c.Ended, c.URL)
}

// Latest returns the URL of the gateway that was signed in to last, or "".
func (s Store) Latest() string {
	entries, _ := os.ReadDir(s.folder()) // No folder, no sign-in.
	all := []credential{{}}
	for _, entry := range entries {
		var c credential
		if filepath.Ext(entry.Name()) == ".json" && userfile.Load(filepath.Join(s.folder(), entry.Name()), &c) == nil {
			all = append(all, c)
		}
	}
	return slices.MaxFunc(all, func(a, b credential) int { return a.SignedIn.Compare(b.SignedIn) }).URL
}

// Prefer makes a gateway that is signed in to the latest one.
func (s Store) Prefer(ctx context.Context, gateway *url.URL) error {
	return s.locked(ctx, gateway, func(c credential, err error) error {
		if err != nil || s.Latest() == c.URL {
			return err
		}
		c.SignedIn = s.now()
		return userfile.Save(s.path(gateway), c)
	})
}

// locked calls change with the result of load, while no other process can change the credential.
func (s Store) locked(ctx context.Context, gateway *url.URL, change func(credential, error) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	unlock, err := userfile.Lock(ctx, s.path(gateway))
	if err != nil {
		return err
	}
	defer unlock()
	return change(s.load(gateway))
}

// Login signs in, and replaces any earlier sign-in to that gateway.
func (s Store) Login(ctx context.Context, gateway *url.URL, grant Grant) error {
	server, err := discover(ctx, gateway)
	if err != nil {
		return err
	}
	// A folder that cannot be written must not cost an invite.
	if err := s.locked(ctx, gateway, func(credential, error) error { return nil }); err != nil {
		return err
	}
	token, err := grant(ctx, server)
	if err != nil {
		return plain(err)
	}
	return s.replace(context.WithoutCancel(ctx), gateway, token)
}

// Keep stores a long-lived token in place of a sign-in.
func (s Store) Keep(ctx context.Context, gateway *url.URL, token string) error {
	return s.replace(ctx, gateway, &oauth2.Token{AccessToken: token})
}

func (s Store) replace(ctx context.Context, gateway *url.URL, token *oauth2.Token) error {
	var earlier string
	err := s.locked(ctx, gateway, func(old credential, _ error) error {
		if old.Access == token.AccessToken {
			return nil
		}
		earlier = old.Refresh
		return userfile.Save(s.path(gateway), credential{URL: gateway.String(), SignedIn: s.now()}.with(token, s.now()))
	})
	if err == nil && earlier != "" {
		_ = revoke(ctx, gateway, earlier) // Nobody holds it any more, so at worst it lapses by itself.
	}
	return err
}

// Logout ends the sign-in at the gateway and forgets it. A long-lived token is only forgotten,
// since it may be in use elsewhere. If the gateway cannot be told, the credential stays unless
// force is set. It reports whether the gateway revoked anything.
func (s Store) Logout(ctx context.Context, gateway *url.URL, force bool) (revoked bool, err error) {
	err = s.locked(ctx, gateway, func(c credential, err error) error {
		if errors.Is(err, ErrNone) {
			return err
		}
		if c.Refresh != "" {
			err := revoke(ctx, gateway, c.Refresh)
			if revoked = err == nil; !revoked && !force {
				return fmt.Errorf("still signed in: %w; try again, or add --force to forget the sign-in without ending it", err)
			}
		}
		return os.Remove(s.path(gateway))
	})
	return revoked, err
}
