package messages

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Text is a JSON string, quotes included, ready to be sent. It marshals as itself, so what
// is stored is what is sent.
type Text []byte

// Quote encodes s. Invalid UTF-8 becomes U+FFFD.
func Quote(s string) Text {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+len(s)/8+2), s) // the error only reports a replacement
	return quoted
}

// String decodes t. Lone surrogates and invalid UTF-8 become U+FFFD.
func (t Text) String() string {
	if len(t) < 2 {
		return ""
	}
	// Nearly all of the text of a history has only short escapes, far apart. Copying the runs
	// between them is four times as fast as the general decoder.
	plain, rest := make([]byte, 0, len(t)-2), t[1:len(t)-1]
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			if plain = append(plain, rest...); utf8.Valid(plain) {
				return view(plain)
			}
			break
		}
		if i+1 == len(rest) || unescaped[rest[i+1]] == 0 {
			break
		}
		plain, rest = append(append(plain, rest[:i]...), unescaped[rest[i+1]]), rest[i+2:]
	}
	plain, _ = jsontext.AppendUnquote(plain[:0], t) // the error only reports a replacement
	return view(plain)
}

var unescaped = [256]byte{'n': '\n', 't': '\t', 'r': '\r', '"': '"', '\\': '\\', '/': '/'}

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if len(t) == 0 {
		return []byte("null"), nil
	}
	return t, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if *t = nil; data[0] == '"' {
		*t = bytes.Clone(data)
	}
	return nil
}

// Tokens estimates t as a text block.
func (t Text) Tokens() int { return textTokens(len(t)) }

// Field is one scalar of a tool call's input. Key is the name of the nearest member around it.
type Field struct{ Key, Value string }

// Text returns what the model reads in a text block or a tool's result, without the reminders
// that the client appended to a result.
func (r *Request) Text(message int, b *Block) string {
	raw := b.Value.Of(r.Raw(message))
	switch {
	case len(raw) == 0:
		return ""
	case b.Kind != ToolResult && b.Kind != ServerResult:
		return Text(raw).String()
	case raw[0] == '"' && len(b.Asides) == 0:
		return Text(raw).String()
	}
	var parts []string
	for _, f := range fields(raw, true) {
		if readable(f.Key) {
			own, _ := splitAsides(f.Value, "\n")
			parts = append(parts, own)
		}
	}
	return strings.Join(parts, "\n")
}

// readable tells the members of a result's content that hold words from those that hold payloads.
func readable(key string) bool {
	switch key {
	case "type", "data", "media_type", "ttl", "enabled", "encrypted_content", "encrypted_index":
		return false
	}
	return true
}

// Input returns the scalars of a tool call's input, in order.
func (r *Request) Input(message int, b *Block) []Field {
	return fields(r.RawInput(message, b), false)
}

// RawInput returns the JSON of a tool call's input.
func (r *Request) RawInput(message int, b *Block) []byte { return b.Value.Of(r.Raw(message)) }

// fields returns the scalars of raw. In content, the data of a text source gets the key "text".
func fields(raw []byte, content bool) (all []Field) {
	s := scanner{data: raw}
	var walk func(key string)
	walk = func(key string) {
		switch s.peek() {
		case '{':
			data, plain := -1, false
			for name := range s.members() {
				at := len(all)
				if walk(string(name)); len(all) == at+1 {
					plain = plain || string(name) == "type" && all[at].Value == "text"
					if string(name) == "data" {
						data = at
					}
				}
			}
			if content && plain && data >= 0 {
				all[data].Key = "text"
			}
		case '[':
			for range s.elements() {
				walk(key)
			}
		case '"':
			all = append(all, Field{key, Text(s.str().Of(raw)).String()})
		case 'n', 0:
			s.value()
		default:
			all = append(all, Field{key, string(s.value().Of(raw))})
		}
	}
	walk("")
	return all
}
