package cli

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

const usageColumns = "calls tokens.input tokens.cache_read tokens.cache_write_5m tokens.cache_write_1h tokens.output cache_hit_rate dollars saved"

// usageFilters are the flags that reports and lists of calls share.
func usageFilters(p *api.GetUsageParams) []option {
	return []option{
		flag(&p.Period, "period", "a `PERIOD`: a day, a month, or the last days as in 7d"),
		flag(&p.From, "from", "the first `DAY` or month, in UTC"),
		flag(&p.To, "to", "the last `DAY` or month, which is included"),
		flag(&p.User, "user", "only this `USER`"),
		flag(&p.Thread, "thread", "only this `THREAD`"),
		flag(&p.Model, "model", "only this `MODEL`"),
		flag(&p.Key, "key", "only the upstream key with this `KEY_ID`"),
		flag(&p.Mode, "mode", "only this `MODE`"),
	}
}

func stats() command {
	var p api.GetUsageParams
	return command{
		use: "stats", short: "Report tokens, cost and savings; this month unless told otherwise",
		columns: "group " + usageColumns, paged: true, text: printStats,
		flags: append([]option{flag(&p.By, "by", "one row for each `day|user|key|model|mode|thread` (default day)")}, usageFilters(&p)...),
		call:  func(c *call) (*http.Response, error) { return c.api.GetUsage(c.ctx, &p, c.page) },
		run: func(c *call) error {
			if !c.csv {
				return c.fetchAndPrint()
			}
			return c.copyCSV(c.api.ExportUsage(c.ctx, &api.ExportUsageParams{ //nolint:bodyclose // copyCSV closes it.
				By: p.By, Period: p.Period, From: p.From, To: p.To, User: p.User, Thread: p.Thread, Model: p.Model, Key: p.Key, Mode: p.Mode,
			}))
		},
	}
}

// copyCSV passes on the API's own CSV, in which no text is a formula, up to --limit.
func (c *call) copyCSV(reply *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	records, err := csv.NewReader(reply.Body).ReadAll()
	if err != nil {
		return fmt.Errorf("read the report: %w", err)
	}
	if c.limit > 0 && len(records) > 0 && uint(len(records)-1) > c.limit {
		records = records[:1+c.limit]
		c.say(thereIsMore)
	}
	for _, record := range records {
		for i, text := range record {
			record[i] = safe(text)
		}
	}
	return csv.NewWriter(c.out).WriteAll(records)
}

func printStats(c *call, report *value) {
	by, rows, total := report.get("by").String(), report.get("rows").elements(), report.get("total")
	c.say(fmt.Sprintf("From %s to %s, in UTC.", cell("", report.get("from")), report.get("to")))
	if len(rows) == 0 || total == nil {
		c.say("No calls.")
		return
	}
	total.set("group", stringValue("total"))
	rows = append(rows, total)
	for _, row := range rows {
		row.set(by, row.get("group"))
	}
	switch by {
	case "thread":
		by += " user"
	case "key":
		by += " label"
	}
	c.usageTable(by, rows)
}

// usageTable writes rows after their own first columns, and says what is uncertain in the last row.
func (c *call) usageTable(first string, rows []*value) {
	total, columns := rows[len(rows)-1], first+" "+usageColumns
	has := func(name string) bool { return strings.Trim(total.get(name).String(), "0") != "" }
	if has("would_save") {
		columns += " would_save"
	}
	c.table(rows, columns)
	c.say("Savings are estimates, net of cache rewrites.")
	if has("estimated_calls") {
		c.say("Calls that ended early, whose tokens are partly estimated: " + total.get("estimated_calls").String())
	}
	if has("unpriced_calls") {
		c.say("Calls charged at the price for unknown models: " + total.get("unpriced_calls").String())
	}
}

func calls() command {
	var p api.GetUsageParams
	return command{
		use: "calls [REQUEST_ID]", short: "List upstream calls, newest first, or find one by the API's request-id",
		columns: "started_at user thread purpose model status note.action dollars saved request_id", paged: true, flags: usageFilters(&p),
		call: func(c *call) (*http.Response, error) {
			filter := api.ListCallsParams{Period: p.Period, From: p.From, To: p.To, User: p.User, Thread: p.Thread, Model: p.Model, Key: p.Key, Mode: p.Mode}
			if len(c.args) > 0 {
				filter.RequestID = new(c.arg(0))
			}
			return c.api.ListCalls(c.ctx, &filter, c.page)
		},
		text: func(c *call, page *value) {
			if rows := c.rowsOf(page); len(c.args) > 0 && len(rows) == 1 {
				c.fields(rows[0])
			} else {
				c.table(rows, c.columns)
			}
		},
	}
}
