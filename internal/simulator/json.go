package simulator

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"
)

// object is a JSON object of open shape. Reading a member that is absent or of
// another type gives the zero value, so unknown blocks may reuse known names.
type object map[string]jsontext.Value

func decode[T any](raw []byte) T {
	var value, zero T
	if len(raw) == 0 || json.Unmarshal(raw, &value) != nil {
		return zero
	}
	return value
}

func (o object) text(name string) string { return decode[string](o[name]) }
func (o object) flag(name string) bool   { return decode[bool](o[name]) }
func (o object) child(name string) object {
	return decode[object](o[name])
}

func (o object) without(names ...string) object {
	rest := maps.Clone(o)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// with returns a copy that has one member set.
func (o object) with(name string, value any) object {
	next := object{}
	maps.Copy(next, o)
	next[name] = encode(value)
	return next
}

func present(raw jsontext.Value) bool { return len(raw) > 0 && raw.Kind() != 'n' }

// encode marshals a value whose type the caller controls. It panics on one that
// JSON cannot hold, which is a mistake in a script.
func encode(value any) jsontext.Value {
	raw, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic("simulator: " + err.Error())
	}
	return raw
}

// canonical hashes a value regardless of its key order, spacing and escapes.
// Integers keep every digit, so that rounding one counts as an edit.
func canonical(value any) uint64 {
	raw := encode(value)
	_ = raw.Canonicalize(jsontext.CanonicalizeRawInts(false)) // encode gives valid JSON
	return xxh3.Hash(raw)
}

// chain extends the hash of a prefix by one more element.
func chain(prefix, next uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], prefix)
	binary.LittleEndian.PutUint64(pair[8:], next)
	return xxh3.Hash(pair[:])
}

func chainText(prefix uint64, next string) uint64 { return xxh3.HashStringSeed(next, prefix) }

func sortedNames(o object) []string { return slices.Sorted(maps.Keys(o)) }
