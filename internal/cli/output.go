package cli

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const thereIsMore = "There is more; raise --limit, or give --all."

// hidden reports whether a terminal would act on r, or show text in another order for it.
func hidden(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

// safe returns text as one line in which hidden characters are written as JSON escapes them.
func safe(text string) string {
	var b strings.Builder
	for _, r := range text {
		if !hidden(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// print writes a reply in the format that the flags ask for.
func (c *call) print(reply *value) error {
	if reply.get("next_cursor") != nil {
		defer c.say(thereIsMore)
	}
	switch {
	case c.json:
		return c.printJSON(reply)
	case c.csv:
		return c.printCSV(c.rowsOf(reply))
	case c.text != nil:
		c.text(c, reply)
	case c.columns != "":
		c.table(c.rowsOf(reply), c.columns)
	default:
		c.fields(reply)
	}
	return nil
}

// rowsOf returns the first list of objects in a reply.
func (c *call) rowsOf(reply *value) []*value {
	if i := slices.IndexFunc(reply.items, (*value).isTable); i >= 0 {
		return reply.items[i].items
	}
	return nil
}

func (c *call) printJSON(reply *value) error {
	data, err := json.Marshal(reply, jsontext.WithIndent("  "))
	c.printText(string(data))
	return err
}

// printText writes text with its line breaks and tabs, and nothing else that a terminal acts on.
func (c *call) printText(text string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, part := range parts {
			parts[i] = safe(part)
		}
		fmt.Fprintln(c.out, strings.Join(parts, "\t"))
	}
}

// printCSV writes the table's columns and then every other field, with exact values.
func (c *call) printCSV(rows []*value) error {
	columns := strings.Fields(c.columns)
	for _, path := range paths(rows...) {
		if !slices.Contains(columns, path) {
			columns = append(columns, path)
		}
	}
	records := make([][]string, 1+len(rows))
	for _, column := range columns {
		records[0] = append(records[0], inert(column))
		for i, row := range rows {
			v := row.get(column)
			text := v.String()
			if v != nil && v.kind != '0' {
				text = inert(text)
			}
			records[i+1] = append(records[i+1], text)
		}
	}
	return csv.NewWriter(c.out).WriteAll(records)
}

// inert keeps a spreadsheet from reading text as a formula.
func inert(text string) string {
	if text = safe(text); strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// table writes rows under a header.
func (c *call) table(rows []*value, columns string) {
	if len(rows) == 0 {
		c.say("None.")
		return
	}
	names := strings.Fields(columns)
	lines := make([][]string, 1+len(rows))
	for _, name := range names {
		lines[0] = append(lines[0], strings.ToUpper(label(name)))
		for i, row := range rows {
			lines[i+1] = append(lines[i+1], cell(name, row.get(name)))
		}
	}
	c.align(lines)
}

// fields writes an object's fields, one a line, and then each of its lists as a table.
func (c *call) fields(object *value) {
	var lines [][]string
	var tables []string
	for _, path := range paths(object) {
		if v := object.get(path); v.isTable() {
			tables = append(tables, path)
		} else {
			lines = append(lines, []string{safe(path), cell(path, v)})
		}
	}
	c.align(lines)
	for _, path := range tables {
		fmt.Fprintf(c.out, "\n%s:\n", safe(path))
		rows := object.get(path).items
		c.table(rows, strings.Join(paths(rows...), " "))
	}
}

func (c *call) align(lines [][]string) {
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	_ = w.Flush() // c.out keeps the error.
}

func label(path string) string {
	return safe(strings.TrimSuffix(path[strings.LastIndexByte(path, '.')+1:], "_at"))
}

// cell returns a value as people read it. The field's name tells times and dollars from the rest.
func cell(name string, v *value) string {
	text := v.String()
	if at, err := time.Parse(time.RFC3339, text); err == nil && strings.HasSuffix("_"+name, "_at") {
		return at.UTC().Format("2006-01-02 15:04Z")
	}
	switch n, err := strconv.ParseFloat(text, 64); {
	case err != nil:
	case strings.HasSuffix(name, "dollars"), name == "saved", name == "would_save":
		return dollars(n)
	case strings.HasSuffix(name, "_rate"):
		return fmt.Sprintf("%.0f%%", 100*n)
	}
	return cmp.Or(safe(text), "-")
}

// dollars shows cents, and more digits where those would read as nothing.
func dollars(n float64) string {
	switch {
	case n < 0:
		return "-" + dollars(-n)
	case n > 0 && n < 0.1:
		return fmt.Sprintf("$%.4f", n)
	}
	return fmt.Sprintf("$%.2f", n)
}

// safeError makes an error that may quote a server fit for a terminal.
func safeError(err error) error {
	if err == nil || safe(err.Error()) == err.Error() {
		return err
	}
	return errors.New(safe(err.Error()))
}
