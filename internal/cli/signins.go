package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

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
