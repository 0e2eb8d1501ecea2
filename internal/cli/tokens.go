package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/api"
)

func listTokens(c *call) (*http.Response, error) {
	return c.api.ListTokens(c.ctx, c.user(0), nil, c.page)
}

func tokens() command {
	var token api.NewToken
	var lifetime time.Duration
	return command{use: "tokens", short: "Manage Pleat tokens", children: []command{{
		use: "list [USER]", short: "List a user's tokens, or your own",
		columns: "id label created_by created_at expires_at revoked_at", paged: true, call: listTokens,
	}, {
		use: "create [USER]", short: "Mint a token for a user, or for yourself, and print it once",
		flags: []option{
			flag(&token.Label, "label", "`TEXT` that says what the token is for"),
			flag(&lifetime, "expires-in", "lifetime, as a `SPAN` such as 30d or 12h (default 90d; 365d for a service account)"),
		},
		call: func(c *call) (*http.Response, error) {
			if lifetime > 0 {
				token.ExpiresIn = new(int64(lifetime / time.Second))
			}
			return c.api.CreateToken(c.ctx, c.user(0), token)
		},
		text: printToken,
	}, {
		use: "expiring", short: "List the service accounts' tokens that expire within 30 days", columns: "id user label expires_at",
		call: func(c *call) (*http.Response, error) { return c.api.ListExpiringTokens(c.ctx) },
	}, {
		use: "revoke TOKEN_ID", short: "Revoke a token", confirm: "Revoke token $1, and those that its holder minted with it?", done: "Revoked.",
		call: func(c *call) (*http.Response, error) { return c.api.RevokeToken(c.ctx, c.arg(0)) },
	}}}
}

// printToken puts the JWT alone on standard output, for a file or a variable to take.
func printToken(c *call, token *value) {
	c.say(fmt.Sprintf("Token %s expires %s. It is not shown again.", cmp.Or(token.get("token_id"), token.get("id")), cell("expires_at", token.get("expires_at"))))
	fmt.Fprintln(c.out, safe(token.get("token").String()))
}
