package cli

import (
	"fmt"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

func status() command {
	return command{
		use: "status", short: "Show today's and this month's usage and savings, and the limits",
		long:    "Show today's and this month's usage and savings, and the limits: a member's own, or for an admin the tenant's.",
		columns: "group " + usageColumns, text: printStatus,
		run: func(c *call) error {
			status := c.gatherStatus()
			if err := c.ctx.Err(); err != nil {
				return err
			}
			if !c.csv {
				return c.print(status)
			}
			rows := status.get("usage").items
			for _, scope := range []string{"limits", "tenant_limits"} {
				for _, use := range status.get(scope + ".use").elements() {
					use.set("group", stringValue(scope))
					rows = append(rows, use)
				}
			}
			return c.printCSV(rows)
		},
	}
}

// gatherStatus joins the replies that status shows into one object.
func (c *call) gatherStatus() *value {
	get := func(send func(*call) (*http.Response, error)) *value {
		reply, err := read(send(c)) //nolint:bodyclose // read closes it.
		if err != nil {
			c.fail(err)
		}
		return reply
	}
	status, usage := &value{kind: '{'}, &value{kind: '['}
	me := get(func(c *call) (*http.Response, error) { return c.api.GetMe(c.ctx) })
	status.set("me", me)
	status.set("settings", get(func(c *call) (*http.Response, error) { return c.api.GetUserSettings(c.ctx, me.get("name").String()) }))
	for _, period := range []string{"today", "this month"} {
		report := get(func(c *call) (*http.Response, error) {
			return c.api.GetUsage(c.ctx, &api.GetUsageParams{Period: &period})
		})
		if total := report.get("total"); total != nil {
			total.set("group", stringValue(period))
			usage.items = append(usage.items, total)
		}
	}
	status.set("usage", usage)
	status.set("limits", get(func(c *call) (*http.Response, error) { return c.api.GetUserLimits(c.ctx, me.get("name").String()) }))
	if me.get("role").String() == string(api.RoleAdmin) {
		status.set("tenant_limits", get(func(c *call) (*http.Response, error) { return c.api.GetTenantLimits(c.ctx) }))
	}
	return status
}

func printStatus(c *call, status *value) {
	show := func(path string) string { return cell(path, status.get(path)) }
	fmt.Fprintf(c.out, "%s, %s of tenant %s. Mode: %s (%s). Key: %s. The token expires %s.\n", show("me.name"), show("me.role"),
		show("me.tenant"), show("settings.mode"), show("settings.origins.mode"), show("me.key"), show("me.token_expires_at"))
	tenant, whose := status.get("tenant_limits"), "Your"
	if tenant != nil {
		whose = "The tenant's"
	}
	if rows := status.get("usage").items; len(rows) > 0 {
		fmt.Fprintf(c.out, "\n%s usage, in UTC:\n", whose)
		for _, row := range rows {
			row.set("period", row.get("group"))
		}
		c.usageTable("period", rows)
	}
	fmt.Fprintln(c.out, "\nYour limits:")
	printLimits(c, status.get("limits"))
	if tenant != nil {
		fmt.Fprintln(c.out, "\nThe tenant's limits:")
		printLimits(c, tenant)
	}
}
