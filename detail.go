package pleat

import (
	"context"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// The methods in this file return conversation, and need an Archive. Those that take a Ref trust
// it: get it from Find or Calling, which check who may read.

type (
	// Archive keeps the messages of threads, so that what is folded can come back.
	Archive = engine.Archive
	// Unit is one piece of a thread's archive.
	Unit = engine.Unit
	// Branch is where one epoch of a thread stood at its last request.
	Branch = engine.Branch
	// FoldInfo describes a fold.
	FoldInfo = engine.FoldInfo
	// Excerpt is an exact passage of a thread, with the id that unfolds it.
	Excerpt = rewrite.Excerpt
	// Transcript is all that the archive has of a thread.
	Transcript = engine.Transcript
	// TranscriptTurn is one turn of a Transcript.
	TranscriptTurn = engine.TranscriptTurn
	// Line is one block of a conversation, as text.
	Line = rewrite.Line
)

var (
	// ErrNoArchive reports that the detail asked for was not kept.
	ErrNoArchive = engine.ErrNoArchive
	// ErrAmbiguous reports a prefix that several threads have.
	ErrAmbiguous = engine.ErrAmbiguous
)

// Marker returns what to type in a prompt in order to continue a thread in another.
func Marker(thread string) string { return rewrite.Marker(thread) }

// Find returns the one thread that reader owns or was given to read whose id begins with prefix,
// of four characters or more.
func (e *Engine) Find(ctx context.Context, reader Owner, prefix string) (Ref, error) {
	return e.threads.Find(ctx, reader, prefix)
}

// Calling returns the thread in which the model made a call of a fold tool, by that call's id.
func (e *Engine) Calling(ctx context.Context, owner Owner, call string) (Ref, error) {
	return e.threads.Calling(ctx, owner, call)
}

// Folds lists a thread's folds, oldest first.
func (e *Engine) Folds(ctx context.Context, ref Ref) ([]FoldInfo, error) {
	return e.threads.Folds(ctx, ref)
}

// Unfold returns the exact detail behind the id of a fold or a turn that reader may read. inHand is
// the thread from which reader asks, or the zero Ref.
func (e *Engine) Unfold(ctx context.Context, reader Owner, inHand Ref, id string) (string, error) {
	return e.threads.Unfold(ctx, reader, inHand, id)
}

// Refold answers the model's call of fold_section, which the thread's next cut acts on. With now,
// the next request makes such a cut.
func (e *Engine) Refold(ctx context.Context, owner Owner, inHand Ref, id string, now bool) error {
	return e.threads.Refold(ctx, owner, inHand, id, now)
}

// Summarize gives one of the owner's folds a summary, from its thread's next cut on.
func (e *Engine) Summarize(ctx context.Context, owner Owner, inHand Ref, id, summary string) error {
	return e.threads.Summarize(ctx, owner, inHand, id, summary)
}

// Search returns the excerpts of a thread that best match words, best first.
func (e *Engine) Search(ctx context.Context, reader Owner, ref Ref, words string) ([]Excerpt, error) {
	return e.threads.Search(ctx, reader, ref, words)
}

// Transcript returns a thread's transcript, with its subagents' if reader is its owner.
func (e *Engine) Transcript(ctx context.Context, reader Owner, ref Ref) (Transcript, error) {
	return e.threads.Transcript(ctx, reader, ref)
}

// LastSent rebuilds the body of a thread's last main request as it went upstream, cache markers aside.
func (e *Engine) LastSent(ctx context.Context, ref Ref) ([]byte, error) {
	return e.threads.LastSent(ctx, ref)
}
