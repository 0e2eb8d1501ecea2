package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

const modes = "auto|observe|rolling|compact|off"

func settings() command {
	return command{use: "settings", short: "Show and change how conversations are folded", children: []command{{
		use: "show", short: "Show the settings in force",
		call: func(c *call) (*http.Response, error) { return c.api.GetSettings(c.ctx) },
	}, {
		use: "set SETTING=VALUE...", short: "Change settings; the value `default` takes a choice back",
		call: func(c *call) (*http.Response, error) {
			return c.api.UpdateSettings(c.ctx, assignments[api.SettingsChange](c))
		},
	}}}
}
