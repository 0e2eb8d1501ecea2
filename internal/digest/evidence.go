package digest

import (
	"cmp"
	"slices"
	"strings"
)

// lineLength bounds one line of evidence.
const lineLength = 200

// signal is a reason to keep a line.
type signal uint8

const (
	trouble  signal = 1 << iota // an error or a warning
	outcome                     // a word such as "passed" or "created"
	opaque                      // a hash or an id, which nobody could guess again
	address                     // a URL
	position                    // file:line, or a version
	quantity                    // a number that stands alone
)

var troubleAbroad = []string{
	"错误", "失败", "异常", "警告", "无法", "錯誤", "失敗", "エラー", "例外", "오류", "실패", "에러", "경고",
	"шибк", "ШИБК", "не удалось", "бой", "échec", "échoué", "falló",
}

// wordSignal classifies a word of ASCII letters, in lower case.
func wordSignal(word []byte) signal {
	switch string(word) {
	case "error", "errors", "fail", "failed", "failure", "failures", "failing", "fatal", "panic", "exception",
		"traceback", "denied", "refused", "cannot", "unable", "invalid", "undefined", "unexpected", "expected", "missing",
		"timeout", "timed", "conflict", "warning", "warnings", "rejected", "forbidden", "unauthorized", "abort", "aborted",
		"assertion", "segfault", "killed", "fehler", "fehlgeschlagen", "erreur", "errore", "erro", "falha":
		return trouble
	case "pass", "passed", "passing", "ok", "success", "successfully", "succeeded", "created", "deployed", "merged",
		"changed", "insertions", "insertion", "total", "found", "finished", "completed", "done", "exit", "tests", "version",
		"id", "status", "skipped", "coverage", "listening", "port":
		return outcome
	}
	if n := len(word); n > 5 && (string(word[n-5:]) == "error" || n > 9 && string(word[n-9:]) == "exception") {
		return trouble
	}
	return 0
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' <= 'z'-'a' }

// signals finds the reasons to keep a line, in one pass over it.
func signals(line string) (found signal) {
	var lower [24]byte
	foreign := false
	for i := 0; i < len(line); {
		start, digits, hex := i, 0, 0
		for ; i < len(line) && (isDigit(line[i]) || isLetter(line[i])); i++ {
			if c := line[i]; isDigit(c) {
				digits++
			} else if c|0x20 <= 'f' {
				hex++
			}
		}
		switch n := i - start; {
		case n == 0:
			foreign = foreign || line[i] >= 0x80
			if strings.HasPrefix(line[i:], "://") {
				found |= address
			}
			i++
		case digits == 0 && n <= len(lower):
			for j := range n {
				lower[j] = line[start+j] | 0x20
			}
			found |= wordSignal(lower[:n])
		case digits > 0:
			found |= numberSignal(line, start, n, digits, hex)
		}
	}
	if foreign && slices.ContainsFunc(troubleAbroad, func(word string) bool { return strings.Contains(line, word) }) {
		found |= trouble
	}
	return found
}

// numberSignal classifies the word line[start:start+n], which holds digits.
func numberSignal(line string, start, n, digits, hex int) signal {
	var before byte
	if start > 0 {
		before = line[start-1]
	}
	switch {
	case n >= 7 && digits+hex == n && hex > 0, n >= 10 && digits >= 3 && digits < n:
		return opaque
	case start > 1 && digits >= 3 && (before == '-' || before == '_') && isLetter(line[start-2]), before == '#':
		return opaque
	case start > 1 && before == ':' && isLetter(line[start-2]):
		return position
	case start > 1 && before == '.' && isDigit(line[start-2]) && start+n+1 < len(line) && line[start+n] == '.' && isDigit(line[start+n+1]):
		return position
	case isDigit(line[start]):
		return quantity
	}
	return 0
}

func (s signal) weight() (w float64) {
	for i, weight := range [...]float64{4, 1.5, 3, 3, 1.5, 1} {
		if s&(1<<i) != 0 {
			w += weight
		}
	}
	return w
}

// line is a candidate for evidence.
type line struct {
	text  string
	at    int
	score float64
}

// evidence returns the best lines of an output, at most limit, in their order. In source text,
// words such as "error" mean nothing.
func evidence(output string, limit int, failed, source bool) []line {
	var lines []line
	total := 0
	for text := range Lines(Plain(output), lineLength) {
		if text = strings.TrimSpace(text); len(text) < 2 {
			continue
		}
		found := signals(text)
		if source {
			found &= opaque | address
		}
		if total++; found != 0 || !source {
			lines = append(lines, line{text, total, found.weight()})
		}
	}
	alike := map[uint64]int{}
	for i := range lines {
		l := &lines[i]
		switch fromEnd := total - l.at; {
		case source:
			l.score /= 2
		case failed && l.at <= 2:
			l.score += 5
		case total <= 3:
			l.score += 2.5
		case fromEnd < 3: // how it ended
			l.score += 2 - 0.5*float64(fromEnd)
		case l.at == 1:
			l.score++
		}
		if l.score > 0 { // the tenth line of a kind says less than the first
			kind := skeleton(l.text)
			l.score /= float64(1 + alike[kind])
			alike[kind]++
		}
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.score < 1.5 })
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(b.score, a.score) })
	lines = lines[:min(len(lines), limit)]
	for i := range lines {
		lines[i].score -= 0.5 * float64(i)
	}
	slices.SortFunc(lines, func(a, b line) int { return a.at - b.at })
	return lines
}

// skeleton hashes the punctuation of a line's start and its first letters, which lines of one listing share.
func skeleton(text string) (hash uint64) {
	letters := 0
	for i := range min(len(text), 48) {
		switch c := text[i]; {
		case isDigit(c), c == ' ':
		case isLetter(c) || c >= 0x80:
			if c|0x20 > 'f' && letters < 6 { // not a hex digit
				letters++
				hash = hash*31 + uint64(c)
			}
		default:
			hash = hash*31 + uint64(c)
		}
	}
	return hash
}
