package engine

import (
	"context"
	"errors"
	"time"

	"github.com/pleat-gateway/pleat/internal/rewrite"
)

var (
	// ErrNotFound reports a thread that the store does not hold.
	ErrNotFound = errors.New("thread not found")
	// ErrConflict reports that another writer changed or created the thread first.
	ErrConflict = errors.New("thread changed concurrently")
)

// Owner is the user whose conversation a thread is. Nothing crosses between owners.
type Owner struct{ Tenant, User string }

// Ref names one thread. Thread is its public id, which is unique across owners.
type Ref struct {
	Owner
	Thread string
}

// Version identifies one entry of a log, and the log that ends with it. Versions are
// random, so a log restored from a backup never passes for a later one. Zero is the empty log.
type Version int64

// Entry is one record of a thread's append-only log.
type Entry struct {
	Version Version
	// Root and Anchor are fingerprints by which a fork finds this entry. Root is zero for
	// entries that forks need not find.
	Root, Anchor uint64
	// Data is opaque to a store. It quotes the conversation, so it must be encrypted at rest.
	Data []byte
}

// Calibration is what a thread has learned about one model.
type Calibration struct {
	// Ratio is the tokens that the API reported for each token estimated; zero means unknown.
	Ratio float64 `json:"ratio,omitzero"`
	// Size is the estimate of the prompt from which Ratio was learned.
	Size int `json:"size,omitzero"`
	// Limit is the maximum that a "prompt is too long" error named; zero means none was seen.
	Limit int `json:"limit,omitzero"`
	// Misses counts the requests in a row that wrote to the cache what they should have read from it.
	// After several, Pleat does without the cache until the history has RetryAt steps.
	Misses  int `json:"misses,omitzero"`
	RetryAt int `json:"retry_at,omitzero"`
}

// Head is the part of a thread's state that every request checks.
type Head struct {
	Version Version
	// Seen is the time of the thread's last main request.
	Seen time.Time
	// Calibration is keyed by model.
	Calibration map[string]Calibration
	// LastTurn and LastAnchor are the Number and Anchor of the last turn of the saved
	// outline. LastAnchor is zero while no outline is saved.
	LastTurn   int
	LastAnchor uint64
}

// Seed is the first state of a thread.
type Seed struct {
	// Source is the id under which the client knows the conversation; it may be empty.
	Source      string
	Seen        time.Time
	Calibration map[string]Calibration
	Entries     []Entry
}

// Relative is an entry of another thread that began as the one in hand did.
type Relative struct {
	Thread string
	Anchor uint64
}

// Outline describes a thread as of its last main request. It holds no content.
type Outline struct {
	Summary Summary
	// Turns is ordered by Number, without gaps.
	Turns []Turn
}

// Summary holds a thread's sizes, in tokens, and which turns its edits cover.
type Summary struct {
	Model string `json:"model"`
	// Turns is one more than the number of the last turn.
	Turns int `json:"turns"`
	// FirstTurn is the first turn that the client still sends; it compacted the earlier ones away.
	FirstTurn int `json:"first_turn"`
	// Turns before KeptTurn are omitted and those before CutTurn folded, unless pinned.
	KeptTurn int   `json:"kept_turn"`
	CutTurn  int   `json:"cut_turn"`
	Pinned   []int `json:"pinned,omitempty"`
	// MidTurn says that the first steps of CutTurn are folded too.
	MidTurn bool `json:"mid_turn,omitzero"`
	// Original is the size of the client's request and Estimate that of the one sent upstream.
	Original int `json:"original"`
	Estimate int `json:"estimate"`
	// Fixed is the part of Estimate that no fold can shrink: tools, system prompt and opening.
	Fixed int `json:"fixed"`
	// Window is the model's context window; zero means unknown.
	Window int `json:"window"`
}

// Turn is one turn of an outline.
type Turn struct {
	Number int
	// Anchor is the fingerprint of the history up to the turn's prompt.
	Anchor uint64
	// At is when the gateway first saw the turn.
	At time.Time
	// Steps and Tokens measure the turn as the client sends it.
	Steps, Tokens int
	Tools         []ToolCount
}

// ToolCount says how often a turn called one tool.
type ToolCount = rewrite.ToolCount

// Store keeps the state of threads. Implementations are safe for concurrent use, and every
// method but Create and Relatives returns ErrNotFound for a thread that ref's owner lacks.
// Callers do not change the slices and maps that they pass in or get back.
type Store interface {
	// Touch sets the thread's Seen to now and returns the head as it was before. It is the one
	// call that an ordinary request waits for, and a crash may lose its write.
	Touch(ctx context.Context, ref Ref, now time.Time) (Head, error)
	// Head returns the head and changes nothing.
	Head(ctx context.Context, ref Ref) (Head, error)
	// Create adds a thread, or returns ErrConflict if it exists. Entries, if there are any,
	// are durable when it returns.
	Create(ctx context.Context, ref Ref, seed Seed) error
	// Entries returns the entries that follow the one with version after, oldest first.
	// If the log holds no such entry it returns all of them, and whole is true.
	Entries(ctx context.Context, ref Ref, after Version) (entries []Entry, whole bool, err error)
	// Append adds one or more entries durably, all or none, if the log ends at version
	// expect. Otherwise it returns ErrConflict.
	Append(ctx context.Context, ref Ref, expect Version, entries []Entry) error
	// Relatives lists the entries with this root in the owner's other threads, newest first.
	// A store may stop after some thousands.
	Relatives(ctx context.Context, ref Ref, root uint64) ([]Relative, error)
	// Calibrate replaces the thread's calibration for one model. A crash may lose the write.
	Calibrate(ctx context.Context, ref Ref, model string, c Calibration) error
	// SaveOutline replaces the summary, and the turns from outline.Turns[0].Number on. A turn
	// whose Number and Anchor are already stored keeps its At. It is called on every main
	// request and must not wait: a store may write later, and so reports no error.
	SaveOutline(ref Ref, outline Outline)
	// Outline returns all of the outline, including what this Store was given but has not written.
	Outline(ctx context.Context, ref Ref) (Outline, error)
	// Erase durably replaces the log by the tombstone, and forgets the thread's outline, source
	// and calibration. Outline then returns ErrNotFound, until the next SaveOutline.
	Erase(ctx context.Context, ref Ref, tombstone Entry) error
}
