package recall

// piece is a word of the lexicon, or else one character, in a run of Chinese, Japanese or Korean.
type piece struct {
	entry
	text   []rune
	script script
	// opens is whether a script starts with it, as a Korean word does.
	opens bool
}

// loose reports whether p is a character that may be part of a word that the lexicon lacks.
func (p *piece) loose() bool { return len(p.text) == 1 && p.role <= vague }

// readUnspaced notes the clues in a run of Chinese, Japanese or Korean: what its words mean, the
// pairs that are not grammar, and the characters that stand as words.
func (r *reader) readUnspaced(run []rune) {
	pieces := lexicon().divide(run)
	edge := piece{entry: entry{role: filler}}
	at := func(i int) *piece {
		if i < 0 || i >= len(pieces) {
			return &edge
		}
		return &pieces[i]
	}
	for i := range pieces {
		before, p, next := at(i-1), at(i), at(i+1)
		// A loose character means what the glossary says at the end of a compound, and is a word if alone.
		ends := !next.loose() || next.script != p.script
		alone := ends && (p.opens || p.script == han && !before.loose())
		if !p.loose() || alone || ends && p.script == han {
			r.translate(p.entry)
		}
		if p.role >= asking {
			continue
		}
		if p.loose() && alone && (p.script == han || p.script == hangul && at(i+2).script != hangul) {
			r.note(paired, p.role, 1, hashRunes(p.text[0]))
		}
		for j := 1; j < len(p.text); j++ { // a word counts once, however many pairs it has
			r.note(paired, p.role, 1/float64(len(p.text)-1), hashRunes(p.text[j-1], p.text[j]))
		}
		if as := bridge(p, next); as <= vague {
			r.note(paired, as, 1, hashRunes(p.text[len(p.text)-1], next.text[0]))
		}
	}
}

// bridge returns the role of the pair that spans two pieces.
func bridge(a, b *piece) role {
	switch {
	case b.role >= asking:
		return filler
	case a.role != light && b.role != light:
		return min(a.role, b.role)
	case len(a.text) > 1 || len(b.text) > 1:
		return filler // a whole word and the grammar beside it
	case a.script == hangul && !a.opens && b.role == light:
		return filler // an ending
	case a.script == hiragana && b.script == hiragana:
		return vague // mostly endings, but some words are written so
	}
	return min(a.role, b.role)
}

// divide cuts a run into the longest words of the lexicon, from the left, and the characters between them.
func (v *vocabulary) divide(run []rune) (pieces []piece) {
	afterWord := false
	for i := 0; i < len(run); {
		p := piece{script: scriptOf(run[i])}
		p.opens = i == 0 || scriptOf(run[i-1]) != p.script
		// Syllables spell sounds, so a word of them inside another is chance: ポート in サポート.
		syllabic := p.script == katakana || p.script == hangul
		n := v.longest(run[i:])
		if syllabic && n > 1 && (!p.opens && !afterWord || !v.endsWord(run, i+n)) {
			n = 1
		}
		p.text = run[i : i+max(n, 1)]
		p.entry, afterWord = v.words[string(p.text)], n > 1
		if i += len(p.text); len(p.text) == 1 {
			switch inWord := i < len(run) && scriptOf(run[i]) == p.script; {
			case p.script == hiragana && p.role == plain, p.text[0] == 'ー' && !inWord:
				p.role = light
			case p.script == hangul && p.opens && inWord && p.role == light:
				p.role = plain // no word starts with an ending
			}
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// longest returns the length of the longest word that run starts with, or zero.
func (v *vocabulary) longest(run []rune) (length int) {
	for n := 1; n <= len(run); n++ {
		word := string(run[:n])
		if _, known := v.words[word]; known {
			length = n
		}
		if !v.prefixes[word] {
			break
		}
	}
	return length
}

// endsWord reports whether a word of syllables can end before run[i]: at an ending, a known word or another script.
func (v *vocabulary) endsWord(run []rune, i int) bool {
	return i == len(run) || scriptOf(run[i]) != scriptOf(run[i-1]) || run[i] == 'ー' ||
		v.words[string(run[i])].role == light || v.longest(run[i:]) > 1
}
