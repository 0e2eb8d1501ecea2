package cli

import (
	"fmt"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/api"
)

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
