package threads

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/store"
)

// The sizes of a page of threads.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Info describes a thread without its content.
type Info struct {
	Ref      engine.Ref
	UserName string
	// Source is the id under which the client knows the conversation; it may be empty.
	Source string
	// Created and Updated are real times, whatever clock the requests were folded by.
	// Updated is when the outline was last saved.
	Created, Updated time.Time
	// Summary is zero until an outline is saved.
	Summary engine.Summary
}

// ListQuery selects a page of one tenant's threads.
type ListQuery struct {
	Tenant uuid.UUID
	// User narrows the list to one user's threads; nil means everybody's.
	User *uuid.UUID
	// Cursor is the Next of the page before, or empty for the first page.
	Cursor string
	// Limit is the size of the page: DefaultLimit if it is not positive, and at most MaxLimit.
	Limit int
}

// Page is part of a list of threads.
type Page struct {
	Threads []Info
	// Next is the cursor of the following page; it is empty on the last.
	Next string
}

// List returns threads that are not erased, the most recently active first. A thread that
// becomes active between two pages moves to the front, so no thread is listed twice.
// A cursor that List did not issue gives a *rewrite.FieldError.
func (s *Store) List(ctx context.Context, q ListQuery) (Page, error) {
	const what = "list threads"
	before, ok := parseCursor(q.Cursor)
	if !ok {
		return Page{}, &rewrite.FieldError{Field: "cursor", Reason: "is not one that a list of threads returned"}
	}
	limit := min(q.Limit, MaxLimit)
	if limit <= 0 {
		limit = DefaultLimit
	}
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	if err := s.flush(ctx, func(k key) bool { return k.tenant == q.Tenant && (q.User == nil || k.user == *q.User) }); err != nil {
		return Page{}, err
	}
	// One row more than the page tells whether another page follows.
	rows, err := s.listRows(ctx, q, before, int64(limit)+1)
	if err != nil {
		return Page{}, describe(what, err)
	}
	page := Page{Threads: make([]Info, min(limit, len(rows)))}
	for i := range page.Threads {
		if page.Threads[i], err = newInfo(rows[i]); err != nil {
			return Page{}, describe(what, err)
		}
	}
	if len(rows) > limit {
		last := page.Threads[limit-1]
		page.Next = cursor{last.Updated, last.Ref.Thread}.String()
	}
	return page, nil
}

func (s *Store) listRows(ctx context.Context, q ListQuery, before cursor, maxRows int64) (rows []store.FindThreadRow, err error) {
	if q.User == nil {
		found, err := s.queries.ListTenantThreads(ctx, store.ListTenantThreadsParams{
			TenantID: q.Tenant, BeforeTime: before.updated, BeforeID: before.thread, MaxRows: maxRows,
		})
		for _, row := range found {
			rows = append(rows, store.FindThreadRow(row))
		}
		return rows, err
	}
	found, err := s.queries.ListUserThreads(ctx, store.ListUserThreadsParams{
		TenantID: q.Tenant, UserID: *q.User, BeforeTime: before.updated, BeforeID: before.thread, MaxRows: maxRows,
	})
	for _, row := range found {
		rows = append(rows, store.FindThreadRow(row))
	}
	return rows, err
}

// Find returns the tenant's thread with this id, in either letter case, whoever owns it.
// For any other id, and for an erased thread, it returns engine.ErrNotFound.
func (s *Store) Find(ctx context.Context, tenant uuid.UUID, id string) (Info, error) {
	const what = "find the thread"
	id = strings.ToLower(strings.TrimSpace(id))
	if !isThreadID(id) {
		return Info{}, engine.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	if err := s.flush(ctx, func(k key) bool { return k.tenant == tenant && k.thread == id }); err != nil {
		return Info{}, err
	}
	row, err := s.queries.FindThread(ctx, store.FindThreadParams{TenantID: tenant, ThreadID: id})
	if err != nil {
		return Info{}, describe(what, err)
	}
	info, err := newInfo(row)
	return info, describe(what, err)
}

func newInfo(row store.FindThreadRow) (Info, error) {
	o := row.Outline
	info := Info{
		Ref:      engine.Ref{Owner: engine.Owner{Tenant: o.TenantID.String(), User: o.UserID.String()}, Thread: o.ThreadID},
		UserName: row.UserName, Source: o.Source, Created: row.CreatedAt.UTC(), Updated: o.UpdatedAt.UTC(),
	}
	err := json.Unmarshal(o.Summary, &info.Summary)
	return info, err
}

// cursor is the place of a thread in a list.
type cursor struct {
	updated time.Time
	thread  string
}

func (c cursor) String() string { return strconv.FormatInt(c.updated.UnixMicro(), 36) + "-" + c.thread }

// parseCursor reads what String wrote. The empty cursor lies ahead of every thread.
func parseCursor(text string) (c cursor, ok bool) {
	end := time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return cursor{updated: end}, true
	}
	digits, thread, _ := strings.Cut(text, "-")
	micros, err := strconv.ParseInt(digits, 36, 64)
	return cursor{time.UnixMicro(micros), thread}, err == nil && micros < end.UnixMicro() && isThreadID(thread)
}
