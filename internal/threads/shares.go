package threads

import (
	"context"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

// Shares says who may read a thread besides its owner.
type Shares struct {
	// Tenant says that every user of the thread's tenant may.
	Tenant bool
	// Users holds names, sorted.
	Users []string
}

// Share lets a user of the thread's tenant read it, or the whole tenant if reader is nil.
// Sharing again changes nothing.
func (s *Store) Share(ctx context.Context, ref engine.Ref, reader *uuid.UUID) error {
	return s.withThread(ctx, ref, "share the thread", func(ctx context.Context, k key) error {
		return s.queries.AddShare(ctx, store.AddShareParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, ReaderID: reader})
	})
}

// Unshare undoes the Share that named the same reader, if there was one, and leaves the others.
func (s *Store) Unshare(ctx context.Context, ref engine.Ref, reader *uuid.UUID) error {
	return s.withThread(ctx, ref, "take the share back", func(ctx context.Context, k key) error {
		return s.queries.RemoveShare(ctx, store.RemoveShareParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread, ReaderID: reader})
	})
}

// Shares returns a thread's shares.
func (s *Store) Shares(ctx context.Context, ref engine.Ref) (shares Shares, err error) {
	err = s.withThread(ctx, ref, "list the thread's shares", func(ctx context.Context, k key) error {
		names, err := s.queries.ListShares(ctx, store.ListSharesParams{TenantID: k.tenant, UserID: k.user, ThreadID: k.thread})
		for _, name := range names {
			if name == nil {
				shares.Tenant = true
			} else {
				shares.Users = append(shares.Users, *name)
			}
		}
		return err
	})
	return shares, err
}

// ListShared is List for the threads of others that reader may read. It ignores q.User.
func (s *Store) ListShared(ctx context.Context, reader uuid.UUID, q ListQuery) (Page, error) {
	q.User = nil
	return s.list(ctx, q, func(ctx context.Context, _ ListQuery, before cursor, maxRows int64) ([]store.FindThreadRow, error) {
		found, err := s.queries.ListSharedThreads(ctx, store.ListSharedThreadsParams{
			TenantID: q.Tenant, UserID: reader, BeforeTime: before.updated, BeforeID: before.thread, MaxRows: maxRows,
		})
		return threadRows(found), err
	})
}
