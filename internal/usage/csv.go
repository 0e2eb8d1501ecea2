package usage

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
)

// WriteCSV writes a header and the report's rows.
func (r Report) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	record := []string{r.By}
	switch r.By {
	case "thread":
		record = append(record, "user")
	case "key":
		record = append(record, "label")
	}
	// A csv.Writer keeps its first error for the end.
	_ = out.Write(append(record, "calls", "failed_calls", "estimated_calls", "unpriced_calls",
		"input", "cache_read", "cache_write_5m", "cache_write_1h", "output", "dollars", "saved", "would_save", "cache_hit_rate"))
	for _, row := range r.Rows {
		switch r.By {
		case "day":
			record = append(record[:0], row.Group)
		case "thread":
			record = append(record[:0], textCell(row.Group), textCell(row.User))
		case "key":
			record = append(record[:0], textCell(row.Group), textCell(row.Label))
		default:
			record = append(record[:0], textCell(row.Group))
		}
		for _, n := range row.counts() {
			record = append(record, strconv.Itoa(*n))
		}
		for _, n := range row.amounts() {
			record = append(record, strconv.FormatFloat(*n, 'f', 6, 64))
		}
		_ = out.Write(append(record, strconv.FormatFloat(row.CacheHitRate(), 'f', 4, 64)))
	}
	out.Flush()
	return out.Error()
}

var (
	// notText is a cell that a spreadsheet would take for a formula or a number.
	notText = regexp.MustCompile(`^\s*[=+\-@＝＋－＠]|^[\d.]+(?:[eE]\d+)?$`)
	// Where the list separator is a semicolon, a spreadsheet starts a cell after each one.
	innerFormula = regexp.MustCompile(`;([\s"]*[=+\-@＝＋－＠])`)
)

// textCell puts an apostrophe before whatever a spreadsheet would evaluate.
func textCell(text string) string {
	if text = innerFormula.ReplaceAllString(text, ";'$1"); notText.MatchString(text) {
		return "'" + text
	}
	return text
}
