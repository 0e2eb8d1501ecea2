package threads

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// maxTextBytes bounds each name that a client chose.
const maxTextBytes = 256

// storable returns a short copy of a client's text that Postgres accepts as text and in jsonb.
func storable(text string) string {
	var out strings.Builder
	out.Grow(min(len(text), maxTextBytes))
	for _, r := range text { // Ranging yields U+FFFD for each invalid byte.
		if r == 0 {
			r = utf8.RuneError
		}
		if out.Len()+utf8.RuneLen(r) > maxTextBytes {
			break
		}
		out.WriteRune(r)
	}
	return out.String()
}

// toJSON encodes a value made of strings, integers and finite floats, which cannot fail.
func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
