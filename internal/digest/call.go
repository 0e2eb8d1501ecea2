// Package digest writes the text that stands for folded work: what was run, which files were
// touched, and the lines of output worth keeping. It is pure, and what it writes is stored, so
// its wording may change between releases.
package digest

import (
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// Call is one tool call with its outcome.
type Call struct {
	Name   string
	Input  []messages.Field
	Output string
	Failed bool
	// Said is what the agent wrote just before the call.
	Said string

	shape  Shape
	shaped bool
}

// Shape is what a call does, as far as its name and input tell.
type Shape uint8

// The shapes.
const (
	Other Shape = iota
	Run
	Read
	Write
	Search
	Delegate
	Task
)

// Field returns the value of the first of the keys that the input has. Keys are in lower case
// without separators, and match any spelling of the same letters.
func (c *Call) Field(keys ...string) string {
	for _, key := range keys {
		for _, f := range c.Input {
			if f.Value != "" && sameKey(f.Key, key) {
				return f.Value
			}
		}
	}
	return ""
}

func sameKey(spelled, key string) bool {
	for i := range len(spelled) {
		if c := spelled[i]; c != '_' && c != '-' {
			if key == "" || c|0x20 != key[0] {
				return false
			}
			key = key[1:]
		}
	}
	return key == ""
}

// Path returns the file that the call names.
func (c *Call) Path() string {
	return c.Field("filepath", "notebookpath", "targetfile", "filename", "file", "absolutepath", "path")
}

// Written returns the texts that the call puts into a file.
func (c *Call) Written() []string {
	return c.Fields("content", "contents", "newstring", "newstr", "newtext", "newsource", "filetext", "inserttext", "text", "patch", "diff")
}

// Fields returns the values of all members that have one of the keys, in order.
func (c *Call) Fields(keys ...string) (values []string) {
	for _, f := range c.Input {
		if hasKey(f, keys...) {
			values = append(values, f.Value)
		}
	}
	return values
}

func hasKey(f messages.Field, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return sameKey(f.Key, key) })
}

// Names reports whether a member of the input says what the call is about, rather than being its payload.
func (c *Call) Names(f messages.Field) bool {
	return hasKey(f, "command", "cmd", "filepath", "notebookpath", "targetfile", "filename", "file", "absolutepath", "path",
		"pattern", "regex", "glob", "query", "sql", "url", "description", "subject", "title", "skill")
}

// Shape tells tools apart by their input, so that it works for any agent's.
func (c *Call) Shape() Shape {
	if !c.shaped {
		c.shape, c.shaped = c.findShape(), true
	}
	return c.shape
}

func (c *Call) findShape() Shape {
	name := strings.ToLower(c.Name)
	named := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch path := c.Path(); {
	case IsTaskTool(c.Name):
		return Task
	case c.Field("pattern", "regex", "glob", "query") != "" && !named("sql", "db", "exec"):
		return Search
	case path != "" && (c.Written() != nil || named("write", "edit", "replace", "patch") && c.Field("command") != "view"):
		return Write
	case path != "" && (named("read", "view", "open", "cat", "file") || c.Field("command") == "view"):
		return Read
	case c.Field("command", "cmd", "script", "code", "sql") != "":
		return Run
	case c.Field("prompt") != "" && c.Field("url") == "":
		return Delegate
	}
	return Other
}

// Subject says in one line what the call was about.
func (c *Call) Subject() string {
	var subject string
	switch c.Shape() {
	case Run:
		subject = c.Field("command", "cmd", "script", "code", "sql")
	case Read, Write:
		subject = c.Path()
	case Search:
		subject = c.Field("pattern", "regex", "glob", "query")
	case Delegate:
		subject = c.Field("description", "prompt")
	case Other, Task:
		var values []string
		for _, f := range c.Input[:min(len(c.Input), 4)] {
			values = append(values, f.Key+"="+Clip(f.Value, 80))
		}
		subject = strings.Join(values, " ")
	}
	return OneLine(subject, subjectLength)
}
