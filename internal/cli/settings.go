package cli

import (
	"errors"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

const modes = "auto|observe|rolling|compact|off"

var errTwoLayers = errors.New("give --user or --thread, not both")

func settings() command {
	var user, thread *string
	layer := []option{
		flag(&user, "user", "the settings of this `USER`, not the tenant's"),
		flag(&thread, "thread", "the settings of this `THREAD`, not the tenant's"),
	}
	return command{use: "settings", short: "Show and change how conversations are folded", children: []command{{
		use: "show", short: "Show the settings in force, and where each comes from", flags: layer, text: printSettings,
		call: func(c *call) (*http.Response, error) {
			switch {
			case user != nil && thread != nil:
				return nil, errTwoLayers
			case user != nil:
				return c.api.GetUserSettings(c.ctx, *user)
			case thread != nil:
				return c.api.GetThreadSettings(c.ctx, *thread)
			}
			return c.api.GetSettings(c.ctx)
		},
	}, {
		use: "set SETTING=VALUE...", short: "Change settings; the value `default` takes a choice back", flags: layer, text: printSettings,
		call: func(c *call) (*http.Response, error) {
			change := assignments[api.SettingsChange](c, "default")
			switch {
			case user != nil && thread != nil:
				return nil, errTwoLayers
			case user != nil:
				return c.api.UpdateUserSettings(c.ctx, *user, change)
			case thread != nil:
				return c.api.UpdateThreadSettings(c.ctx, *thread, change)
			}
			return c.api.UpdateSettings(c.ctx, change)
		},
	}}}
}

func printSettings(c *call, settings *value) {
	lines := [][]string{{"SETTING", "VALUE", "FROM"}}
	for i, name := range settings.names {
		if name != "origins" && name != "overridden" {
			lines = append(lines, []string{safe(name), cell("", settings.items[i]), cell("", settings.get("origins."+name))})
		}
	}
	c.align(lines)
}
