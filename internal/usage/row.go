package usage

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
)

const (
	// maxText bounds text that a client or the upstream chose, in bytes.
	maxText = 128
	// maxAmount bounds one call's counts and dollars, so that no sum of them can overflow.
	maxAmount = math.MaxInt32
)

// clip cuts text to maxText, and lets go of the rest.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.Clone(text[:maxText])
}

// printable returns text that Postgres takes and a terminal shows as it is.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, clip(text))
}

func count(n int) int64 { return int64(min(max(n, 0), maxAmount)) }

func amount(dollars float64) float64 {
	if math.IsNaN(dollars) {
		return 0
	}
	return min(max(dollars, -maxAmount), maxAmount)
}

// document returns v as JSON, or an empty object if it holds a number that JSON lacks.
func document(v any) []byte {
	text, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return []byte("{}")
	}
	return text
}

// itemise returns charges as JSON, or nil if there are none.
func itemise(charges []prices.Charge) []byte {
	if len(charges) == 0 {
		return nil
	}
	charges = slices.Clone(charges)
	for i := range charges {
		c := &charges[i]
		c.Kind, c.Model, c.Factor, c.Dollars = printable(c.Kind), printable(strings.ToLower(c.Model)), amount(c.Factor), amount(c.Dollars)
	}
	return document(charges)
}

func callColumns() []string {
	return []string{
		"tenant_id", "user_id", "started_at", "id", "duration_ms",
		"input", "cache_read", "cache_write_5m", "cache_write_1h", "output",
		"dollars", "saved", "would_save", "status", "shared_key", "input_estimated", "output_estimated", "price_known",
		"purpose", "thread_id", "key_id", "model", "mode", "request_id", "price", "note", "charges",
	}
}

// callValues returns a row of callColumns that Postgres accepts, whatever the call holds.
func callValues(id int64, c *pleat.Call) []any {
	// The gateway's owners are always ids.
	tenant, _ := uuid.Parse(c.Owner.Tenant)
	user, _ := uuid.Parse(c.Owner.User)
	wouldSave := 0.0
	if observed := c.Note.Observed; observed != nil && c.Purpose == forward.PurposeMessages && c.Tokens.Prompt() > 0 {
		wouldSave = observed.Saved * cmp.Or(c.Factor, 1)
	}
	t, priced := c.Tokens, c.PriceKnown
	if c.Charges != nil {
		priced = !slices.ContainsFunc(c.Charges, func(c prices.Charge) bool { return c.Unpriced })
	}
	return []any{
		[16]byte(tenant), [16]byte(user), c.Started, id, c.Duration.Milliseconds(),
		count(t.Input), count(t.CacheRead), count(t.CacheWrite5m), count(t.CacheWrite1h), count(t.Output),
		amount(c.Dollars), amount(c.Saved), amount(wouldSave), count(c.Status), c.SharedKey, c.InputEstimated, c.OutputEstimated, priced,
		string(c.Purpose), printable(c.Note.Thread), printable(c.KeyID), printable(strings.ToLower(c.Model)), string(c.Mode), printable(c.RequestID),
		document(c.Price), document(&c.Note), itemise(c.Charges),
	}
}
