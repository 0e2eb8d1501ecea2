// Package audit keeps the record of who changed what. Rows never change, and hold no keys,
// tokens or content.
package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/store"
)

// Party is a user as a row names them. The zero value is nobody: as an actor, the gateway itself.
type Party struct {
	ID   uuid.UUID
	Name string
}

// Entry is one row of the log.
type Entry struct {
	// ID and Time are set by Write.
	ID   uuid.UUID
	Time time.Time

	Tenant uuid.UUID
	Actor  Party
	// Token is the id of the token that the actor used, if any.
	Token uuid.UUID
	// Operation is an operationId of the contract, or a name in the same style.
	Operation string
	// Target is the path of what was changed, below /admin/v1/.
	Target string
	// Subject is the user whom the change concerns. They may read the row, as may its actor and the admins.
	Subject Party
	// Public lets every user of the tenant read the row.
	Public  bool
	Details Details
}

// Write adds a row through q, and so within its transaction if it has one.
func Write(ctx context.Context, q *store.Queries, e Entry) error {
	id, err := uuid.NewV7()
	if err != nil {
		return fmt.Errorf("make an audit id: %w", err)
	}
	details := []byte("{}")
	if e.Details != nil {
		if details, err = json.Marshal(e.Details); err != nil {
			return fmt.Errorf("encode audit details: %w", err)
		}
	}
	err = q.AddAuditRow(ctx, store.AddAuditRowParams{
		ID: id, TenantID: e.Tenant, ActorID: orNull(e.Actor.ID), Actor: e.Actor.Name, TokenID: orNull(e.Token),
		Operation: e.Operation, Target: e.Target, SubjectID: orNull(e.Subject.ID), Subject: e.Subject.Name,
		Public: e.Public, Details: details,
	})
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// Filter selects rows of one tenant. Any other field left zero admits everything.
type Filter struct {
	Tenant uuid.UUID
	// Reader narrows the rows to those that this user may read without being an admin.
	Reader *uuid.UUID
	// Actor and Subject are names of users. They and Operation are in lower case.
	Actor, Subject, Operation string
	// Since is inclusive and Until exclusive.
	Since, Until *time.Time
}

// List returns up to limit rows, newest first, starting at the id from; uuid.Max starts at the newest.
func List(ctx context.Context, q *store.Queries, f Filter, from uuid.UUID, limit int64) ([]Entry, error) {
	rows, err := q.ListAuditRows(ctx, store.ListAuditRowsParams{
		TenantID: f.Tenant, FromID: from, Reader: f.Reader, Actor: f.Actor, Subject: f.Subject, Operation: f.Operation,
		Since: f.Since, Until: f.Until, MaxRows: limit,
	})
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	entries := make([]Entry, len(rows))
	for i, r := range rows {
		entries[i] = Entry{
			ID: r.ID, Time: r.CreatedAt, Tenant: r.TenantID, Actor: Party{orZero(r.ActorID), r.Actor}, Token: orZero(r.TokenID),
			Operation: r.Operation, Target: r.Target, Subject: Party{orZero(r.SubjectID), r.Subject}, Public: r.Public,
		}
		if err := json.Unmarshal(r.Details, &entries[i].Details); err != nil {
			return nil, fmt.Errorf("decode audit row %s: %w", r.ID, err)
		}
	}
	return entries, nil
}

func orNull(id uuid.UUID) *uuid.UUID {
	if id == uuid.Nil {
		return nil
	}
	return &id
}

func orZero(id *uuid.UUID) uuid.UUID {
	if id == nil {
		return uuid.Nil
	}
	return *id
}

type entryKey struct{}

// WithEntry returns a context in which Pending finds e.
func WithEntry(ctx context.Context, e *Entry) context.Context {
	return context.WithValue(ctx, entryKey{}, e)
}

// Pending returns the row that will record the running operation, for its handler to add to.
// Outside an audited operation, what is added goes nowhere.
func Pending(ctx context.Context) *Entry {
	if e, ok := ctx.Value(entryKey{}).(*Entry); ok {
		return e
	}
	return new(Entry)
}
