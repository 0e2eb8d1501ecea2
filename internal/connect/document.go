package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	byteOrderMark = "\ufeff"
	spaces        = " \t\r\n"
)

// document is the text of a settings file: a valid JSON object, perhaps behind a byte order mark.
// An edit changes only the bytes of one member. A path names members from the top down.
type document string

// span locates a member: where its name starts and ends, and where its value does.
type span struct {
	name                       string
	start, nameEnd, value, end int
}

// parse reads a blank text as an empty object.
func parse(text string) (document, error) {
	body := strings.TrimPrefix(text, byteOrderMark)
	if strings.Trim(body, spaces) == "" {
		return document(strings.TrimSuffix(text, body) + "{}\n"), nil
	}
	if strings.Contains(body, "\x00") {
		return "", errors.New("it is not UTF-8 text")
	}
	var value jsontext.Value
	err := json.Unmarshal([]byte(body), &value)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+strings.Count(body[:min(int(syntax.ByteOffset), len(body))], "\n"), syntax.Err)
	}
	if err == nil && value.Kind() != '{' {
		err = errors.New("it is not a JSON object")
	}
	return document(text), err
}

// members lists the members of the value at s, of which only an object has any.
func (d document) members(s span) (all []span) {
	if d[s.value] != '{' {
		return nil
	}
	// The text is valid, so no read fails.
	in := jsontext.NewDecoder(bytes.NewBufferString(string(d[s.value:s.end])))
	next := func() (raw jsontext.Value, from, to int) {
		raw, _ = in.ReadValue()
		to = s.value + int(in.InputOffset())
		return raw, to - len(raw), to
	}
	for _, _ = in.ReadToken(); in.PeekKind() == '"'; {
		var m span
		var name jsontext.Value
		name, m.start, m.nameEnd = next()
		_ = json.Unmarshal(name, &m.name)
		_, m.value, m.end = next()
		all = append(all, m)
	}
	return all
}

func (d document) find(path []string) (span, bool) {
	if len(path) == 0 {
		return span{value: strings.IndexByte(string(d), '{'), end: strings.LastIndexByte(string(d), '}') + 1}, true
	}
	if parent, ok := d.find(path[:len(path)-1]); ok {
		for _, m := range d.members(parent) {
			if m.name == path[len(path)-1] {
				return m, true
			}
		}
	}
	return span{}, false
}

// get returns a value as it is written, or "" if there is none.
func (d document) get(path []string) string {
	s, _ := d.find(path)
	return string(d[s.value:s.end])
}

// empty reports whether path holds an object without members.
func (d document) empty(path []string) bool {
	s, ok := d.find(path)
	return ok && d[s.value] == '{' && len(d.members(s)) == 0
}

// gapBefore returns the white space that ends at offset.
func (d document) gapBefore(offset int) string {
	return string(d[len(strings.TrimRight(string(d[:offset]), spaces)):offset])
}

// set replaces a value, or adds it last in the manner of its neighbours; "" removes it. Its
// parent must be an object.
func (d document) set(path []string, value string) document {
	s, ok := d.find(path)
	switch {
	case ok && value != "":
		return d[:s.value] + document(value) + d[s.end:]
	case ok:
		return d.remove(path, s)
	case value == "":
		return d
	}
	parent, _ := d.find(path[:len(path)-1])
	name := quote(path[len(path)-1])
	if siblings := d.members(parent); len(siblings) > 0 {
		last := siblings[len(siblings)-1]
		return d[:last.end] + document(","+d.gapBefore(last.start)+name+string(d[last.nameEnd:last.value])+value) + d[last.end:]
	}
	newline, indent := d.layout()
	outer := newline + strings.Repeat(indent, len(path)-1)
	return d[:parent.value] + document("{"+outer+indent+name+": "+value+outer+"}") + d[parent.end:]
}

func (d document) remove(path []string, s span) document {
	parent, _ := d.find(path[:len(path)-1])
	siblings := d.members(parent)
	for i, m := range siblings[1:] {
		if m == s {
			return d[:siblings[i].end] + d[s.end:]
		}
	}
	if len(siblings) > 1 {
		return d[:s.start] + d[siblings[1].start:]
	}
	return d[:parent.value] + "{}" + d[parent.end:]
}

// layout returns the line end and the indent that the document uses: none if it is on one line.
func (d document) layout() (newline, indent string) {
	if newline = "\n"; strings.Contains(string(d), "\r\n") {
		newline = "\r\n"
	}
	root, _ := d.find(nil)
	members := d.members(root)
	if len(members) == 0 {
		return newline, "  "
	}
	gap := d.gapBefore(members[0].start)
	if !strings.Contains(gap, "\n") {
		return "", ""
	}
	return newline, gap[strings.LastIndexByte(gap, '\n')+1:]
}

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 is replaced.
	return string(quoted)
}

// same reports whether two JSON values are equal, however they are spelled.
func same(a, b string) bool {
	x, y := jsontext.Value(a), jsontext.Value(b)
	return cmp.Or(x.Canonicalize(), y.Canonicalize()) == nil && bytes.Equal(x, y)
}
