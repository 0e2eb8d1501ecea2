package threads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

const (
	defaultIdleDays, defaultArchiveDays = 30, 90
	// A conversation that returns after its tombstone is purged may cost one refused request.
	tombstoneDays = 365
	callDays      = 1

	// firstSweep lets a replica that restarts often sweep too.
	firstSweep, sweepInterval = 5 * time.Minute, time.Hour
	sweepRows                 = 500
	sweepTimeout              = time.Minute
)

// errSweeping reports that another replica is sweeping.
var errSweeping = errors.New("another sweep is running")

// Retention says how long a tenant's threads are kept.
type Retention struct {
	// IdleDays is how long a thread outlives its last request.
	IdleDays int32
	// ArchiveDays is how long a message stays in the archive of a thread that lives on.
	ArchiveDays int32
}

func retentionOf(idleDays, archiveDays *int32) Retention {
	r := Retention{IdleDays: defaultIdleDays, ArchiveDays: defaultArchiveDays}
	if idleDays != nil {
		r.IdleDays = *idleDays
	}
	if archiveDays != nil {
		r.ArchiveDays = *archiveDays
	}
	return r
}

// Retention returns the retention in force for a tenant.
func (s *Store) Retention(ctx context.Context, tenant uuid.UUID) (Retention, error) {
	row, err := s.queries.GetRetention(ctx, tenant)
	return retentionOf(row.IdleDays, row.ArchiveDays), describe("read the retention", err)
}

// ChangeRetention sets a tenant's retention. Nil keeps a value, and zero restores its default.
func (s *Store) ChangeRetention(ctx context.Context, tenant uuid.UUID, idleDays, archiveDays *int32) error {
	err := s.queries.ChangeRetention(ctx, store.ChangeRetentionParams{TenantID: tenant, IdleDays: idleDays, ArchiveDays: archiveDays})
	return describe("change the retention", err)
}

// Eraser deletes a thread and leaves its tombstone, within the transaction that ctx carries.
type Eraser func(ctx context.Context, ref engine.Ref) error

// StartSweeping calls Sweep every hour until stop is called, which waits for it.
func (s *Store) StartSweeping(erase Eraser) (stop func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for wait := firstSweep; ; wait = sweepInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if err := s.Sweep(ctx, erase); err != nil && ctx.Err() == nil {
				s.logger.WarnContext(ctx, "some expired threads or messages stay for another hour", "error", err)
			}
		}
	}()
	return func(context.Context) error { cancel(); <-done; return nil }
}

// Sweep deletes what has outlived its retention, in short transactions. It returns early, without
// an error, if it meets another replica's sweep. What it fails to delete does not hold up the rest.
func (s *Store) Sweep(ctx context.Context, erase Eraser) error {
	tenants, err := s.queries.ListRetention(ctx)
	if err != nil {
		return describe("sweep", err)
	}
	var faults []error
	var steps []sweepStep
	for _, tenant := range tenants {
		r := retentionOf(tenant.IdleDays, tenant.ArchiveDays)
		steps = append(steps, s.eraseIdle(tenant.ID, r.IdleDays, erase, &faults), func(ctx context.Context) (int64, error) {
			return s.queries.ExpireUnits(ctx, store.ExpireUnitsParams{TenantID: tenant.ID, Days: r.ArchiveDays, MaxRows: sweepRows})
		})
	}
	steps = append(steps, func(ctx context.Context) (int64, error) {
		return s.queries.ExpireCalls(ctx, store.ExpireCallsParams{Days: callDays, MaxRows: sweepRows})
	}, func(ctx context.Context) (int64, error) {
		return s.queries.PurgeTombstones(ctx, store.PurgeTombstonesParams{Days: tombstoneDays, MaxRows: sweepRows})
	})
	for _, step := range steps {
		err := s.repeat(ctx, step)
		if errors.Is(err, errSweeping) {
			break
		}
		if faults = append(faults, describe("sweep", err)); ctx.Err() != nil {
			break
		}
	}
	return errors.Join(faults...)
}

// sweepStep handles a few expired rows, and returns how many.
type sweepStep func(context.Context) (int64, error)

// repeat runs step until it finds nothing, each time in a transaction that holds the sweep's lock.
func (s *Store) repeat(ctx context.Context, step sweepStep) (err error) {
	for found := int64(1); found > 0 && err == nil; {
		ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
		err = s.pool.Transact(ctx, func(ctx context.Context) error {
			locked, err := s.queries.TryLockSweep(ctx)
			if err != nil {
				return err
			} else if !locked {
				return errSweeping
			}
			found, err = step(ctx)
			return err
		})
		cancel()
	}
	return err
}

// eraseIdle returns the step that erases a tenant's next idle thread. A thread that cannot be
// erased is added to faults and passed over.
func (s *Store) eraseIdle(tenant uuid.UUID, days int32, erase Eraser, faults *[]error) sweepStep {
	next := store.LockIdleThreadParams{TenantID: tenant, Days: days}
	return func(ctx context.Context) (int64, error) {
		row, err := s.queries.LockIdleThread(ctx, next)
		if errors.Is(err, pgx.ErrNoRows) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		next.AfterTime, next.AfterID = row.UpdatedAt, row.ThreadID
		if err := erase(ctx, key{tenant, row.UserID, row.ThreadID}.ref()); err != nil {
			*faults = append(*faults, fmt.Errorf("sweep thread %s: %w", row.ThreadID, err))
		}
		return 1, nil
	}
}
