package demo

import (
	"fmt"
	"io"
	"strings"
)

const introduction = `Pleat demo. The conversations are generated and the API is a simulator, so every figure is simulated.
Each conversation is played twice: straight to the simulator, and through a throwaway gateway.

`

const rowFormat = "%5s  %-8s  %-10s  %6s  %12s  %14s  %s"

// report prints a row for each session as it ends, and then the totals.
type report struct {
	out             io.Writer
	requests        int
	through, direct float64
}

func (r *report) row(cells ...any) {
	fmt.Fprintln(r.out, strings.TrimRight(fmt.Sprintf(rowFormat, cells...), " "))
}

func (r *report) add(i, of int, s session, through, direct outcome) {
	if i == 0 {
		fmt.Fprintln(r.out)
		r.row("", "", "", "turns", "last prompt", "bill", "")
		r.row("", "user", "model", "folded", "direct→Pleat", "direct → Pleat", "")
	}
	r.requests, r.through, r.direct = r.requests+through.requests, r.through+through.dollars, r.direct+direct.dollars
	r.row(fmt.Sprintf("%d/%d", i+1, of), s.user, strings.TrimPrefix(s.model, "claude-"), fmt.Sprint(through.note.Folded),
		fmt.Sprintf("%dk → %3dk", direct.prompt/1000, through.prompt/1000),
		fmt.Sprintf("$%.2f → $%.2f", direct.dollars, through.dollars), events(s, through))
}

func events(s session, through outcome) string {
	var happened []string
	if s.lunch {
		happened = append(happened, "break")
	}
	if s.subagent > 0 {
		happened = append(happened, "subagent")
	}
	if len(through.note.Pinned) > 0 {
		happened = append(happened, "pin")
	}
	if through.recalled > 0 {
		happened = append(happened, "recall")
	}
	return strings.Join(happened, ", ")
}

func (r *report) conclude() {
	fmt.Fprintf(r.out, `
Simulated bill for %d requests, at list prices: $%.2f direct and $%.2f through Pleat, which is %.0f%% of it.
Long conversations gain most, and one that ends just after a cut can lose a little. The scripted model
never rereads a folded file, as a real one may. For a figure from your own work:

  gateway replay ~/.claude/projects
`, r.requests, r.direct, r.through, 100*r.through/r.direct)
}
