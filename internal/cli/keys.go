package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

func keys() command {
	var file string
	keyFile := flag(&file, "key-file", "`FILE` that holds the API key (default: standard input)")
	return command{use: "keys", short: "Manage upstream API keys", children: []command{{
		use: "list", short: "Show which key each user's requests go under", columns: "name key", paged: true, call: listUsers,
	}, {
		use: "set [USER]", short: "Set a user's own key, or yours", flags: []option{keyFile}, done: "Stored.",
		call: func(c *call) (*http.Response, error) {
			return c.api.SetUserKey(c.ctx, c.user(0), api.NewKey{APIKey: c.secret(file)})
		},
	}, {
		use: "unset [USER]", short: "Delete a user's own key, or yours",
		confirm: "Delete the personal key, and move its spend to the team?", done: "Deleted.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteUserKey(c.ctx, c.user(0)) },
	}, {
		use: "set-team", short: "Set the team's key", flags: []option{keyFile}, done: "Stored.",
		call: func(c *call) (*http.Response, error) {
			return c.api.SetTeamKey(c.ctx, api.NewKey{APIKey: c.secret(file)})
		},
	}, {
		use: "unset-team", short: "Delete the team's key", confirm: "Delete the team's key?", done: "Deleted.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteTeamKey(c.ctx) },
	}}}
}
