package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// value is a reply as the gateway sent it, in order and with exact numbers, so that output has
// the fields of a gateway that is newer than this program. A nil value is an absent one.
type value struct {
	kind jsontext.Kind
	// text is a string's content, or a number or boolean as written.
	text string
	// items are an array's elements or an object's members, and names the members' names.
	items []*value
	names []string
}

func stringValue(text string) *value { return &value{kind: '"', text: text} }

// read decodes and closes a reply.
func read(reply *http.Response, err error) (*value, error) {
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNoContent {
		return nil, nil
	}
	var v value
	if err := json.UnmarshalRead(reply.Body, &v); err != nil {
		return nil, fmt.Errorf("the reply is not the admin API's; check --url (%s)", safe(err.Error()))
	}
	if v.kind != '{' {
		return nil, errors.New("the reply is not the admin API's; check --url")
	}
	return &v, nil
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (v *value) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	if v.kind = token.Kind(); v.kind != '{' && v.kind != '[' {
		if v.kind != 'n' {
			v.text = token.String()
		}
		return nil
	}
	for in.PeekKind() != '}' && in.PeekKind() != ']' {
		if v.kind == '{' {
			name, err := in.ReadToken()
			if err != nil {
				return err
			}
			v.names = append(v.names, name.String())
		}
		item := new(value)
		if err := item.UnmarshalJSONFrom(in); err != nil {
			return err
		}
		v.items = append(v.items, item)
	}
	_, err = in.ReadToken()
	return err
}

// MarshalJSONTo implements json.MarshalerTo.
func (v *value) MarshalJSONTo(out *jsontext.Encoder) error {
	switch v.kind {
	case 'n':
		return out.WriteToken(jsontext.Null)
	case '"':
		return out.WriteToken(jsontext.String(v.text))
	case '[':
		return json.MarshalEncode(out, v.items)
	case '{':
		err := out.WriteToken(jsontext.BeginObject)
		for i, name := range v.names {
			err = errors.Join(err, out.WriteToken(jsontext.String(name)), v.items[i].MarshalJSONTo(out))
		}
		return errors.Join(err, out.WriteToken(jsontext.EndObject))
	}
	return out.WriteValue(jsontext.Value(v.text))
}

// get follows a path of names joined by dots.
func (v *value) get(path string) *value {
	for name := range strings.SplitSeq(path, ".") {
		if v == nil || !slices.Contains(v.names, name) {
			return nil
		}
		v = v.items[slices.Index(v.names, name)]
	}
	return v
}

// set puts a member last, in the place of any with that name. nil only removes.
func (v *value) set(name string, item *value) {
	if i := slices.Index(v.names, name); i >= 0 {
		v.names, v.items = slices.Delete(v.names, i, i+1), slices.Delete(v.items, i, i+1)
	}
	if item != nil {
		v.names, v.items = append(v.names, name), append(v.items, item)
	}
}

func (v *value) elements() []*value {
	if v == nil {
		return nil
	}
	return v.items
}

// list returns the first member that is an array, which in a page is its rows.
func (v *value) list() *value {
	for _, item := range v.elements() {
		if item.kind == '[' {
			return item
		}
	}
	return nil
}

// isTable reports whether v is an array of objects.
func (v *value) isTable() bool {
	return v != nil && v.kind == '[' && len(v.items) > 0 && v.items[0].kind == '{'
}

// paths lists the leaves of objects, each once, in the order in which they first appear.
func paths(objects ...*value) []string {
	var all []string
	seen := map[string]bool{}
	var walk func(prefix string, v *value)
	walk = func(prefix string, v *value) {
		for i, name := range v.names {
			if path := prefix + name; v.items[i].kind == '{' {
				walk(path+".", v.items[i])
			} else if !seen[path] {
				seen[path], all = true, append(all, path)
			}
		}
	}
	for _, v := range objects {
		walk("", v)
	}
	return all
}

// String returns the value on one line, not yet safe for a terminal.
func (v *value) String() string {
	if v == nil {
		return ""
	}
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		if parts[i] = item.String(); v.kind == '{' {
			parts[i] = v.names[i] + "=" + parts[i]
		}
	}
	if v.kind == '{' {
		return strings.Join(parts, " ")
	}
	return v.text + strings.Join(parts, ", ")
}
