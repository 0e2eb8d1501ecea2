package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	subjectLength = 120
	saidLength    = 240
	// linesPerCall bounds the evidence of one call; a failed or delegated one gets twice as many.
	linesPerCall = 4
	// sourceBytes is how much of a file or of a search's matches may give evidence.
	sourceBytes = 2000
	// filesListed bounds the files of one kind.
	filesListed = 40
)

// Options steer one digest.
type Options struct {
	// Budget is how many bytes may go to the calls and their evidence.
	Budget int
	// Unfinished says that no reply follows the calls, so the agent's last words must stand for one.
	Unfinished bool
}

// entry is one call in a digest.
type entry struct {
	head   string
	lines  []line
	score  float64
	shown  bool
	chosen []bool
}

// Summarize sums up calls. Lines that start with "> " are exact quotes.
func Summarize(calls []Call, o Options) string {
	var out strings.Builder
	var read, written []string
	var entries []*entry
	for i := range calls {
		c := &calls[i]
		shape := c.Shape()
		switch {
		case c.Failed:
		case shape == Read:
			read = append(read, c.Path())
		case shape == Write:
			written = append(written, c.Path())
			continue
		case shape == Task:
			continue
		}
		entries = append(entries, newEntry(c, shape))
	}
	listFiles(&out, read, written)
	choose(entries, o.Budget)
	skipped := 0
	for _, e := range entries {
		if !e.shown {
			if e.score > 0 {
				skipped++
			}
			continue
		}
		out.WriteString(e.head + "\n")
		for i, l := range e.lines {
			if e.chosen[i] {
				out.WriteString("> " + l.text + "\n")
			}
		}
	}
	if skipped > 0 {
		fmt.Fprintf(&out, "(%d more calls)\n", skipped)
	}
	for i := len(calls) - 1; i >= 0 && o.Unfinished; i-- {
		if said := OneLine(calls[i].Said, saidLength); said != "" {
			out.WriteString("Last words: " + said + "\n")
			break
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func newEntry(c *Call, shape Shape) *entry {
	e := &entry{head: Clip(c.Name, 60) + ": " + c.Subject(), score: 3}
	limit := linesPerCall
	switch {
	case c.Failed:
		e.head, e.score, limit = e.head+" (failed)", 5, 2*limit
	case shape == Delegate:
		e.score, limit = 6, 2*limit
	case shape == Read:
		e.score = 0 // listed with the files
	case shape == Search:
		e.score = 1
	}
	output, source := c.Output, !c.Failed && (shape == Read || shape == Search)
	if source { // it can be read again, and recall finds it
		output = output[:runeStart(output, min(len(output), sourceBytes))]
	}
	e.lines = evidence(output, limit, c.Failed, source)
	e.chosen = make([]bool, len(e.lines))
	return e
}

// choose marks the best entries and lines that fit the budget. It favours how the work began and,
// more so, how it ended.
func choose(entries []*entry, budget int) {
	type candidate struct {
		*entry
		line  int // -1 for the head alone
		score float64
	}
	var candidates []candidate
	for i, e := range entries {
		bonus := float64(i) / float64(len(entries))
		if fromEnd := len(entries) - 1 - i; fromEnd < 3 {
			bonus += float64(3 - fromEnd)
		} else if i == 0 {
			bonus += 3
		}
		if e.score > 0 {
			candidates = append(candidates, candidate{e, -1, e.score + bonus})
		}
		for j, l := range e.lines {
			candidates = append(candidates, candidate{e, j, l.score + bonus})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	seen := map[string]bool{}
	for _, c := range candidates {
		text, cost := c.head, 0
		if !c.shown {
			cost = len(c.head) + 1
		}
		if c.line >= 0 {
			text = c.lines[c.line].text
			cost += len(text) + 3
		}
		if seen[text] || cost > budget {
			continue
		}
		budget -= cost
		seen[text], seen[c.head], c.shown = true, true, true
		if c.line >= 0 {
			c.chosen[c.line] = true
		}
	}
}

// Files returns the files that calls changed and then those that they read, as many as a list should show.
func Files(calls []Call) (paths []string) {
	const most = 12
	for _, shape := range []Shape{Write, Read} {
		for i := range calls {
			if c := &calls[i]; len(paths) < most && !c.Failed && c.Shape() == shape && !slices.Contains(paths, Clip(c.Path(), lineLength)) {
				paths = append(paths, Clip(c.Path(), lineLength))
			}
		}
	}
	return paths
}

// listFiles names each file once, and their shared folder once.
func listFiles(out *strings.Builder, read, written []string) {
	folder := sharedFolder(slices.Concat(read, written))
	if folder != "" {
		out.WriteString("In " + OneLine(folder, lineLength) + "\n")
	}
	seen := map[string]bool{}
	list := func(verb string, paths []string) {
		var names []string
		for _, path := range paths {
			if !seen[path] {
				seen[path], names = true, append(names, OneLine(strings.TrimPrefix(path, folder), lineLength))
			}
		}
		if more := len(names) - filesListed; more > 0 {
			names = append(names[more:], fmt.Sprintf("and %d more", more))
		}
		if len(names) > 0 {
			out.WriteString(verb + ": " + strings.Join(names, ", ") + "\n")
		}
	}
	list("Changed", written)
	list("Read", read)
}

// sharedFolder returns the folder that saves the most bytes if it is named only once; empty if none saves many.
func sharedFolder(paths []string) (best string) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	holds, most := map[string]int{}, 16
	for _, path := range paths {
		for i := range min(len(path), lineLength) {
			if path[i] != '/' && path[i] != '\\' {
				continue
			}
			folder := path[:i+1]
			if saved := holds[folder] * len(folder); saved > most {
				best, most = folder, saved
			}
			holds[folder]++
		}
	}
	return best
}

// Notice shortens the report of a background task to its start and its best lines.
func Notice(report string, budget int) string {
	var kept []string
	room := budget * 2 / 3
	rest := report
	for text := range strings.Lines(report) {
		if len(text) > lineLength { // prose, or the client's standing remarks
			break
		}
		if room -= len(text); room < 0 {
			break
		}
		kept, rest = append(kept, strings.TrimRight(text, "\r\n")), rest[len(text):]
	}
	kept = append(kept, "…")
	room = max(room, 0) + budget/3
	for _, l := range evidence(rest, 2*linesPerCall, false, false) {
		if room -= len(l.text); room >= 0 {
			kept = append(kept, l.text)
		}
	}
	return strings.Join(kept, "\n")
}
