package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat/api"
)

func folds() command {
	return command{
		use: "folds THREAD", short: "List the folds of a thread of yours, or of one shared with you",
		columns: "id turn state tokens relevance summary",
		call:    func(c *call) (*http.Response, error) { return c.api.ListFolds(c.ctx, c.arg(0)) },
		text: func(c *call, list *value) {
			const width = 80
			rows := c.rowsOf(list)
			for _, row := range rows {
				summary := []rune(strings.Join(strings.Fields(row.get("summary").String()), " "))
				if len(summary) > width {
					summary = append(summary[:width-1], '…')
				}
				row.set("summary", stringValue(string(summary)))
				row.set("relevance", stringValue(fmt.Sprintf("%.4s", row.get("relevance"))))
			}
			c.table(rows, c.columns)
		},
	}
}

func unfold() command {
	var thread string
	return command{
		use: "unfold FOLD_ID", short: "Print the detail of a fold or a turn; the thread does not change",
		long:  "Print the detail of a fold, such as 7c01ab-3, or of a turn, such as 7c01ab-t2.\nThe thread does not change.",
		flags: []option{flag(&thread, "thread", "look in this `THREAD` first, as for a fork")},
		call: func(c *call) (*http.Response, error) {
			if thread == "" {
				thread, _, _ = strings.Cut(strings.TrimLeft(c.arg(0), "-"), "-")
			}
			return c.api.GetFold(c.ctx, thread, c.arg(0))
		},
		text: func(c *call, detail *value) { c.printText(detail.get("text").String()) },
	}
}

func peek() command {
	return command{
		use: "peek THREAD WORDS...", short: "Print the excerpts of a thread that match some words",
		call: func(c *call) (*http.Response, error) {
			return c.api.SearchThread(c.ctx, c.arg(0), &api.SearchThreadParams{Q: new(strings.Join(c.args[1:], " "))})
		},
		text: func(c *call, found *value) {
			excerpts := c.rowsOf(found)
			if len(excerpts) == 0 {
				c.say("Nothing matches.")
				return
			}
			for _, e := range excerpts {
				fmt.Fprintf(c.out, "%s  %s\n", cell("", e.get("fold")), cell("", e.get("source")))
				// Indented, so that no line of it passes for a heading.
				c.printText("    " + strings.ReplaceAll(strings.TrimRight(e.get("text").String(), "\r\n"), "\n", "\n    ") + "\n\n")
			}
			c.say("For all of one, run `gateway unfold " + excerpts[0].get("fold").String() + "`.")
		},
	}
}

// printSent does without read, which refuses some JSON that clients send, such as half a surrogate pair.
func printSent(c *call) error {
	reply, err := c.api.GetLastSent(c.ctx, c.arg(0))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	var indented bytes.Buffer
	if err == nil {
		err = json.Indent(&indented, bytes.TrimSpace(body), "", "  ")
	}
	if err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	c.printText(indented.String())
	return nil
}
