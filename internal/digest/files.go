package digest

import (
	"cmp"
	"slices"
	"strings"
)

// WithoutNumber returns a line of a file without the number that a tool put before it.
func WithoutNumber(line string) string {
	i := 0
	for i < len(line) && line[i] == ' ' {
		i++
	}
	digits := i
	for i < len(line) && isDigit(line[i]) {
		i++
	}
	if rest, ok := strings.CutPrefix(line[i:], "→"); ok && i > digits {
		return rest
	}
	if i > digits && i < len(line) && line[i] == '\t' {
		return line[i+1:]
	}
	return line
}

var (
	pieceBytes = 600
	// halfLife is the number of calls after which a file is half as likely to be needed.
	halfLife  = 8.0
	wRead     = 1.0
	wEdited   = 1.0
	wNear     = 1.0
	sizePower = 4000.0
	minWorth  = 0.05
	wSearch   = 0.5
)

// stretch is a run of a file's text, as the agent last knew it.
type stretch struct {
	text string
	// at is the call that showed or wrote it, and edits the places in text that later calls changed.
	at    int
	edits []edit
	wrote bool
}

type edit struct{ start, end, at int }

type file struct {
	path      string
	stretches []*stretch
	touched   int
}

// take adds text that the agent saw or wrote, in place of what it contains.
func (f *file) take(text string, at int, wrote bool) {
	f.stretches = slices.DeleteFunc(f.stretches, func(s *stretch) bool { return strings.Contains(text, s.text) })
	f.stretches = append(f.stretches, &stretch{text: text, at: at, wrote: wrote})
}

// replace applies an edit to every stretch that holds the old text.
func (f *file) replace(old, text string, at int) {
	applied := false
	for _, s := range f.stretches {
		start := strings.Index(s.text, old)
		if start < 0 {
			continue
		}
		s.text, applied = s.text[:start]+text+s.text[start+len(old):], true
		for i := range s.edits {
			if e := &s.edits[i]; e.start > start {
				e.start, e.end = e.start+len(text)-len(old), e.end+len(text)-len(old)
			}
		}
		s.edits = append(s.edits, edit{start, start + len(text), at})
	}
	if !applied {
		f.take(text, at, true)
	}
}

// follow replays calls into what the agent knows of each file.
func follow(calls []Call) (files []*file) {
	for at := range calls {
		c := &calls[at]
		shape := c.Shape()
		if c.Failed || shape != Read && shape != Write {
			continue
		}
		i := slices.IndexFunc(files, func(f *file) bool { return f.path == c.Path() })
		if i < 0 {
			i, files = len(files), append(files, &file{path: c.Path()})
		}
		f := files[i]
		f.touched = at
		if shape == Read {
			var text strings.Builder
			for line := range strings.Lines(c.Output) {
				text.WriteString(WithoutNumber(line))
			}
			f.take(text.String(), at, false)
			continue
		}
		olds := c.Fields("oldstring", "oldstr", "oldtext")
		for j, text := range c.Written() {
			if j < len(olds) && olds[j] != "" {
				f.replace(olds[j], text, at)
			} else {
				f.take(text, at, true)
			}
		}
	}
	return files
}

// piece is a part of a stretch that may join the working set.
type piece struct {
	file, stretch, start, end int
	worth                     float64
}

// WorkingSet returns the file text that the agent is most likely to need next, within budget bytes,
// with its own edits applied. It sees the calls from shown on whole, so their text is left out.
func WorkingSet(calls []Call, shown, budget int) string {
	files := follow(calls[:shown])
	for _, f := range files {
		for at := shown; at < len(calls); at++ {
			if calls[at].Path() == f.path {
				f.touched = at
			}
		}
	}
	fresh := func(at int) float64 { return 1 / (1 + float64(len(calls)-1-at)/halfLife) }
	var pieces []piece
	for i, f := range files {
		for j, s := range f.stretches {
			// The less a call showed, the likelier that all of it matters.
			worth := wRead * fresh(f.touched) * fresh(s.at) * min(1, sizePower/float64(len(s.text)+1))
			if s.wrote {
				worth *= wEdited
			}
			for start := 0; start < len(s.text); {
				p := piece{i, j, start, pieceEnd(s.text, start), worth}
				for _, e := range s.edits {
					distance := float64(max(0, e.start-p.end, p.start-e.end)) / float64(pieceBytes)
					p.worth = max(p.worth, wNear*fresh(f.touched)*fresh(e.at)/(1+distance))
				}
				pieces, start = append(pieces, p), p.end
			}
		}
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(b.worth, a.worth) })
	seen := map[string]bool{}
	for i := range calls[shown:] {
		c := &calls[shown+i]
		for _, text := range append(c.Written(), c.Output) {
			covers(seen, text)
		}
	}
	pieces = slices.DeleteFunc(pieces, func(p piece) bool {
		text := files[p.file].stretches[p.stretch].text[p.start:p.end]
		if p.worth < minWorth || len(text) > budget || covers(seen, text) {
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
			out.WriteString("## " + oneLine(files[p.file].path, lineLength) + "\n")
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
