package secrets

import (
	"context"
	"fmt"

	"github.com/pleat-gateway/pleat/internal/store"
)

// Rotate wraps the database's keys under next in place of current. The keys stay the same, and so
// does all that they sealed or signed. q must be in a transaction.
func Rotate(ctx context.Context, q *store.Queries, current, next string) error {
	if err := CheckSecret(next); err != nil {
		return err
	}
	rows, err := q.LockDataKeys(ctx)
	if err != nil {
		return fmt.Errorf("read the keys: %w", err)
	}
	for _, row := range rows {
		plain, err := wrapper(current, row.Salt).open(row.Wrapped, []byte(row.Purpose))
		if err != nil {
			return ErrWrongSecret
		}
		salt := randomKey()
		err = q.RewrapDataKey(ctx, store.RewrapDataKeyParams{
			Purpose: row.Purpose, Salt: salt[:], Wrapped: wrapper(next, salt[:]).seal(nil, plain, []byte(row.Purpose)),
		})
		if err != nil {
			return fmt.Errorf("store the %s key: %w", row.Purpose, err)
		}
	}
	return nil
}
