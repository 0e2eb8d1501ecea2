package recall

import (
	_ "embed"
	"strings"
	"unicode"
	"unicode/utf8"
)

// script tells apart the scripts whose words spaces do not mark.
type script uint8

const (
	spaced script = iota // any other
	han
	hiragana
	katakana
	hangul
)

// The block of Chinese characters in everyday use.
const firstHan, lastHan = 0x4e00, 0x9fff

func scriptOf(r rune) script {
	switch {
	case r < 0x1100 || r >= 0xff00 && r <= 0xffff:
		return spaced
	case r >= firstHan && r <= lastHan || unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case r == 'ー' || unicode.Is(unicode.Katakana, r):
		return katakana
	case unicode.Is(unicode.Hangul, r):
		return hangul
	}
	return spaced
}

// otherWidth reports whether r is a full-width form of what identifiers are made of, or half-width katakana.
func otherWidth(r rune) bool {
	const offset = '！' - '!'
	return r >= '！' && r <= '～' && inIdentifier(r-offset) || r >= 'ｦ' && r <= 'ﾟ'
}

func inForeignWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsMark(r)) && scriptOf(r) == spaced && !otherWidth(r)
}

// lowerForeign returns a word in lower case, and without the dots that Russian writers may leave out.
func lowerForeign(word string) string { return strings.ReplaceAll(strings.ToLower(word), "ё", "е") }

// runEnd returns where the characters from i on stop being within.
func runEnd(text string, i int, within func(rune) bool) int {
	if n := strings.IndexFunc(text[i:], func(r rune) bool { return !within(r) }); n >= 0 {
		return i + n
	}
	return len(text)
}

//go:embed words/traditional.txt
var traditionalPairs string

// simpler holds the simplified form of each traditional character from firstHan on, or zero.
var simpler = func() (table [lastHan - firstHan + 1]uint16) {
	for line := range contentLines(traditionalPairs) {
		for pair := range strings.FieldsSeq(line) {
			from, size := utf8.DecodeRuneInString(pair)
			to, _ := utf8.DecodeRuneInString(pair[size:])
			table[from-firstHan] = uint16(to)
		}
	}
	return table
}()

// simplified returns the form in which a character is indexed and looked up.
func simplified(r rune) rune {
	if r >= firstHan && r <= lastHan && simpler[r-firstHan] != 0 {
		return rune(simpler[r-firstHan])
	}
	return r
}
