package replay

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

const (
	// callTokens is the output that it takes to ask for one source again.
	callTokens = 100
	// Shorter lines and identifiers than these turn up anywhere, or can be guessed.
	shortestLine, shortestIdentifier = 12, 6
	// mostValues bounds the values that are looked up for one member of a call's input.
	mostValues = 32
)

// rereader charges for what a recorded agent knew and a folded prompt does not show. A real agent
// would read the source again before it made the call, and carry that text until the next cut.
type rereader struct {
	*script
	back    []*transcript.Block
	carried int // the tokens of back
}

func (a *rereader) forget() { a.back, a.carried = nil, 0 }

// catchUp returns how many sources r's calls need again, and the tokens to bill beyond usage.
func (a *rereader) catchUp(r *transcript.Request, sent *simulator.Request, usage prices.Tokens) (rereads int, extra prices.Tokens) {
	if usage.CacheRead > 0 {
		extra.CacheRead = a.carried
	} else {
		extra.CacheWrite5m = a.carried
	}
	before := a.carried
	for _, v := range valuesUsed(r.Reply) {
		if slices.ContainsFunc(a.back, v.in) || v.shownIn(sent) {
			continue
		}
		if source := v.source(r); source != nil {
			a.back, a.carried = append(a.back, source), a.carried+callTokens+a.tokens(*source)
			rereads++
		}
	}
	if rereads > 0 { // one more round trip fetches them all
		extra.CacheRead += usage.Prompt() + before
		extra.CacheWrite5m += a.carried - before
		extra.Output = rereads * callTokens
	}
	return rereads, extra
}

// value is something exact that a call uses, as text and as it is spelled inside JSON.
type value struct {
	text    string
	escaped []byte
}

// valuesUsed returns the lines that a reply's edits replace, and the identifiers in its commands
// and paths.
func valuesUsed(reply []transcript.Block) []value {
	var values []value
	for _, b := range reply {
		if b.Type != transcript.ToolUse {
			continue
		}
		input := jsontext.NewDecoder(bytes.NewBuffer(b.Input))
		for token, err := input.ReadToken(); err == nil; token, err = input.ReadToken() {
			// In an object, names and values count alike, so a value leaves an even length.
			if kind, n := input.StackIndex(input.StackDepth()); token.Kind() != '"' || kind != '{' || n%2 != 0 {
				continue
			}
			content := token.String()
			found := valuesOf(input.StackPointer().LastToken(), content)
			for _, text := range found[:min(len(found), mostValues)] {
				quoted := encode(text)
				values = append(values, value{text, quoted[1 : len(quoted)-1]})
			}
		}
	}
	return values
}

func valuesOf(member, content string) []string {
	switch {
	case member == "old_string" || member == "old_str":
		// By the line, because a file is shown with a number before each.
		var lines []string
		for line := range strings.Lines(content) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				lines = append(lines, line)
			}
		}
		return lines
	case member == "command" || member == "url" || strings.HasSuffix(member, "path") || strings.HasSuffix(member, "_id"):
		// What follows a here-document's opening is the agent's own writing.
		content, _, _ = strings.Cut(content, "<<")
		words := strings.FieldsFunc(content, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		})
		return slices.DeleteFunc(words, func(word string) bool { return !isIdentifier(word) })
	}
	return nil
}

// isIdentifier tells names, hashes and versions from plain words and a command's options.
func isIdentifier(word string) bool {
	if len(word) < shortestIdentifier || word[0] == '-' {
		return false
	}
	return strings.ContainsFunc(strings.Trim(word[1:], "."), func(r rune) bool { return !unicode.IsLower(r) })
}

// source returns the latest call or result in r's history that holds v; nil if the agent made v up.
func (v value) source(r *transcript.Request) *transcript.Block {
	for p := r; p != nil; p = p.Parent {
		lists := [][]transcript.Block{p.Reply, p.Prompt}
		if p == r {
			lists = lists[1:]
		}
		for _, blocks := range lists {
			for i := range blocks {
				if b := &blocks[i]; (b.Type == transcript.ToolUse || b.Type == transcript.ToolResult) && v.in(b) {
					return b
				}
			}
		}
	}
	return nil
}

func (v value) in(b *transcript.Block) bool {
	return bytes.Contains(b.Input, v.escaped) ||
		slices.ContainsFunc(b.Content, func(inner transcript.Block) bool { return strings.Contains(inner.Text, v.text) })
}

// shownIn reports whether the model could read v in the request that reached it.
func (v value) shownIn(sent *simulator.Request) bool {
	for _, m := range slices.Backward(sent.Messages) {
		if v.among(m.Content) {
			return true
		}
	}
	return false
}

func (v value) among(blocks []simulator.Block) bool {
	for i := range blocks {
		if b := &blocks[i]; strings.Contains(b.Text, v.text) || bytes.Contains(b.Input, v.escaped) || v.among(b.Content) {
			return true
		}
	}
	return false
}
