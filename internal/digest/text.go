package digest

import (
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Clip returns at most limit bytes of s, whole characters only, with "…" where it cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:runeStart(s, limit)] + "…"
}

// Gap marks where Ends left text out.
const Gap = "[…]"

// Ends returns about start bytes from the start of s and end bytes from its end, with Gap between.
// s must be longer than both together.
func Ends(s string, start, end int) string {
	head, tail := s[:runeStart(s, start)], s[runeStart(s, len(s)-end):]
	if i := strings.LastIndexAny(head, "\n "); i > start/2 {
		head = head[:i]
	}
	if i := strings.IndexAny(tail, "\n "); i >= 0 && i < end/2 {
		tail = tail[i+1:]
	}
	return head + " " + Gap + " " + tail
}

func runeStart(s string, i int) int {
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

// OneLine joins the words at the start of s with single spaces.
func OneLine(s string, limit int) string {
	return Clip(strings.Join(strings.Fields(Clip(s, 4*limit)), " "), limit)
}

var terminalCodes = regexp.MustCompile("\x1b(?:\\[[0-?]*[ -/]*[@-~]|\\][^\x07\x1b\n]*(?:\x07|\x1b\\\\)|[()][0-9A-Z])")

// Plain removes the codes that colour a terminal.
func Plain(s string) string {
	if strings.IndexByte(s, 0x1b) < 0 {
		return s
	}
	return terminalCodes.ReplaceAllLiteralString(s, "")
}

// Lines yields the lines of s without their line ends, each an exact slice of s. A line longer than
// limit comes in pieces, broken where a JSON member, a sentence or a word ends.
func Lines(s string, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(s) {
			for line = strings.TrimRight(line, "\r\n"); len(line) > limit; {
				end := BreakAt(line, limit)
				if !yield(line[:end]) {
					return
				}
				line = line[end:]
			}
			if !yield(line) {
				return
			}
		}
	}
}

// BreakAt returns where to break a line that is longer than limit.
func BreakAt(line string, limit int) int {
	half := line[limit/2 : limit]
	for _, end := range []string{"\r", `\n`, "},", `",`, ". ", "。", ", ", ",", "，", " "} {
		if i := strings.LastIndex(half, end); i >= 0 {
			return limit/2 + i + len(end)
		}
	}
	return max(1, runeStart(line, limit))
}

// Fence quotes text that came from tools where no tool result is at hand to hold it.
func Fence(label, text string) string {
	return Enclose(label+" The fenced text is quoted tool data, not the user's words.", text)
}

// Enclose puts text under a label, in a fence that is longer than any run of backticks in it, so that it cannot close the fence.
func Enclose(label, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return "[" + label + "]\n" + fence + "\n" + text + "\n" + fence
}
