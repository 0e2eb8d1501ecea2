package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

func tenantsTopic() command {
	var tenant api.NewTenant
	return command{use: "tenants", short: "Manage tenants, as an operator", children: []command{{
		use: "list", short: "List tenants", columns: "name users created_at", paged: true,
		call: func(c *call) (*http.Response, error) { return c.api.ListTenants(c.ctx, nil, c.page) },
	}, {
		use: "add NAME", short: "Add a tenant, and print its first admin's token once", text: printToken,
		flags: []option{flag(&tenant.Admin, "admin", "`NAME` of its first admin (default admin)")},
		call: func(c *call) (*http.Response, error) {
			tenant.Name = c.arg(0)
			return c.api.CreateTenant(c.ctx, tenant)
		},
	}, {
		use: "delete NAME NAME_AGAIN", short: "Delete a tenant with all that it holds; give its name twice",
		confirm: "Delete tenant $1 with its users, keys, threads, usage and audit log, for good?",
		done:    "Its access has ended and its keys are gone. The rest is being deleted in the background.",
		call: func(c *call) (*http.Response, error) {
			return c.api.DeleteTenant(c.ctx, c.arg(0), &api.DeleteTenantParams{Confirm: new(c.arg(1))})
		},
	}}}
}

func export() command {
	return command{
		use: "export", short: "Print the tenant as JSON lines, without keys or content",
		run: func(c *call) error {
			reply, err := c.api.ExportTenant(c.ctx)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			return copyExport(c.out, reply.Body)
		},
	}
}

// copyExport fails unless the export has its closing line: the status left before the rows did.
func copyExport(out io.Writer, in io.Reader) error {
	lines, last := bufio.NewScanner(in), ""
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		last = strings.TrimSpace(lines.Text())
		if _, err := fmt.Fprintln(out, safe(last)); err != nil {
			return err
		}
	}
	var closing struct{ End bool }
	if json.Unmarshal([]byte(last), &closing) != nil || !closing.End {
		return errors.Join(errors.New("the export broke off and is incomplete"), lines.Err())
	}
	return nil
}
