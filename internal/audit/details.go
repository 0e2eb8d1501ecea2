package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// hidden stands for text that the log does not keep.
const hidden = `"(hidden)"`

// Details are the particulars of a change, as JSON values by name. The zero value is empty and usable.
type Details map[string]json.RawMessage

// Set records text that the caller knows to be no key, token or content.
func (d *Details) Set(name, text string) {
	value, _ := json.Marshal(strings.ReplaceAll(text, "\x00", "")) // A string always encodes, but jsonb cannot hold NUL.
	d.put(name, value)
}

// put keeps the first value that a name is given.
func (d *Details) put(name string, value json.RawMessage) {
	if *d == nil {
		*d = Details{}
	}
	if _, ok := (*d)[name]; !ok {
		(*d)[name] = value
	}
}

// Describe adds what is safe to keep of an operation's request and reply; either may be nil.
// Numbers, booleans and nulls of the request are kept. Text is hidden unless its field is known
// to be harmless, so that a new field cannot put a secret in the log.
func (d *Details) Describe(request, reply any) error {
	asked, err := fieldsOf(request)
	if err != nil {
		return err
	}
	answered, err := fieldsOf(reply)
	if err != nil {
		return err
	}
	// From the reply, because there they have been checked and normalised.
	for _, name := range []string{"id", "expires_at", "provider", "model", "endpoint"} {
		if value, ok := answered[name]; ok {
			d.put(name, value)
		}
	}
	for name, value := range asked {
		d.put(name, redact(name, value))
	}
	return nil
}

// fieldsOf returns nothing for a value that is not a JSON object.
func fieldsOf(v any) (fields Details, err error) {
	encoded, err := json.Marshal(v)
	if err == nil && encoded[0] == '{' {
		err = json.Unmarshal(encoded, &fields)
	}
	if err != nil {
		return nil, fmt.Errorf("describe a change for the audit log: %w", err)
	}
	return fields, nil
}

// redact takes valid, compact JSON.
func redact(name string, value json.RawMessage) json.RawMessage {
	harmless := slices.Contains([]string{"name", "admin", "role", "kind", "label", "mode", "at", "models", "allowed_models"}, name)
	switch value[0] {
	case '"':
		if harmless && !strings.Contains(string(value), `\u0000`) {
			return value
		}
	case '[':
		var items []json.RawMessage
		if json.Unmarshal(value, &items) == nil {
			for i := range items {
				items[i] = redact(name, items[i])
			}
			return encodeOrHide(items)
		}
	case '{':
		var fields Details
		if json.Unmarshal(value, &fields) == nil {
			for field := range fields {
				fields[field] = redact(field, fields[field])
			}
			return encodeOrHide(fields)
		}
	default:
		return value
	}
	return json.RawMessage(hidden)
}

func encodeOrHide(v any) json.RawMessage {
	if encoded, err := json.Marshal(v); err == nil {
		return encoded
	}
	return json.RawMessage(hidden)
}
