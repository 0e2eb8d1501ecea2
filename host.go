package pleat

import (
	"context"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// Latest is a fold's turn that stands for all that the thread's next request has finished with.
const Latest = engine.Latest

// Thread returns a thread's outline, and the folds and pins that wait for its next request.
// Like every method that takes a Ref, it returns ErrNotFound for a thread that the owner lacks.
func (e *Engine) Thread(ctx context.Context, ref Ref) (Thread, error) {
	return e.threads.Thread(ctx, ref)
}

// Fold folds the turns before at, and pins others, from the thread's next request on and in every
// mode. It never unfolds a turn. Like Pin and Release it returns a *FieldError for a turn that does
// not exist and for pins that cannot fit the window.
func (e *Engine) Fold(ctx context.Context, ref Ref, at int, pin []int) error {
	return e.threads.Fold(ctx, ref, at, pin)
}

// Pin makes a turn go whole, with its tool calls, whatever is folded or dropped around it.
func (e *Engine) Pin(ctx context.Context, ref Ref, turn int) error {
	return e.threads.Pin(ctx, ref, turn)
}

// Release undoes a pin.
func (e *Engine) Release(ctx context.Context, ref Ref, turn int) error {
	return e.threads.Release(ctx, ref, turn)
}

// Reset undoes all folds and pins, as far as the window allows.
func (e *Engine) Reset(ctx context.Context, ref Ref) error { return e.threads.Reset(ctx, ref) }

// Delete erases a thread. If its conversation comes back, it starts afresh.
func (e *Engine) Delete(ctx context.Context, ref Ref) error { return e.threads.Delete(ctx, ref) }
