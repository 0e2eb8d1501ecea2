package digest

import (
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

// stretch is a run of a file's text, as the agent last knew it.
type stretch struct {
	text string
	// at is the call that showed or wrote it, and edits the places in text that later calls changed.
	at    int
	edits []edit
	wrote bool
}

type edit struct{ start, end, at int }

// file is what the agent knows of one file, or of the output of a command that printed one.
type file struct {
	path      string
	stretches []*stretch
	printed   bool
	// touched is the last call that named the file, and changed the last that wrote to it, or -1.
	touched, changed, changes int
}

func (f *file) size() (n int) {
	for _, s := range f.stretches {
		n += len(s.text)
	}
	return n
}

// take adds text that the agent saw or wrote, in place of what it contains or shows to be out of date.
func (f *file) take(text string, at int, wrote bool) {
	f.stretches = slices.DeleteFunc(f.stretches, func(s *stretch) bool {
		opening := s.text[:min(len(s.text), sameOpening)]
		return strings.Contains(text, s.text) || len(text) >= len(s.text)/2 && strings.HasPrefix(text, opening) && !strings.Contains(s.text, text)
	})
	f.stretches = append(f.stretches, &stretch{text: text, at: at, wrote: wrote})
}

// sameOpening is how many bytes must agree for two texts to be versions of one stretch.
const sameOpening = 80

// replace applies an edit to every stretch that holds the old text: at its first place, or at all.
func (f *file) replace(old, text string, all bool, at int) {
	applied := false
	for _, s := range f.stretches {
		start := strings.Index(s.text, old)
		if start < 0 {
			continue
		}
		rest := s.text[start+len(old):]
		if all {
			rest = strings.ReplaceAll(rest, old, text)
		}
		s.text, applied = s.text[:start]+text+rest, true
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

// printsFile reports whether a shell command shows a file's text.
func printsFile(command string) bool {
	for part := range strings.FieldsFuncSeq(Clip(command, subjectLength), func(r rune) bool { return r == ';' || r == '&' }) {
		program, arguments, _ := strings.Cut(strings.TrimSpace(part), " ")
		if program == "cat" && !strings.HasPrefix(arguments, ">") || program == "sed" && strings.HasPrefix(arguments, "-n") || program == "head" || program == "nl" {
			return true
		}
	}
	return false
}

// follow replays calls into what the agent knows of each file. Those from folded on stay in view,
// so they only show which files are in use.
func follow(calls []Call, folded int) (files []*file) {
	byPath := map[string]*file{}
	for at := range calls {
		c := &calls[at]
		shape, path := c.Shape(), c.Path()
		if printed := shape == Run && printsFile(c.Field("command", "cmd")); printed {
			path = "$ " + c.Subject()
		} else if shape != Read && shape != Write {
			continue
		}
		f := byPath[path]
		if c.Failed || f == nil && at >= folded {
			continue
		}
		if f == nil {
			f = &file{path: path, printed: shape == Run, changed: -1}
			byPath[path], files = f, append(files, f)
		}
		if f.touched = at; shape == Write {
			f.changed, f.changes = at, f.changes+1
		}
		switch {
		case at >= folded:
		case shape == Write:
			f.write(c, at)
		default:
			f.read(c, at)
		}
	}
	return files
}

func (f *file) read(c *Call, at int) {
	var text strings.Builder
	text.Grow(len(c.Output))
	for line := range strings.Lines(Plain(c.Output)) {
		text.WriteString(WithoutNumber(line))
	}
	f.take(text.String(), at, false)
}

func (f *file) write(c *Call, at int) {
	olds := c.Fields("oldstring", "oldstr", "oldtext")
	for i, text := range c.Written() {
		if i < len(olds) && olds[i] != "" {
			f.replace(olds[i], text, c.Field("replaceall") == "true", at)
		} else {
			if c.Field("content", "contents", "filetext") != "" { // the whole file
				f.stretches = nil
			}
			f.take(text, at, true)
		}
	}
}
