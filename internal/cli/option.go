package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/usage"
)

// option is a flag that writes straight into a field of a request.
type option struct {
	name, usage string
	target      reflect.Value
}

// flag binds a flag to a variable of any type that parse reads. A pointer stays nil unless the
// flag is given. A `NAME` in usage names the value, and chooses its completion.
func flag[T any](target *T, name, usage string) option {
	return option{name, usage, reflect.ValueOf(target).Elem()}
}

// Set implements pflag.Value.
func (o option) Set(text string) error {
	switch text = tenants.Trim(text); {
	case looksSecret(text):
		return errSecretArgument
	case text == "" || text == "." || text == "..":
		// An unset variable in a script must not widen a filter, nor a path name another operation.
		return errors.New("needs a value")
	}
	return parse(o.target, text)
}

// String implements pflag.Value. Defaults are the server's, and stand in the usage.
func (o option) String() string { return "" }

// Type implements pflag.Value.
func (o option) Type() string {
	t := o.target.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Bool {
		return "bool"
	}
	return "value"
}

// parse stores text in target. A list takes values between commas, semicolons or spaces, and grows with each call.
func parse(target reflect.Value, text string) error {
	text = tenants.Trim(text)
	lower := strings.ToLower(text)
	var err error
	switch p := target.Addr().Interface().(type) {
	case *time.Duration:
		*p, err = parseSpan(lower)
		return err
	case *time.Time:
		*p, err = parseTime(text, time.Now())
		return err
	case *groups:
		return p.add(text)
	case *api.TurnOrLatest:
		return p.UnmarshalJSON([]byte(text))
	case interface{ Valid() bool }:
		if target.SetString(lower); !p.Valid() {
			return errors.New("is not one of the choices")
		}
		return nil
	case interface{ SetNull() }: // A nullable.Nullable, which is a map from true to its value.
		if lower == "null" {
			p.SetNull()
			return nil
		}
		item := reflect.New(target.Type().Elem()).Elem()
		target.Set(reflect.MakeMap(target.Type()))
		err = parse(item, text)
		target.SetMapIndex(reflect.ValueOf(true), item)
		return err
	}
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return parse(target.Elem(), text)
	case reflect.Slice:
		target.Set(reflect.AppendSlice(reflect.MakeSlice(target.Type(), 0, 0), target))
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
			item := reflect.New(target.Type().Elem()).Elem()
			err = errors.Join(err, parse(item, word))
			target.Set(reflect.Append(target, item))
		}
	case reflect.String:
		target.SetString(text)
	case reflect.Bool:
		on, ok := map[string]bool{"true": true, "on": true, "yes": true, "1": true, "false": false, "off": false, "no": false, "0": false}[lower]
		if !ok {
			return errors.New("must be true or false")
		}
		target.SetBool(on)
	default:
		if lower == "null" || json.Unmarshal([]byte(plainNumber(lower)), target.Addr().Interface()) != nil {
			if target.CanInt() {
				return errors.New("must be a whole number")
			}
			return errors.New("must be a number")
		}
	}
	return err
}

// plainNumber rewrites $5, .5 and 40_000 as JSON has them. A comma could mean two things, and stays.
func plainNumber(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "$"), "_", "")
	if strings.HasPrefix(text, ".") {
		return "0" + text
	}
	return text
}

var longSpan = regexp.MustCompile(`^(\d+) ?(d|days?|w|weeks?)$`)

// parseSpan reads a positive Go duration, or a number of days or weeks.
func parseSpan(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if m := longSpan.FindStringSubmatch(text); m != nil {
		var n uint64
		if m[2][0] == 'w' {
			n, err = strconv.ParseUint(m[1], 10, 13)
			n *= 7
		} else {
			n, err = strconv.ParseUint(m[1], 10, 16)
		}
		span = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || span <= 0 {
		return 0, errors.New("must be a span such as 30d, 12h or 90m")
	}
	return span, nil
}

// parseTime reads a span before now, or the start of any time, day or period that a usage report takes.
func parseTime(text string, now time.Time) (time.Time, error) {
	if span, err := parseSpan(strings.ToLower(text)); err == nil {
		return now.Add(-span), nil
	}
	period, err := usage.ParseSpan(text, "", "", now)
	if err != nil {
		return time.Time{}, errors.New("must be a day such as 2027-01-31 or yesterday, an RFC 3339 time, or a span ago such as 7d")
	}
	return period.From, nil
}

// fieldNames lists the nullable fields of a change, by their names in JSON, and their indexes.
func fieldNames(t reflect.Type) (names []string, index map[string]int) {
	index = map[string]int{}
	for i := range t.NumField() {
		if field := t.Field(i); field.Type.Kind() == reflect.Map {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names, index[name] = append(names, name), i
		}
	}
	return names, index
}

// assignments reads every argument as NAME=VALUE into a change of type T, so that a field that
// joins the contract needs no code here. unset is the one word that stands for null: "none" must
// not restore a default period, nor "default" lift a limit.
func assignments[T any](c *call, unset string) T {
	var change T
	target := reflect.ValueOf(&change).Elem()
	names, index := fieldNames(target.Type())
	for _, arg := range c.args {
		name, text, assigned := strings.Cut(arg, "=")
		name = strings.ReplaceAll(tenants.Canonical(name), "-", "_")
		if tenants.Canonical(text) == unset {
			text = "null"
		}
		if i, known := index[name]; !known || !assigned {
			c.fail(fmt.Errorf("%q is not NAME=VALUE with one of the names %s", arg, strings.Join(names, ", ")))
		} else if !target.Field(i).IsNil() {
			c.fail(fmt.Errorf("%s: is given twice", name))
		} else if err := parse(target.Field(i), text); err != nil {
			c.fail(fmt.Errorf("%s: %w, or `%s`", name, err, unset))
		}
	}
	return change
}
