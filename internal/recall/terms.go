package recall

import (
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/russian"
	"golang.org/x/text/unicode/norm"
)

// term is the hash of a word's stem.
type term = uint32

// Classes of ASCII bytes.
const (
	separator = iota
	lower
	upper
	digit
	wide // part of a multi-byte character
)

var classOf = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= 'a' && c <= 'z':
			table[c] = lower
		case c >= 'A' && c <= 'Z':
			table[c] = upper
		case c >= '0' && c <= '9':
			table[c] = digit
		case c >= utf8.RuneSelf:
			table[c] = wide
		}
	}
	return table
}()

// stemLength is how many letters of an English word count, which also joins "config" with "configuration".
const stemLength = 6

const hashSeed, hashPrime = 2166136261, 16777619

// appendTerms appends the terms of text: the stems of its words, the parts of its identifiers and
// those identifiers whole, each pair of neighbouring Chinese, Japanese or Korean characters, and
// those characters that may be a word alone.
func appendTerms(terms []term, text string) []term {
	for i := 0; i < len(text); {
		switch classOf[text[i]] {
		case separator:
			i++
		case wide:
			terms, i = appendWide(terms, text, i)
		default:
			terms, i = appendIdentifier(terms, text, i)
		}
	}
	return terms
}

// appendIdentifier reads the run of ASCII letters, digits and joiners at i, and returns its end.
func appendIdentifier(terms []term, text string, i int) ([]term, int) {
	start, parts := i, 0
	for i < len(text) && classOf[text[i]] == lower {
		i++
	}
	if i-start > 1 && (i == len(text) || classOf[text[i]] == separator && text[i] != '_' && text[i] != '-') {
		return append(terms, stem(text[start:i])), i // a plain word, as most are
	}
	i = start
	for {
		end := partEnd(text, i)
		if parts++; end-i > 1 {
			terms = append(terms, stem(text[i:end]))
		}
		if i = end; i+1 < len(text) && (text[i] == '_' || text[i] == '-') {
			i++
		}
		if i == len(text) || classOf[text[i]] == separator || classOf[text[i]] == wide {
			if parts > 1 {
				terms = append(terms, hashLetters(text[start:end]))
			}
			return terms, i
		}
	}
}

// partEnd returns where the part of an identifier that starts at i ends: "parse", "HTTP", "Server", "42".
func partEnd(text string, i int) int {
	class, end := classOf[text[i]], i+1
	if class == upper && end < len(text) && classOf[text[end]] == lower {
		class = lower
	}
	for end < len(text) && classOf[text[end]] == class {
		end++
	}
	if class == upper && end < len(text) && classOf[text[end]] == lower && end-i > 1 && text[end] != 's' {
		end-- // the last capital opens the next part
	}
	return end
}

// hashLetters hashes letters and digits, whatever their case and whatever joins them.
func hashLetters(word string) term {
	h := term(hashSeed)
	for i := range len(word) {
		if c := word[i]; c != '_' && c != '-' {
			h = (h ^ term(c|0x20)) * hashPrime
		}
	}
	return h
}

// hashPart is hashLetters for a word without joiners, which most are.
func hashPart(word string) term {
	h := term(hashSeed)
	for i := range len(word) {
		h = (h ^ term(word[i]|0x20)) * hashPrime
	}
	return h
}

// stem hashes an English word without its inflection. A full stemmer would be most of the cost of indexing.
func stem(word string) term {
	n := len(word)
	if n <= 3 || classOf[word[0]] == digit {
		return hashPart(word)
	}
	at := func(back int) byte { return word[n-back] | 0x20 }
	if at(1) == 's' && at(2) != 's' && at(2) != 'u' {
		n--
	}
	switch {
	case n > 5 && at(1) == 'g' && at(2) == 'n' && at(3) == 'i':
		n -= 3
	case n > 4 && at(1) == 'd' && at(2) == 'e':
		n -= 2
	case n > 3 && at(1) == 'e':
		n--
	}
	if n > 3 && (at(1) == 'y' || at(1) == 'i' || at(1) == at(2)) { // "copies", "copy"; "stopped", "stop"
		n--
	}
	return hashPart(word[:min(n, stemLength)])
}

// appendWide reads the word or the character at i, which is not ASCII, and returns its end.
func appendWide(terms []term, text string, i int) ([]term, int) {
	r, size := utf8.DecodeRuneInString(text[i:])
	switch {
	case r >= 0x2000 && r < 0x2c00: // arrows, lines and symbols, of which tool output is full
	case scriptOf(r) != spaced:
		return appendPairs(terms, text, i)
	case otherWidth(r):
		end := runEnd(text, i, otherWidth)
		return appendTerms(terms, norm.NFKC.String(text[i:end])), end
	case unicode.IsLetter(r):
		end := runEnd(text, i, inForeignWord)
		return appendStem(terms, foreignStem(lowerForeign(text[i:end]))), end
	}
	return terms, i + size
}

// appendPairs reads the run of Chinese, Japanese or Korean at i, and returns its end. These scripts
// put no spaces between words, or none before endings, so pairs stand for words.
func appendPairs(terms []term, text string, i int) ([]term, int) {
	last, lastScript := rune(0), spaced
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		s := scriptOf(r)
		if s == spaced {
			break
		}
		if r = simplified(r); last != 0 {
			terms = append(terms, hashRunes(last, r))
		}
		if s == han || s == hangul && lastScript != hangul {
			terms = append(terms, hashRunes(r))
		}
		last, lastScript, i = r, s, i+size
	}
	return terms, i
}

// foreignStem returns a lower-case word without its ending, if it is Russian.
func foreignStem(word string) string {
	if first, _ := utf8.DecodeRuneInString(word); !unicode.Is(unicode.Cyrillic, first) {
		return word
	}
	env := snowballstem.NewEnv(word)
	russian.Stem(env)
	return env.Current()
}

func appendStem(terms []term, stem string) []term {
	if letters := []rune(stem); len(letters) > 1 {
		return append(terms, hashRunes(letters[:min(len(letters), stemLength)]...))
	}
	return terms
}

func hashRunes(runes ...rune) term {
	h := term(hashSeed)
	for _, r := range runes {
		h = (h ^ term(r)) * hashPrime
	}
	return h
}
