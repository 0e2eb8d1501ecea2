package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

const threadColumns = "id user model turn_count original estimate updated_at"

func getThread(c *call) (*http.Response, error) { return c.api.GetThread(c.ctx, c.arg(0)) }

func threads() command {
	filter := api.ListThreadsParams{Subagents: new(false), Prompts: new(true)}
	var fold api.Fold
	const waits = "It takes effect with the thread's next request."
	return command{use: "threads", short: "List, inspect and fold conversations", children: []command{{
		use: "list", short: "List threads", paged: true,
		columns: threadColumns, text: printThreads,
		flags: []option{
			flag(&filter.User, "user", "only the threads of this `USER`"),
			flag(&filter.Model, "model", "only models with this `TEXT` in their name"),
			flag(&filter.Since, "since", "only threads active since this `TIME`: a day, or a span ago such as 7d"),
			flag(&filter.Source, "source", "only threads whose source, such as a session id, begins with this `TEXT`"),
			flag(&filter.Subagents, "subagents", "list the threads of subagents too"),
		},
		call: func(c *call) (*http.Response, error) { return c.api.ListThreads(c.ctx, &filter, c.page) },
	}, {
		use: "show THREAD", short: "Show a thread and its turns", call: getThread, text: printThread,
	}, {
		use: "sent THREAD", short: "Print the request that the model was last sent in one of your threads", run: printSent,
	}, {
		use: "fold THREAD", short: "Fold a thread from its next request on", text: printThread, done: waits,
		flags: []option{
			flag(&fold.At, "at", "fold everything before this `TURN` (default latest)"),
			flag(&fold.Pin, "pin", "`TURN` to keep whole; repeat it or use commas"),
		},
		call: func(c *call) (*http.Response, error) { return c.api.FoldThread(c.ctx, c.arg(0), fold) },
	}, {
		use: "pin THREAD TURN", short: "Send a turn whole, even if it was folded", text: printThread, done: waits,
		call: func(c *call) (*http.Response, error) { return c.api.PinTurn(c.ctx, c.arg(0), argument[int](c, 1)) },
	}, {
		use: "release THREAD TURN", short: "Release a pinned turn", text: printThread, done: waits,
		call: func(c *call) (*http.Response, error) { return c.api.ReleaseTurn(c.ctx, c.arg(0), argument[int](c, 1)) },
	}, {
		use: "reset THREAD", short: "Undo all folds and pins, as far as the window allows", text: printThread, done: waits,
		confirm: "Undo all folds and pins of thread $1? Its next request pays for the whole history.",
		call:    func(c *call) (*http.Response, error) { return c.api.ResetThread(c.ctx, c.arg(0)) },
	}, {
		use: "delete THREAD", short: "Delete what the gateway keeps of a thread",
		confirm: "Delete thread $1 for good?", done: "Deleted.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteThread(c.ctx, c.arg(0)) },
	}}}
}

// printThreads adds the columns that some row has a value for.
func printThreads(c *call, page *value) {
	const shortID = 8 // A prefix serves in a marker, and leaves room for the prompt.
	rows, columns := c.rowsOf(page), threadColumns
	for _, row := range rows {
		if id := row.get("id").String(); row.get("marker") != nil && len(id) > shortID {
			row.set("marker", stringValue(strings.Replace(row.get("marker").String(), id, id[:shortID], 1)))
		}
	}
	for _, name := range []string{"parent", "marker", "prompt"} {
		if slices.Contains(paths(rows...), name) {
			columns += " " + name
		}
	}
	c.table(rows, columns)
}

func printThread(c *call, thread *value) {
	turns := thread.get("turns").elements()
	thread.set("turns", nil)
	c.fields(thread)
	for _, turn := range turns {
		var tools []string
		for _, tool := range turn.get("tools").elements() {
			tools = append(tools, fmt.Sprintf("%s x%s", tool.get("name"), tool.get("calls")))
		}
		turn.set("tools", stringValue(strings.Join(tools, ", ")))
	}
	fmt.Fprintln(c.out)
	c.table(turns, "turn state at steps tokens tools")
}
