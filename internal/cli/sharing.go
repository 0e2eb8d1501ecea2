package cli

import "net/http"

func shares() command {
	return command{use: "shares", short: "Let teammates read and continue your threads", children: []command{{
		use: "list", short: "List the threads that others have shared with you", paged: true, columns: "id user model turn_count updated_at",
		call: func(c *call) (*http.Response, error) { return c.api.ListSharedThreads(c.ctx, nil, c.page) },
	}, {
		use: "show THREAD", short: "Show who may read a thread of yours",
		call: func(c *call) (*http.Response, error) { return c.api.ListShares(c.ctx, c.arg(0)) },
	}, {
		use: "add THREAD USER", short: "Share a thread of yours, with all that it holds",
		call: func(c *call) (*http.Response, error) { return c.api.ShareWithTeammate(c.ctx, c.arg(0), c.arg(1)) },
	}, {
		use: "remove THREAD USER", short: "Take a teammate's share back",
		call: func(c *call) (*http.Response, error) { return c.api.UnshareWithTeammate(c.ctx, c.arg(0), c.arg(1)) },
	}, {
		use: "add-team THREAD", short: "Share a thread of yours with every user of the tenant",
		call: func(c *call) (*http.Response, error) { return c.api.ShareWithTenant(c.ctx, c.arg(0)) },
	}, {
		use: "remove-team THREAD", short: "Take the tenant's share back; those of single teammates stay",
		call: func(c *call) (*http.Response, error) { return c.api.UnshareWithTenant(c.ctx, c.arg(0)) },
	}}}
}
