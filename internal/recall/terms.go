package recall

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/russian"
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
// those identifiers whole, and each pair of neighbouring Chinese, Japanese or Korean characters.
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

// stem hashes an English word without its inflection. A full stemmer would be most of the cost of indexing.
func stem(word string) term {
	n := len(word)
	if n <= 3 || classOf[word[0]] == digit {
		return hashLetters(word)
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
	return hashLetters(word[:min(n, stemLength)])
}

func ideographic(r rune) bool {
	return r >= 0x1100 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) || r == 'ー')
}

// appendWide reads the word or the character at i, which is not ASCII, and returns its end.
func appendWide(terms []term, text string, i int) ([]term, int) {
	r, size := utf8.DecodeRuneInString(text[i:])
	switch {
	case r >= 0x2000 && r < 0x2c00: // arrows, lines and symbols, of which tool output is full
	case ideographic(r):
		// These scripts put no spaces between words, or none before endings, so pairs stand for words.
		next, _ := utf8.DecodeRuneInString(text[i+size:])
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		if ideographic(next) {
			terms = append(terms, hashRunes(r, next))
		} else if !ideographic(before) {
			terms = append(terms, hashRunes(r))
		}
	case unicode.IsLetter(r):
		return appendForeignWord(terms, text, i)
	}
	return terms, i + size
}

func appendForeignWord(terms []term, text string, i int) ([]term, int) {
	letters := make([]rune, 0, 32)
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		if !unicode.IsLetter(r) && !unicode.IsMark(r) || ideographic(r) {
			break
		}
		if r = unicode.ToLower(r); r == 'ё' {
			r = 'е'
		}
		letters, i = append(letters, r), i+size
	}
	if unicode.Is(unicode.Cyrillic, letters[0]) {
		env := snowballstem.NewEnv(string(letters))
		russian.Stem(env)
		letters = []rune(env.Current())
	}
	if len(letters) > 1 {
		terms = append(terms, hashRunes(letters[:min(len(letters), stemLength)]...))
	}
	return terms, i
}

func hashRunes(runes ...rune) term {
	h := term(hashSeed)
	for _, r := range runes {
		h = (h ^ term(r)) * hashPrime
	}
	return h
}

// stopWords say nothing of what a prompt is about. They are compared as they are spelled, since
// the stem of "through" is also that of "throughput".
var stopWords, stopTerms = func() (map[string]bool, map[term]bool) {
	const words = `
	a about above after again all also am an and any anything are around as at back be because been before being both but by
	can could did do does doing done don during each earlier either else even ever every exactly few for from further get go going
	good got great had has have having he her here him his how however i if in into is it its just kind know let like ll look made make many may
	maybe me mean might more most much must my need no nor not nothing now of off ok okay on once one only or other our ours out over own please
	quite rather re really right said same say see seem shall she should since so some something sounds still such sure tell than thank thanks that
	the their them then there these they thing think this those though through to too try until up upon us use used ve very via want was way we well
	were what whatever when where whether which while who whom whose why will with within without would yeah yep yes yet you your
	looks looking makes making needs needed used uses using wants wanted seems says tried trying things gets means knows
	don didn doesn isn wasn aren
	ahead continue proceed fine nice cool perfect lgtm hmm hi hello
	а без бы был была были было быть в вам вас вот все всё вы где да давай для до его ее если есть еще же за и из или им их к как какая какие
	какой когда кто ли мне мы на надо нас не нет но ну о об он она они от по пожалуйста почему при продолжай с сколько со спасибо так там то тут ты у уже
	хорошо что чтобы это этот я
	什么 怎么 多少 哪个 哪些 我们 你们 这个 那个 一下 可以 好的 继续 谢谢 是的 时候 的是 了吗
	です ます した ください はい ありがとう 続けて でしたか ですか
	무엇 어떻게 계속 감사합니다 네 했나요 인가요 주세요`
	spelled, terms := map[string]bool{}, map[term]bool{}
	for word := range strings.FieldsSeq(words) {
		if spelled[word] = true; word[0] >= utf8.RuneSelf { // these may stand in a text without spaces
			for _, t := range appendTerms(nil, word) {
				terms[t] = true
			}
		}
	}
	return spelled, terms
}()

// queryTerms returns the terms of a prompt, without its stop words.
func queryTerms(text string) (terms []term) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < utf8.RuneSelf && classOf[r] == separator && r != '_' && r != '-' }) {
		if !stopWords[strings.ToLower(word)] {
			terms = appendTerms(terms, word)
		}
	}
	return slices.DeleteFunc(terms, func(t term) bool { return stopTerms[t] })
}
