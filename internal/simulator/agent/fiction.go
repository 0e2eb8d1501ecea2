package agent

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice makes up the names, code and output of an online shop's source tree.
type dice struct{ *rand.Rand }

type toolInput struct {
	FilePath  string `json:"file_path,omitzero"`
	OldString string `json:"old_string,omitzero"`
	NewString string `json:"new_string,omitzero"`
	Command   string `json:"command,omitzero"`
	Pattern   string `json:"pattern,omitzero"`
}

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) noun() string {
	return d.pick("invoice", "basket", "coupon", "parcel", "refund", "ledger", "supplier", "voucher", "tariff", "shelf",
		"receipt", "courier", "account", "discount", "catalog", "quota", "batch", "address", "payment", "stock")
}

func (d dice) verb() string {
	return d.pick("load", "merge", "settle", "round", "expire", "reserve", "split", "audit", "render", "retry", "parse", "notify")
}

func title(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func (d dice) function() string { return d.verb() + title(d.noun()) + title(d.noun()) }

func (d dice) path() string { return "/src/shop/" + d.noun() + "/" + d.verb() + ".go" }

func (d dice) symptom() string {
	return d.pick("is off by one cent", "hangs on an empty list", "runs twice after a timeout", "ignores the time zone",
		"drops the last entry", "panics when the cache is cold")
}

func (d dice) call() (string, toolInput) {
	switch roll := d.IntN(10); {
	case roll < 4:
		return "Read", toolInput{FilePath: d.path()}
	case roll < 7:
		return "Bash", toolInput{Command: fmt.Sprintf("go test -v ./%s/... -run Test%s", d.noun(), title(d.function()))}
	case roll < 9:
		return "Edit", toolInput{FilePath: d.path(), OldString: d.code(3), NewString: d.code(3) + "\n" + d.code(4)}
	}
	return "Grep", toolInput{Pattern: d.function()}
}

// code returns line n of a file made of short functions.
func (d dice) code(n int) string {
	switch n % 8 {
	case 1:
		return fmt.Sprintf("// The %s must not outlive its %s.", d.noun(), d.noun())
	case 2:
		return fmt.Sprintf("func %s(ctx context.Context, %s *%s) error {", d.function(), d.noun(), title(d.noun()))
	case 3, 5:
		return fmt.Sprintf("\t%s := %s(ctx, %q, %d)", d.noun(), d.function(), d.noun(), d.IntN(9000))
	case 4:
		return fmt.Sprintf("\tif %s.Total < %d && !%s.Closed { return err%s }", d.noun(), d.IntN(500), d.noun(), title(d.noun()))
	case 6:
		return fmt.Sprintf("\treturn %s.%s(ctx)", d.noun(), title(d.verb()))
	case 7:
		return "}"
	}
	return ""
}

func (d dice) testLine() string {
	name := "Test" + title(d.function())
	if d.IntN(12) == 0 {
		return fmt.Sprintf("--- FAIL: %s (0.%02ds)\n    %s_test.go:%d: %s total = %d, want %d",
			name, d.IntN(100), d.verb(), 10+d.IntN(300), d.noun(), d.IntN(9000), d.IntN(9000))
	}
	return fmt.Sprintf("--- PASS: %s (0.%02ds)", name, d.IntN(100))
}

func (d dice) finalReply() string {
	return fmt.Sprintf("The cause was in `%s`, which read the %s before the %s was saved. I changed the order in %s, and all %d tests pass.",
		d.function(), d.noun(), d.noun(), d.path(), 5+d.IntN(200))
}
