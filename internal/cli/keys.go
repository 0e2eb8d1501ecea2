package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

func listKeys(c *call) (*http.Response, error) { return c.api.ListPoolKeys(c.ctx) }

func keys() command {
	var file, label string
	keyFile := flag(&file, "key-file", "`FILE` that holds the API key (default: standard input)")
	return command{use: "keys", short: "Manage upstream API keys", children: []command{{
		use: "list", short: "List the team's pool of keys", columns: "id label last_four set_at", call: listKeys,
	}, {
		use: "add", short: "Add a key to the team's pool",
		flags: []option{keyFile, flag(&label, "label", "a `NAME` for the key (default like key-2)")},
		call: func(c *call) (*http.Response, error) {
			return c.api.AddPoolKey(c.ctx, api.NewPoolKey{APIKey: c.secret(file), Label: label})
		},
	}, {
		use: "remove KEY", short: "Remove a key from the pool, by its label or id",
		confirm: "Remove key $1? Its threads move to another key and lose their cache.", done: "Removed.",
		call: func(c *call) (*http.Response, error) { return c.api.RemovePoolKey(c.ctx, c.arg(0)) },
	}, {
		use: "fallback [on|off]", short: "Show or set whether the pool serves a user whose own key is refused",
		call: func(c *call) (*http.Response, error) {
			if len(c.args) == 0 {
				return c.api.GetKeyFallback(c.ctx)
			}
			return c.api.SetKeyFallback(c.ctx, api.KeyFallback{Allowed: argument[bool](c, 0)})
		},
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
		use: "set-team", short: "Set the pool's key that is labelled default", flags: []option{keyFile}, done: "Stored.",
		call: func(c *call) (*http.Response, error) {
			return c.api.SetTeamKey(c.ctx, api.NewKey{APIKey: c.secret(file)})
		},
	}, {
		use: "unset-team", short: "Remove the pool's key that is labelled default",
		confirm: "Remove the team's default key?", done: "Deleted.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteTeamKey(c.ctx) },
	}}}
}
