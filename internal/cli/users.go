package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

func whoami() command {
	return command{
		use: "whoami", short: "Show who the token belongs to",
		call: func(c *call) (*http.Response, error) { return c.api.GetMe(c.ctx) },
	}
}

func listUsers(c *call) (*http.Response, error) { return c.api.ListUsers(c.ctx, nil, c.page) }

func users() command {
	var user api.NewUser
	return command{use: "users", short: "Manage users", children: []command{{
		use: "list", short: "List users", columns: "name role key created_at", paged: true, call: listUsers,
	}, {
		use: "show [USER]", short: "Show a user, or yourself",
		call: func(c *call) (*http.Response, error) { return c.api.GetUser(c.ctx, c.user(0)) },
	}, {
		use: "add NAME", short: "Add a user", done: "Mint them a token with `gateway tokens create $1`.",
		flags: []option{flag(&user.Role, "role", "`admin|member` (default member)")},
		call: func(c *call) (*http.Response, error) {
			user.Name = c.arg(0)
			return c.api.CreateUser(c.ctx, user)
		},
	}}}
}
