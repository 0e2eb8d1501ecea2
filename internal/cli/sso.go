package cli

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/api"
)

func sso() command {
	var choice api.NewSso
	var file string
	var noSecret bool
	return command{use: "sso", short: "Set up single sign-on through an OpenID Connect provider", children: []command{{
		use: "show", short: "Show the tenant's identity provider",
		call: func(c *call) (*http.Response, error) { return c.api.GetSso(c.ctx) },
	}, {
		use: "set ISSUER_URL CLIENT_ID", short: "Replace the identity provider and who it may let in",
		flags: []option{
			flag(&choice.AllowedGroups, "groups", "`GROUPS` that may sign in, between commas"),
			flag(&choice.AllowedDomains, "domains", "`DOMAINS` whose verified e-mail addresses may sign in"),
			flag(&choice.AdminGroups, "admin-groups", "`GROUPS` whose members are admins (default: roles are set by hand)"),
			flag(&file, "secret-file", "`FILE` that holds the client secret, or - for standard input (default: keep the stored one)"),
			flag(&noSecret, "no-secret", "the client has no secret"),
			flag(&choice.NameClaim, "name-claim", "`CLAIM` that names a new user (default: the e-mail address)"),
			flag(&choice.EmailClaim, "email-claim", "`CLAIM` that holds the e-mail address (default email)"),
			flag(&choice.GroupsClaim, "groups-claim", "`CLAIM` that lists groups (default groups)"),
			flag(&choice.Scopes, "scopes", "`SCOPES` to ask for (default: by the provider's discovery document)"),
		},
		call: func(c *call) (*http.Response, error) {
			switch choice.Issuer, choice.ClientID = c.arg(0), c.arg(1); {
			case noSecret && file != "":
				return nil, errors.New("give --secret-file or --no-secret, not both")
			case noSecret:
				choice.ClientSecret = new("")
			case file != "":
				choice.ClientSecret = new(c.secret(file))
			}
			return c.api.SetSso(c.ctx, choice)
		},
	}, {
		use: "test", short: "Fetch the provider's discovery document and check its URLs",
		run: func(c *call) error {
			result, err := read(c.api.TestSso(c.ctx)) //nolint:bodyclose // read closes it.
			if err != nil {
				return err
			}
			if result.get("ok").String() != "true" {
				err = errors.New("single sign-on failed its test")
			}
			return errors.Join(c.print(result), err)
		},
	}, {
		use: "delete", short: "Turn single sign-on off",
		confirm: "Turn single sign-on off, and end its sign-ins and tokens?", done: "Single sign-on is off.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteSso(c.ctx) },
	}}}
}

func invites() command {
	var invite api.NewInvite
	var lifetime time.Duration
	return command{use: "invites", short: "Invite people where there is no single sign-on", children: []command{{
		use: "list", short: "List invites", columns: "id user created_by expires_at used_at", paged: true,
		call: func(c *call) (*http.Response, error) { return c.api.ListInvites(c.ctx, nil, c.page) },
	}, {
		use: "create USER", short: "Invite a new or an existing user, and print the invite once",
		flags: []option{
			flag(&invite.Role, "role", "a new user's `ROLE`: admin or member (default member)"),
			flag(&lifetime, "expires-in", "lifetime, as a `SPAN` such as 12h (default 7d)"),
		},
		call: func(c *call) (*http.Response, error) {
			if invite.Name = c.arg(0); lifetime > 0 {
				invite.ExpiresIn = new(int64(lifetime / time.Second))
			}
			return c.api.CreateInvite(c.ctx, invite)
		},
		text: func(c *call, reply *value) {
			c.say(fmt.Sprintf("The invite for %s works once, and expires %s. It is not shown again.", reply.get("user"), cell("expires_at", reply.get("expires_at"))))
			fmt.Fprintln(c.out, safe(reply.get("invite").String()))
		},
	}, {
		use: "delete INVITE_ID", short: "Withdraw an invite", confirm: "Withdraw invite $1?", done: "Withdrawn.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteInvite(c.ctx, c.arg(0)) },
	}}}
}

func signIns() command {
	var filter api.ListSignInsParams
	return command{use: "sign-ins", short: "See and end sign-ins", children: []command{{
		use: "list", short: "List sign-ins: the tenant's for an admin, else your own",
		flags:   []option{flag(&filter.User, "user", "only those of `USER`")},
		columns: "id user method client renewed_at expires_at end_reason", paged: true,
		call: func(c *call) (*http.Response, error) { return c.api.ListSignIns(c.ctx, &filter, c.page) },
	}, {
		use: "end SIGN_IN_ID", short: "End a sign-in", confirm: "End sign-in $1, and revoke its tokens?", done: "Ended.",
		call: func(c *call) (*http.Response, error) { return c.api.EndSignIn(c.ctx, c.arg(0)) },
	}}}
}
