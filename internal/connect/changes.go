package connect

import (
	"fmt"
	"slices"
	"strings"
)

// A Setting is one value in Claude Code's settings.
type Setting struct {
	// Path names it from the top down. Missing objects on the way are created.
	Path []string
	// Value is JSON.
	Value string
}

// change is what it takes to undo one edit.
type change struct {
	Path []string `json:"path"`
	// Before is the earlier value as it was written, or "" if there was none.
	Before string `json:"before"`
	// Written lists the values that were put there, since the record is saved before the settings
	// and a crash may come between. It is empty for an object that only holds other changes.
	Written []string `json:"written,omitempty"`
}

// holds reports whether the place is still as Pleat left it, once the changes inside it are undone.
func (c change) holds(d document) bool {
	if len(c.Written) == 0 {
		return d.empty(c.Path)
	}
	return slices.ContainsFunc(c.Written, func(value string) bool { return same(value, d.get(c.Path)) })
}

// changes lists an object before what is inside it.
type changes []change

// apply returns d with the settings, and adds to cs what undoes that.
func (cs *changes) apply(d document, settings []Setting) (document, error) {
	for _, s := range settings {
		if same(d.get(s.Path), s.Value) {
			continue
		}
		for depth := range s.Path {
			switch path, value := s.Path[:depth], d.get(s.Path[:depth]); {
			case value == "" || value == "null":
				cs.at(path, value)
				d = d.set(path, "{}")
			case value[0] != '{':
				return "", fmt.Errorf("%q is not an object", strings.Join(path, "."))
			case d.empty(path):
				cs.at(path, value)
			}
		}
		c := cs.at(s.Path, d.get(s.Path))
		if !c.holds(d) {
			c.Before = d.get(s.Path)
		}
		if !slices.Contains(c.Written, s.Value) {
			c.Written = append(c.Written, s.Value)
		}
		d = d.set(s.Path, s.Value)
	}
	return d, nil
}

// at returns the change at path, which it adds if there is none.
func (cs *changes) at(path []string, before string) *change {
	i := slices.IndexFunc(*cs, func(c change) bool { return slices.Equal(c.Path, path) })
	if i < 0 {
		*cs = append(*cs, change{Path: path, Before: before})
		slices.SortStableFunc(*cs, func(a, b change) int { return len(a.Path) - len(b.Path) })
		return cs.at(path, before)
	}
	return &(*cs)[i]
}

// undo returns d without the changes, and the names of those that stay because the user has
// changed them since.
func (cs changes) undo(d document) (_ document, kept []string) {
	for _, c := range slices.Backward(cs) {
		if c.holds(d) {
			d = d.set(c.Path, c.Before)
		} else if value := d.get(c.Path); len(c.Written) > 0 && value != "" && value != c.Before {
			kept = append(kept, strings.Join(c.Path, "."))
		}
	}
	return d, kept
}
