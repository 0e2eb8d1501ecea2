package cli

import (
	"errors"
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
	var change api.UserChange
	return command{use: "users", short: "Manage users", children: []command{{
		use: "list", short: "List users", columns: "name role kind key operator disabled created_at", paged: true, call: listUsers,
	}, {
		use: "show [USER]", short: "Show a user, or yourself",
		call: func(c *call) (*http.Response, error) { return c.api.GetUser(c.ctx, c.user(0)) },
	}, {
		use: "add NAME", short: "Add a user", done: "Mint them a token with `gateway tokens create $1`.",
		flags: []option{
			flag(&user.Role, "role", "`admin|member` (default member)"),
			flag(&user.Kind, "kind", "`person|service` (default person)"),
		},
		call: func(c *call) (*http.Response, error) {
			user.Name = c.arg(0)
			return c.api.CreateUser(c.ctx, user)
		},
	}, {
		use: "update USER", short: "Change a user's role",
		flags: []option{
			flag(&change.Role, "role", "`admin|member`"),
			flag(&change.Operator, "operator", "let them manage tenants, which revokes their tokens; --operator=false takes it back"),
		},
		call: func(c *call) (*http.Response, error) {
			if change == (api.UserChange{}) {
				return nil, errors.New("nothing to change; give --role or --operator")
			}
			return c.api.UpdateUser(c.ctx, c.arg(0), change)
		},
	}, {
		use: "disable USER", short: "Refuse a user's tokens until they are enabled again",
		call: func(c *call) (*http.Response, error) { return setDisabled(c, true) },
	}, {
		use: "enable USER", short: "Accept a disabled user's tokens again",
		call: func(c *call) (*http.Response, error) { return setDisabled(c, false) },
	}, {
		use: "delete USER", short: "Delete a user with their tokens, key and threads",
		confirm: "Delete $1 with their tokens, key and threads, for good?", done: "Deleted. Their usage and audit rows stay.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteUser(c.ctx, c.arg(0)) },
	}}}
}

func setDisabled(c *call, disabled bool) (*http.Response, error) {
	return c.api.UpdateUser(c.ctx, c.arg(0), api.UserChange{Disabled: &disabled})
}
