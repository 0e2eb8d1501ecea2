package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

var errTwoScopes = errors.New("give --user or --new-users, not both")

func limits() command {
	var user *string
	var newUsers bool
	scope := []option{
		flag(&user, "user", "the limits of this `USER`, not those on the tenant as a whole"),
		flag(&newUsers, "new-users", "the limits that a new user starts with"),
	}
	return command{use: "limits", short: "Cap spend, request rates and models", children: []command{{
		use: "show", short: "Show limits and how much of them is used: the tenant's, or a member's own", flags: scope, text: printLimits,
		call: func(c *call) (*http.Response, error) {
			switch {
			case user != nil && newUsers:
				return nil, errTwoScopes
			case user != nil:
				return c.api.GetUserLimits(c.ctx, *user)
			case newUsers:
				return c.api.GetDefaultLimits(c.ctx)
			}
			me, err := read(c.api.GetMe(c.ctx)) //nolint:bodyclose // read closes it.
			if err != nil {
				return nil, err
			}
			if me.get("role").String() == string(api.RoleMember) {
				return c.api.GetUserLimits(c.ctx, me.get("name").String())
			}
			return c.api.GetTenantLimits(c.ctx)
		},
	}, {
		use: "list", short: "List the users who have limits", paged: true,
		columns: "user state daily_dollars monthly_dollars requests_per_minute models",
		call:    func(c *call) (*http.Response, error) { return c.api.ListUserLimits(c.ctx, nil, c.page) },
	}, {
		use: "set LIMIT=VALUE...", short: "Change limits; the value `none` lifts one", flags: scope, text: printLimits,
		call: func(c *call) (*http.Response, error) {
			change := assignments[api.LimitsChange](c)
			switch {
			case user != nil && newUsers:
				return nil, errTwoScopes
			case user != nil:
				return c.api.UpdateUserLimits(c.ctx, *user, change)
			case newUsers:
				return c.api.UpdateDefaultLimits(c.ctx, change)
			}
			return c.api.UpdateTenantLimits(c.ctx, change)
		},
	}, {
		use: "lift", short: "Lift all limits of the tenant, of a user or for new users", flags: scope,
		confirm: "Lift all of these limits?", done: "Lifted.",
		call: func(c *call) (*http.Response, error) {
			switch {
			case user != nil && newUsers:
				return nil, errTwoScopes
			case user != nil:
				return c.api.DeleteUserLimits(c.ctx, *user)
			case newUsers:
				return c.api.DeleteDefaultLimits(c.ctx)
			}
			return c.api.DeleteTenantLimits(c.ctx)
		},
	}}}
}

// printLimits writes a line for every limit, set or not.
func printLimits(c *call, limits *value) {
	lines := [][]string{{"LIMIT", "CAP", "USED", "STATE", "RESETS"}}
	for _, name := range assignable[api.LimitsChange]() {
		name = strings.TrimSuffix(name, "=")
		line := []string{name, "none", "-", "-", "-"}
		if limit := limits.get(name); limit != nil {
			line[1] = cell(name, limit)
		}
		for _, use := range limits.get("use").elements() {
			if use.get("limit").String() == name {
				line[2], line[3], line[4] = used(name, use), cell("", use.get("state")), cell("resets_at", use.get("resets_at"))
			}
		}
		lines = append(lines, line)
	}
	c.align(lines)
	if state := limits.get("tenant_state").String(); state != "" && state != string(api.LimitStateOk) {
		fmt.Fprintf(c.out, "The tenant's own limits: %s\n", safe(state))
	}
}

func used(name string, use *value) string {
	text := cell(name, use.get("used"))
	amount, _ := strconv.ParseFloat(use.get("used").String(), 64) // What is no number counts as 0.
	if most, _ := strconv.ParseFloat(use.get("cap").String(), 64); most > 0 {
		text += fmt.Sprintf(" (%d%%)", int(100*amount/most))
	}
	return text
}
