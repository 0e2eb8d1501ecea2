package server

import (
	"fmt"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

func pageQuery(cursor *api.Cursor, limit *api.Limit) (tenants.Query, error) {
	q := tenants.Query{Cursor: valueOr(cursor, ""), Limit: valueOr(limit, defaultLimit)}
	if q.Limit < 1 || q.Limit > maxLimit {
		return q, &pleat.FieldError{Field: "limit", Reason: fmt.Sprintf("must be from 1 to %d", maxLimit)}
	}
	return q, nil
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// each converts a list. Its result is never nil, so an empty list is [] in JSON.
func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}

// listOf returns items, or an empty list in place of nil.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}
