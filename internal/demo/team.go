package demo

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// team does what an admin would, through the admin API.
type team struct {
	url       string
	transport http.RoundTripper
	admin     *api.ClientWithResponses
	tokens    map[string]string
}

func newTeam(url, adminToken string, transport http.RoundTripper) (*team, error) {
	admin, err := api.NewClientWithResponses(url, api.WithHTTPClient(&http.Client{Transport: transport}), api.WithToken(adminToken))
	return &team{url: url, transport: transport, admin: admin, tokens: map[string]string{signedIn: adminToken}}, err
}

// client returns how a user reaches the gateway, and adds them if they are new.
func (t *team) client(ctx context.Context, user string) (agent.Config, error) {
	if t.tokens[user] == "" {
		if err := t.add(ctx, user); err != nil {
			return agent.Config{}, fmt.Errorf("add %s: %w", user, err)
		}
	}
	return agent.Config{BaseURL: t.url, Transport: t.transport, Token: t.tokens[user]}, nil
}

func (t *team) add(ctx context.Context, user string) error {
	created, err := t.admin.CreateUserWithResponse(ctx, api.NewUser{Name: user})
	if err != nil {
		return err
	} else if created.JSON201 == nil {
		return refusal(created)
	}
	minted, err := t.admin.CreateTokenWithResponse(ctx, user, api.NewToken{Label: "laptop"})
	if err != nil {
		return err
	} else if minted.JSON201 == nil {
		return refusal(minted)
	}
	t.tokens[user] = minted.JSON201.Token
	return nil
}

func (t *team) pin(ctx context.Context, thread string, turn int) error {
	pinned, err := t.admin.PinTurnWithResponse(ctx, thread, turn)
	if err == nil && pinned.JSON200 == nil {
		return refusal(pinned)
	}
	return err
}

func refusal(reply interface{ GetBody() []byte }) error {
	return fmt.Errorf("the admin API refused: %s", reply.GetBody())
}
