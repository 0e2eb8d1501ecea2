package digest

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"
)

const (
	// pieceBytes is about the size of the parts into which files are divided.
	pieceBytes = 400
	// minPieceOdds is the log odds of being edited soon from which a piece is worth carrying: about 1 in 70.
	minPieceOdds = -4.2
	// lately is how many calls show what the agent is doing now.
	lately = 10
)

// Recent is the work around a cut.
type Recent struct {
	// Calls are the last ones, of which the first Folded go out of view.
	Calls  []Call
	Folded int
	// Talk is what the work is about: the latest prompt and reply, and the open tasks.
	Talk string
}

// piece is a part of a stretch that may join the working set.
type piece struct {
	file, stretch, start, end int
	odds                      float64
	// shared are the identifiers that it has in common with what the agent is doing now.
	shared []string
}

func ln(n int) float64 { return math.Log1p(float64(n)) }

func when(b bool, weight float64) float64 {
	if b {
		return weight
	}
	return 0
}

// focus returns the talk, with what the agent said and looked for in its last calls.
func (r *Recent) focus() string {
	parts := []string{r.Talk}
	for i := max(0, len(r.Calls)-lately); i < len(r.Calls); i++ {
		c := &r.Calls[i]
		parts = append(parts, c.Said)
		if shape := c.Shape(); shape != Read && shape != Write {
			parts = append(parts, c.Subject(), Clip(c.Output, 2000))
		} else {
			parts = append(parts, c.Written()...)
		}
	}
	return strings.Join(parts, "\n")
}

// pieces divides the files and gives each piece the log odds that an edit in the next 25 steps will
// need it. The weights are a logistic regression on recorded Claude Code sessions.
func (r *Recent) pieces() (files []*file, pieces []piece) {
	files = follow(r.Calls, r.Folded)
	last, focus := len(r.Calls)-1, r.focus()
	holders := map[string]int{} // of each identifier in focus
	for _, word := range identifiers(focus) {
		holders[word] = 0
	}
	writes := 0
	for at := max(0, len(r.Calls)-lately); at <= last; at++ {
		if r.Calls[at].Shape() == Write {
			writes++
		}
	}
	for i, f := range files {
		fileOdds := -2.29 + 0.48*ln(writes) - 0.36*ln(last-f.touched) - 0.2*ln(f.size()/100) + 0.3*ln(f.changes) +
			when(strings.Contains(focus, path.Base(f.path)), 0.19) + when(f.printed, -0.89)
		for j, s := range f.stretches {
			odds := fileOdds - 0.18*ln(last-s.at) - 0.09*ln(len(s.text)/100) + when(s.wrote, 0.29) + when(f.changed > s.at, -0.71)
			for start := 0; start < len(s.text); {
				p := piece{file: i, stretch: j, start: start, end: pieceEnd(s.text, start)}
				p.odds = odds + 1.67*s.freshEdit(p.start, p.end, last)
				for _, word := range identifiers(s.text[p.start:min(p.end, p.start+4*pieceBytes)]) {
					if _, ok := holders[word]; ok && !slices.Contains(p.shared, word) {
						p.shared = append(p.shared, word)
						holders[word]++
					}
				}
				pieces, start = append(pieces, p), p.end
			}
		}
	}
	for i := range pieces {
		overlap := 0.0
		for _, word := range pieces[i].shared {
			overlap += 1 / math.Sqrt(float64(holders[word]))
		}
		pieces[i].odds += 0.4 * math.Log1p(overlap)
	}
	return files, pieces
}

// freshEdit says, from 0 to 1, how lately the text [start,end) was edited.
func (s *stretch) freshEdit(start, end, now int) (fresh float64) {
	for _, e := range s.edits {
		if e.start <= end && e.end >= start {
			fresh = max(fresh, 1/(1+float64(now-e.at)/lately))
		}
	}
	return fresh
}

// WorkingSet returns the file text that the agent is most likely to need next, within budget bytes,
// with its own edits applied. Text that stays in view is left out.
func (r *Recent) WorkingSet(budget int) string {
	files, pieces := r.pieces()
	pieces = slices.DeleteFunc(pieces, func(p piece) bool { return p.odds < minPieceOdds })
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(b.odds, a.odds) })
	seen := map[string]bool{}
	for i := r.Folded; i < len(r.Calls); i++ {
		for _, text := range append(r.Calls[i].Written(), r.Calls[i].Output) {
			covers(seen, text)
		}
	}
	pieces = slices.DeleteFunc(pieces, func(p piece) bool {
		text := files[p.file].stretches[p.stretch].text[p.start:p.end]
		if len(text) > budget || covers(seen, text) {
			return true
		}
		budget -= len(text)
		return false
	})
	return writePieces(files, pieces)
}

// covers reports whether seen has every line of text that says something, and adds them.
func covers(seen map[string]bool, text string) bool {
	all := true
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(WithoutNumber(line)); len(line) > 8 && !seen[line] {
			all, seen[line] = false, true
		}
	}
	return all
}

func pieceEnd(text string, start int) int {
	if len(text)-start > pieceBytes {
		if i := strings.IndexByte(text[start+pieceBytes:], '\n'); i >= 0 {
			return start + pieceBytes + i + 1
		}
	}
	return len(text)
}

func writePieces(files []*file, pieces []piece) string {
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(a.file-b.file, a.stretch-b.stretch, a.start-b.start) })
	var out strings.Builder
	for i, p := range pieces {
		if last := pieces[max(i-1, 0)]; i == 0 || last.file != p.file {
			out.WriteString("## " + OneLine(files[p.file].path, lineLength) + "\n")
		} else if last.stretch != p.stretch || last.end != p.start {
			out.WriteString("…\n")
		}
		text := files[p.file].stretches[p.stretch].text[p.start:p.end]
		if out.WriteString(text); !strings.HasSuffix(text, "\n") {
			out.WriteByte('\n')
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}
