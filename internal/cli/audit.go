package cli

import (
	"net/http"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/api"
)

func audit() command {
	var filter api.ListAuditParams
	var since, until time.Time
	return command{
		use: "audit", short: "List changes, newest first", columns: "at actor operation target details", paged: true,
		flags: []option{
			flag(&filter.Actor, "actor", "only changes that this `USER` made"),
			flag(&filter.User, "user", "only changes that concern this `USER`"),
			flag(&filter.Operation, "operation", "only this `OPERATION`, such as createToken"),
			flag(&since, "since", "from this `TIME` on: a UTC day, an RFC 3339 time, or a span ago such as 7d"),
			flag(&until, "until", "only before this `TIME`"),
		},
		call: func(c *call) (*http.Response, error) {
			filter.Since, filter.Until = formatTime(since, time.RFC3339Nano), formatTime(until, time.RFC3339Nano)
			return c.api.ListAudit(c.ctx, &filter, c.page)
		},
	}
}

// formatTime returns nil for a flag that was not given.
func formatTime(at time.Time, layout string) *string {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC().Format(layout))
}

// operationNames lists the operations that change something, as the audit log spells them.
func operationNames() (names []string) {
	operations, _ := api.Operations() // The contract is built in.
	for _, op := range operations {
		if op.Method != http.MethodGet {
			names = append(names, strings.ToLower(op.ID[:1])+op.ID[1:])
		}
	}
	return names
}
