package cli

import (
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

func retention() command {
	return command{use: "retention", short: "Show and change how long threads, calls and audit rows are kept", children: []command{{
		use: "show", short: "Show the tenant's retention",
		call: func(c *call) (*http.Response, error) { return c.api.GetRetention(c.ctx) },
	}, {
		use: "set PERIOD=DAYS...", short: "Change idle_days, archive_days, call_days or audit_days; the value `default` takes a choice back",
		call: func(c *call) (*http.Response, error) {
			return c.api.UpdateRetention(c.ctx, assignments[api.RetentionChange](c, "default"))
		},
	}}}
}
