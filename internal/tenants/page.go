package tenants

import (
	"encoding/base64"

	"github.com/google/uuid"
)

// Query selects one page of a list. An empty Cursor starts at the beginning; Limit is 1 or more.
type Query struct {
	Cursor string
	Limit  int
}

// Page is part of a list. Next is the cursor of the following page, or empty on the last one.
type Page[T any] struct {
	Items []T
	Next  string
}

// CursorError reports a Query.Cursor that the list did not issue.
func CursorError() error { return invalid("cursor", "is not a next_cursor of this list") }

// start returns the sort key of the page's first item, which is empty for the first page.
func (q Query) start() ([]byte, error) {
	key, err := base64.RawURLEncoding.DecodeString(Trim(q.Cursor))
	if err != nil {
		return nil, CursorError()
	}
	return key, nil
}

// startName is start for a list that ascends by name.
func (q Query) startName() (string, error) {
	key, err := q.start()
	if err != nil || len(key) > 0 && checkName(string(key)) != nil {
		return "", CursorError()
	}
	return string(key), nil
}

// startID is start for a list that descends by id.
func (q Query) startID() (uuid.UUID, error) {
	key, err := q.start()
	id := uuid.Max
	if err == nil && len(key) > 0 {
		id, err = uuid.FromBytes(key)
	}
	if err != nil {
		return id, CursorError()
	}
	return id, nil
}

// rows is how many rows to fetch: one more than the page holds tells where the next one starts.
func (q Query) rows() int64 { return int64(q.Limit) + 1 }

func paginate[R, T any](q Query, rows []R, convert func(R) T, sortKey func(R) []byte) Page[T] {
	var page Page[T]
	if len(rows) > q.Limit {
		page.Next = base64.RawURLEncoding.EncodeToString(sortKey(rows[q.Limit]))
		rows = rows[:q.Limit]
	}
	for _, row := range rows {
		page.Items = append(page.Items, convert(row))
	}
	return page
}

// PageByID returns one page of a list that descends by id. list fetches up to rows items, starting at from.
func PageByID[R any](q Query, list func(from uuid.UUID, rows int64) ([]R, error), id func(R) uuid.UUID) (Page[R], error) {
	from, err := q.startID()
	if err != nil {
		return Page[R]{}, err
	}
	rows, err := list(from, q.rows())
	return paginate(q, rows, func(r R) R { return r }, func(r R) []byte { key := id(r); return key[:] }), err
}
