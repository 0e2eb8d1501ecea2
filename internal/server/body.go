package server

import (
	"bytes"
	jsonv1 "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat-gateway/pleat/api"
)

const maxAdminBody = 64 << 10

// cleanBody checks an admin request's body against the type that the contract gives it, and leaves
// plain JSON in its place. The generated code would ignore unknown fields and name none in its errors.
// A nil type admits only an empty object.
func cleanBody(w http.ResponseWriter, r *http.Request, want reflect.Type) error {
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxAdminBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d KiB", maxAdminBody>>10)}
	}
	if err != nil {
		return &refusal{http.StatusBadRequest, "the body did not arrive whole"}
	}
	if want == nil {
		want = reflect.TypeFor[struct{}]()
	}
	body, err := checkJSON(raw, want)
	if err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

// checkJSON returns raw as UTF-8 that decodes into want. Its errors quote no value: one may be a key.
func checkJSON(raw []byte, want reflect.Type) ([]byte, error) {
	// Windows editors and PowerShell write a byte order mark, before UTF-8 or UTF-16.
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, errors.New("the body is not UTF-8")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return []byte("{}"), nil
	}
	err = json.Unmarshal(body, reflect.New(want).Interface(), json.RejectUnknownMembers(true))
	if err == nil {
		return body, nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return nil, fmt.Errorf("%s: is given twice", fieldName(syntax.JSONPointer))
		}
		return nil, fmt.Errorf("the body is not valid JSON at byte %d; names and text need double quotes, which a shell may have removed", syntax.ByteOffset)
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok || wrong.JSONPointer == "" {
		return nil, errors.New("the body must be a JSON object")
	}
	return nil, fmt.Errorf("%s: %s", fieldName(wrong.JSONPointer), mismatch(wrong))
}

// fieldName turns /pin/0 into pin.0, as the Messages API writes paths.
func fieldName(p jsontext.Pointer) string {
	const longest = 40
	name := []rune(strings.ReplaceAll(strings.TrimPrefix(string(p), "/"), "/", "."))
	if len(name) > longest {
		return string(name[:longest]) + "…"
	}
	return string(name)
}

func mismatch(wrong *json.SemanticError) string {
	want := wrong.GoType
	if errors.Is(wrong, json.ErrUnknownName) {
		return "unknown field; " + choices("fields", tagNames(want, "json"))
	}
	if errors.Is(wrong, api.ErrNotATurn) {
		return api.ErrNotATurn.Error()
	}
	// A nullable field decodes its value by itself, with encoding/json.
	if inner, ok := errors.AsType[*jsonv1.UnmarshalTypeError](wrong); ok {
		want = inner.Type
	}
	switch want.Kind() {
	case reflect.String:
		return "must be a string"
	case reflect.Bool:
		return "must be true or false, without quotes"
	case reflect.Int, reflect.Int64:
		return "must be a whole number, without quotes"
	case reflect.Float64:
		return "must be a number, without quotes"
	case reflect.Slice:
		return "must be a list"
	default:
		return "has the wrong type"
	}
}

// checkQuery refuses what the generated code would ignore: a mistyped filter must not widen a report.
func checkQuery(raw string, known []string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return &refusal{http.StatusBadRequest, "the query is not valid; join parameters with &, and percent-encode ; and %"}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return &refusal{http.StatusBadRequest, fieldName(jsontext.Pointer(name)) + ": unknown parameter; " + choices("parameters", known)}
		}
	}
	return nil
}

// tagNames returns the names that a struct's fields have under a tag.
func tagNames(object reflect.Type, tag string) (names []string) {
	for field := range object.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get(tag), ",")
		names = append(names, name)
	}
	return names
}

func choices(what string, names []string) string {
	if len(names) == 0 {
		return "this operation takes none"
	}
	return "the " + what + " are " + strings.Join(names, ", ")
}
