package replay

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table returns the report as text for a terminal.
func (r *Report) Table() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Replayed %s of %s from %s.\n\n", count(r.Requests, "request"), count(r.Threads, "thread"), count(r.Files, "file"))
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "mode\tcost\tsaved\tof bill\tcuts\tmid-turn\tre-reads\tre-read cost\t")
	for _, m := range r.Modes {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0f%%\t%d\t%d\t%d\t%s\t\n", m.Mode, money(m.Dollars), money(r.Modes[0].Dollars-m.Dollars),
			100*m.Ratio, m.Cuts, m.MidTurnCuts, m.Rereads, money(m.RereadDollars))
	}
	_ = table.Flush() // a Builder takes every write
	fmt.Fprintf(&out, "\nCosts include cache writes, re-reads, and %d tokens of output for each cut inside a turn.\n", rethinkTokens)
	if r.RecordedDollars > 0 {
		fmt.Fprintf(&out, "The usage that the transcripts themselves report comes to %s.\n", money(r.RecordedDollars))
	}
	for _, m := range r.Models {
		if !m.Priced {
			fmt.Fprintf(&out, "No price is known for %q (%s), so the price for unknown models applied; set one with --prices.\n",
				m.ID, count(m.Requests, "request"))
		}
		if m.SimulatedAs != "" {
			fmt.Fprintf(&out, "The simulator lacks %q, so the limits and cache rules of %s applied.\n", m.ID, m.SimulatedAs)
		}
	}
	for _, m := range r.Modes {
		if m.Rejected > 0 {
			fmt.Fprintf(&out, "The simulator refused %s in mode %s, charged here as with no gateway. That is a fault in Pleat.\n",
				count(m.Rejected, "request"), m.Mode)
		}
	}
	if r.Skipped > 0 {
		fmt.Fprintf(&out, "Skipped %s of the input; %d listed on standard error.\n", count(r.Skipped, "part"), len(r.Problems))
	}
	fmt.Fprintf(&out, "\n%s\n", r.Notice)
	return out.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func money(dollars float64) string {
	if dollars <= -0.005 {
		return fmt.Sprintf("-$%.2f", -dollars)
	}
	return fmt.Sprintf("$%.2f", max(dollars, 0))
}
