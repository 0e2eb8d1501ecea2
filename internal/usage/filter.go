package usage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// Reader answers questions about usage. Its queries are put together here and not by sqlc, because
// the planner must see which filters there are. It is safe for concurrent use.
type Reader struct{ pool *pgxpool.Pool }

// NewReader returns a reader of a migrated database.
func NewReader(pool *pgxpool.Pool) *Reader { return &Reader{pool} }

// Filter selects calls of one tenant. Empty fields select everything.
type Filter struct {
	Tenant uuid.UUID
	// Only, unless nil, is the one user whose calls may be seen.
	Only *uuid.UUID
	// User is a name. It covers deleted users, and gives tenants.ErrNoUser if nobody in reach ever had it.
	User                     string
	Thread, Model, Key, Mode string
	Span
}

// conditions is a WHERE clause and its arguments.
type conditions struct {
	terms []string
	args  []any
}

// bind returns the placeholder of a new argument.
func (c *conditions) bind(value any) string {
	c.args = append(c.args, value)
	return fmt.Sprintf("$%d", len(c.args))
}

// add takes a term in which %s stands for value.
func (c *conditions) add(term string, value any) {
	c.terms = append(c.terms, fmt.Sprintf(term, c.bind(value)))
}

// match requires a column to hold text, unless that is empty.
func (c *conditions) match(column, text string) {
	if text = tenants.Trim(text); text != "" {
		c.add(column+" = %s", printable(text))
	}
}

func (c *conditions) String() string { return strings.Join(c.terms, " AND ") }

// where returns the filter's conditions, except those on time.
func (r *Reader) where(ctx context.Context, f Filter) (*conditions, error) {
	c := &conditions{}
	c.add("tenant_id = %s", f.Tenant)
	if name := tenants.Canonical(f.User); name != "" {
		rows, _ := r.pool.Query(ctx, `SELECT user_id FROM usage_users WHERE tenant_id = $1 AND name = $2 AND user_id = coalesce($3, user_id)`,
			f.Tenant, printable(name), f.Only)
		users, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
		switch {
		case err != nil:
			return nil, fmt.Errorf("find the user: %w", err)
		case len(users) == 0:
			return nil, tenants.ErrNoUser
		case len(users) == 1:
			f.Only = &users[0] // An index gives rows in order only for a single value.
		default:
			c.add("user_id = ANY(%s)", users)
		}
	}
	if f.Only != nil {
		c.add("user_id = %s", *f.Only)
	}
	c.match("thread_id", f.Thread)
	c.match("model", tenants.Canonical(f.Model))
	key, err := r.keyID(ctx, f.Tenant, tenants.Canonical(f.Key))
	if err != nil {
		return nil, err
	}
	c.match("key_id", key)
	mode := tenants.Canonical(f.Mode)
	if mode != "" && !slices.Contains(pleat.Modes(), pleat.Mode(mode)) {
		return nil, &pleat.FieldError{Field: "mode", Reason: "must be auto, observe, rolling, compact or off"}
	}
	c.match("mode", mode)
	return c, nil
}

// keyID returns the id of the pool's key with this label. An id stands for itself, since usage outlives keys.
func (r *Reader) keyID(ctx context.Context, tenant uuid.UUID, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	if id, err := uuid.Parse(name); err == nil {
		return id.String(), nil
	}
	pool, err := store.New(r.pool).ListPoolKeys(ctx, tenant)
	if err != nil {
		return "", fmt.Errorf("find the key: %w", err)
	}
	for _, key := range pool {
		if key.Label == name {
			return key.ID.String(), nil
		}
	}
	return "", &pleat.FieldError{Field: "key", Reason: "must be a key's id, or the label of a key of the pool"}
}
