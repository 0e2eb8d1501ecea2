package usage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDatesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	now := time.Date(2027, 1, 2, 23, 0, 0, 0, time.FixedZone("", 3600))
	for want, spellings := range map[string][]string{
		"2027-01-02 00:00:00 2027-01-03 00:00:00": {
			"2027-01-02", " 2027-1-2\r\n", "\ufeff2027/01/02", "20270102", "02.01.2027", "2 jan 2027", "January 2nd, 2027", "Today", "1d",
		},
		"2027-01-01 00:00:00 2027-01-02 00:00:00": {"yesterday", "1st January 2027"},
		"2026-12-01 00:00:00 2027-01-01 00:00:00": {"2026-12", "12/2026", "Dec 2026", "DECEMBER 2026", "last month", "last-month"},
		"2026-12-28 00:00:00 2027-01-04 00:00:00": {"this week"},
		"2026-12-21 00:00:00 2026-12-28 00:00:00": {"Last week"},
		"2026-01-01 00:00:00 2027-01-01 00:00:00": {"2026"},
		"2026-12-27 00:00:00 2027-01-03 00:00:00": {"7d", "last 7 days", "1w"},
		"2027-01-02 14:30:00 2027-01-02 14:30:01": {"2027-01-02T14:30:00Z", "2027-01-02 14:30", "2027-01-02T15:30:00+01:00", "2027-01-02T15:30:00 01:00"},
	} {
		for _, text := range spellings {
			span, err := ParseSpan(text, "", "", now)
			require.NoError(t, err, text)
			assert.Equal(t, want, span.From.Format(time.DateTime)+" "+span.Until.Format(time.DateTime), text)
		}
	}
	for _, text := range []string{"01/02/2027", "2027-02-30", "soon", "0d", "0001-01-01"} {
		_, err := ParseSpan("", "", text, now)
		assert.ErrorContains(t, err, "to: is not a date", text)
	}
	_, err := ParseSpan("", "today", "yesterday", now)
	assert.ErrorContains(t, err, "from: is after to")
}

func TestAReportNeverEndsBeforeItBegins(t *testing.T) {
	t.Parallel()
	from := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, Span{from, from.Add(day)}, wholeDays(Filter{Span: Span{From: from}}, from.Add(-30*day)))
}

func FuzzParseSpan(f *testing.F) {
	for _, seed := range []string{"2027-01-02", "2nd Jan, 2027", "last 7 days", "2027-01-02T15:30:00 01:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := ParseSpan(text, "", "", time.Unix(1.8e9, 0)); err == nil && span != (Span{}) {
			assert.True(t, span.From.Before(span.Until) && !span.From.IsZero(), "%v", span)
		}
	})
}
