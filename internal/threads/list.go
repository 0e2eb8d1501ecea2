package threads

import (
	"context"
	"encoding/json"
	"regexp"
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

var (
	idPrefix = regexp.MustCompile(`^[0-9a-f]{4,20}$`)
	// subagentSource matches Claude Code's session id and then an agent's, in Go and in Postgres.
	// A slash alone would not do: a client's own thread ids may have one.
	subagentSource = regexp.MustCompile(`^([0-9a-f]{8}-[0-9a-f-]{27})/[^/]+$`)
)

// Info describes a thread without its content.
type Info struct {
	Ref      engine.Ref
	UserName string
	// Source is the id under which the client knows the conversation; it may be empty.
	Source string
	// Parent is, for a subagent of a Claude Code session, the thread of that session.
	Parent string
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
	// Model is part of the model's name, and Source the start of the source, in either letter case.
	Model, Source string
	// Since leaves out threads that were last active before it.
	Since time.Time
	// NoSubagents leaves out threads that have a Parent.
	NoSubagents bool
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
	return s.list(ctx, q, s.listRows)
}

type rowLister func(ctx context.Context, q ListQuery, before cursor, maxRows int64) ([]store.FindThreadRow, error)

func (s *Store) list(ctx context.Context, q ListQuery, listRows rowLister) (Page, error) {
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
	rows, err := listRows(ctx, q, before, int64(limit)+1)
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

func (s *Store) listRows(ctx context.Context, q ListQuery, before cursor, maxRows int64) ([]store.FindThreadRow, error) {
	hidden := ""
	if q.NoSubagents {
		hidden = subagentSource.String()
	}
	if q.User == nil {
		found, err := s.queries.ListTenantThreads(ctx, store.ListTenantThreadsParams{
			TenantID: q.Tenant, BeforeTime: before.updated, BeforeID: before.thread, MaxRows: maxRows,
			Since: q.Since, Model: q.Model, Source: q.Source, HiddenSources: hidden,
		})
		return threadRows(found), err
	}
	found, err := s.queries.ListUserThreads(ctx, store.ListUserThreadsParams{
		TenantID: q.Tenant, UserID: *q.User, BeforeTime: before.updated, BeforeID: before.thread, MaxRows: maxRows,
		Since: q.Since, Model: q.Model, Source: q.Source, HiddenSources: hidden,
	})
	return threadRows(found), err
}

// threadRows gives one type to the rows of the lists, which sqlc names by query.
func threadRows[R store.ListTenantThreadsRow | store.ListUserThreadsRow | store.ListSharedThreadsRow](found []R) []store.FindThreadRow {
	rows := make([]store.FindThreadRow, len(found))
	for i, row := range found {
		rows[i] = store.FindThreadRow(row)
	}
	return rows
}

// Find returns the one thread of the tenant whose id begins with prefix, of four characters or more
// in either letter case. Unless user is nil, only that user's threads count; erased ones never do.
// The error is engine.ErrNotFound or engine.ErrAmbiguous if there is not exactly one.
func (s *Store) Find(ctx context.Context, tenant uuid.UUID, user *uuid.UUID, prefix string) (Info, error) {
	const what = "find the thread"
	if prefix = rewrite.CleanID(prefix); !idPrefix.MatchString(prefix) {
		return Info{}, engine.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(ctx, s.callTimeout)
	defer cancel()
	if err := s.flush(ctx, func(k key) bool { return k.tenant == tenant && strings.HasPrefix(k.thread, prefix) }); err != nil {
		return Info{}, err
	}
	rows, err := s.queries.FindThread(ctx, store.FindThreadParams{TenantID: tenant, UserID: user, Prefix: prefix})
	switch {
	case err != nil:
		return Info{}, describe(what, err)
	case len(rows) == 0:
		return Info{}, engine.ErrNotFound
	case len(rows) > 1:
		return Info{}, engine.ErrAmbiguous
	}
	info, err := newInfo(rows[0])
	return info, describe(what, err)
}

func newInfo(row store.FindThreadRow) (Info, error) {
	o := row.Outline
	info := Info{
		Ref:      key{o.TenantID, o.UserID, o.ThreadID}.ref(),
		UserName: row.UserName, Source: o.Source, Created: row.CreatedAt.UTC(), Updated: o.UpdatedAt.UTC(),
	}
	if match := subagentSource.FindStringSubmatch(o.Source); match != nil {
		info.Parent = engine.RefOf(info.Ref.Owner, match[1]).Thread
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
