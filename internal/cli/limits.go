package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

// limitScope is whose limits a command is about. The zero value is the tenant as a whole.
type limitScope struct {
	user     *string
	newUsers bool
}

// limitCalls are a command's calls, one for each scope.
type limitCalls struct {
	user             func(name string) (*http.Response, error)
	newUsers, tenant func() (*http.Response, error)
}

func (s *limitScope) choose(calls limitCalls) (*http.Response, error) {
	switch {
	case s.user != nil && s.newUsers:
		return nil, errors.New("give --user or --new-users, not both")
	case s.user != nil:
		return calls.user(*s.user)
	case s.newUsers:
		return calls.newUsers()
	}
	return calls.tenant()
}

func limits() command {
	var scope limitScope
	flags := []option{
		flag(&scope.user, "user", "the limits of this `USER`, not those on the tenant as a whole"),
		flag(&scope.newUsers, "new-users", "the limits that a new user starts with"),
	}
	return command{use: "limits", short: "Cap spend, request rates and models", children: []command{{
		use: "show", short: "Show limits and how much of them is used: the tenant's, or a member's own", flags: flags, text: printLimits,
		call: func(c *call) (*http.Response, error) {
			return scope.choose(limitCalls{
				user:     func(name string) (*http.Response, error) { return c.api.GetUserLimits(c.ctx, name) },
				newUsers: func() (*http.Response, error) { return c.api.GetDefaultLimits(c.ctx) },
				tenant:   func() (*http.Response, error) { return tenantOrOwnLimits(c) },
			})
		},
	}, {
		use: "list", short: "List the users who have limits", paged: true,
		columns: "user state daily_dollars monthly_dollars requests_per_minute models",
		call:    func(c *call) (*http.Response, error) { return c.api.ListUserLimits(c.ctx, nil, c.page) },
	}, {
		use: "set LIMIT=VALUE...", short: "Change limits; the value `none` lifts one", flags: flags, text: printLimits,
		call: func(c *call) (*http.Response, error) {
			change := assignments[api.LimitsChange](c, "none")
			return scope.choose(limitCalls{
				user:     func(name string) (*http.Response, error) { return c.api.UpdateUserLimits(c.ctx, name, change) },
				newUsers: func() (*http.Response, error) { return c.api.UpdateDefaultLimits(c.ctx, change) },
				tenant:   func() (*http.Response, error) { return c.api.UpdateTenantLimits(c.ctx, change) },
			})
		},
	}, {
		use: "lift", short: "Lift all limits of the tenant, of a user or for new users", flags: flags,
		confirm: "Lift all of these limits?", done: "Lifted.",
		call: func(c *call) (*http.Response, error) {
			return scope.choose(limitCalls{
				user:     func(name string) (*http.Response, error) { return c.api.DeleteUserLimits(c.ctx, name) },
				newUsers: func() (*http.Response, error) { return c.api.DeleteDefaultLimits(c.ctx) },
				tenant:   func() (*http.Response, error) { return c.api.DeleteTenantLimits(c.ctx) },
			})
		},
	}}}
}

// tenantOrOwnLimits gives a member their own, since they may not read the tenant's.
func tenantOrOwnLimits(c *call) (*http.Response, error) {
	me, err := read(c.api.GetMe(c.ctx)) //nolint:bodyclose // read closes it.
	if err != nil {
		return nil, err
	}
	if me.get("role").String() == string(api.RoleMember) {
		return c.api.GetUserLimits(c.ctx, me.get("name").String())
	}
	return c.api.GetTenantLimits(c.ctx)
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
