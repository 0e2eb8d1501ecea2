package usage

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const day = 24 * time.Hour

// Span is the time from From up to, and without, Until. A zero end is open.
type Span struct{ From, Until time.Time }

// ParseSpan reads the ends of a span as people write them. Both are included, and either may be
// empty; period stands for both. Its errors are *pleat.FieldError.
func ParseSpan(period, from, to string, now time.Time) (Span, error) {
	var spans [3]Span
	for i, given := range [...]struct{ field, text string }{{"period", period}, {"from", from}, {"to", to}} {
		text := tenants.Canonical(given.text)
		if text == "" {
			continue
		}
		var ok bool
		if spans[i], ok = parseDate(text, now.UTC()); !ok {
			return Span{}, &pleat.FieldError{Field: given.field, Reason: "is not a date that can be read in only one way; " +
				"write it like 2027-01-02, 2027-01, 2 Jan 2027, yesterday, last month or 7d"}
		}
	}
	span := Span{From: cmp.Or(spans[1].From, spans[0].From), Until: cmp.Or(spans[2].Until, spans[0].Until)}
	if !span.Until.IsZero() && !span.From.Before(span.Until) {
		return Span{}, &pleat.FieldError{Field: "from", Reason: "is after to"}
	}
	return span, nil
}

var (
	lastDays = regexp.MustCompile(`^(?:last |-)?([1-9]\d{0,3}) ?(d|days?|w|weeks?)$`)
	ordinal  = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	// A plus sign that is not escaped in a URL arrives as a space.
	lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)?) (\d\d:\d\d)$`)
)

// parseDate returns the day, week, month, year, days or second that lower-case text names.
func parseDate(text string, now time.Time) (Span, bool) {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	today := now.Truncate(day)
	week := today.AddDate(0, 0, -int(today.Weekday()+6)%7)
	month := today.AddDate(0, 0, 1-today.Day())
	switch strings.NewReplacer("-", " ", "_", " ").Replace(text) {
	case "today", "now":
		return Span{today, today.Add(day)}, true
	case "yesterday":
		return Span{today.Add(-day), today}, true
	case "week", "this week":
		return Span{week, week.Add(7 * day)}, true
	case "last week":
		return Span{week.Add(-7 * day), week}, true
	case "month", "this month":
		return Span{month, month.AddDate(0, 1, 0)}, true
	case "last month":
		return Span{month.AddDate(0, -1, 0), month}, true
	}
	if m := lastDays.FindStringSubmatch(text); m != nil {
		days, _ := strconv.Atoi(m[1])
		if m[2][0] == 'w' {
			days *= 7
		}
		return Span{today.AddDate(0, 0, 1-days), today.Add(day)}, true
	}
	text = strings.ToUpper(lostPlus.ReplaceAllString(ordinal.ReplaceAllString(text, "$1"), "$1+$2"))
	if t, ok := parseAny(text, "2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006",
		"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006"); ok {
		return Span{t, t.Add(day)}, true
	}
	if t, ok := parseAny(text, "2006-1", "2006/1", "1/2006", "Jan 2006", "January 2006"); ok {
		return Span{t, t.AddDate(0, 1, 0)}, true
	}
	if t, ok := parseAny(text, "2006"); ok {
		return Span{t, t.AddDate(1, 0, 0)}, true
	}
	t, ok := parseAny(strings.Replace(text, " ", "T", 1), time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04")
	return Span{t, t.Add(time.Second)}, ok
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		// An earlier year is a slip, and year 1 would pass for an open end.
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 1900 {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
