package engine

import (
	"context"
	"errors"
)

// ErrNoArchive reports that the detail asked for was not kept: the archive is off, or it has expired.
var ErrNoArchive = errors.New("the detail of this conversation is not in the archive; it is turned off, or the detail has expired")

// Unit is one piece of a thread's archive, named by its content.
type Unit struct {
	// Key is unique in the thread. Parent is the Key of the unit before it, and zero for the first.
	Key, Parent uint64
	// Position counts the steps before the unit, and Turn the turns. Position is -1 for the part of
	// a request that is not its messages.
	Position, Turn int
	// Data is opaque to an archive. It is conversation, so it must be encrypted at rest.
	Data []byte
}

// Branch is where one epoch of a thread stood at its last request. The client's compaction opens a new epoch.
type Branch struct {
	// Epoch is the number of the epoch's first turn.
	Epoch int
	// Tip is the Key of the last unit, whose Position is Steps. Envelope is that of the unit at -1.
	Tip, Envelope uint64
	Steps         int
	// Answered says that the last unit is the model's final reply, which no request has carried.
	Answered bool
	// Parent is the thread of the same owner whose subagent this one is; empty for a main thread.
	Parent string
}

// Archive keeps the messages of threads, so that what is folded can come back. It is safe for
// concurrent use. Callers do not change the slices that they pass in or get back.
type Archive interface {
	// Put adds the units that the thread lacks, and replaces its branch of that epoch; later calls win.
	// A long history comes in several calls, all but the last with the zero Branch, which replaces none.
	// It must not wait for storage. If it cannot keep all of them it calls failed, at any time.
	Put(ref Ref, units []Unit, branch Branch, failed func())
	// Keys lists the keys of a thread's units, in any order.
	Keys(ctx context.Context, ref Ref) ([]uint64, error)
	// Branches lists a thread's branches, by Epoch, including those that this Archive was given but has not written.
	Branches(ctx context.Context, ref Ref) ([]Branch, error)
	// Units returns those with a Position from from to to, both included, on any branch and in any order.
	Units(ctx context.Context, ref Ref, from, to int) ([]Unit, error)
	// Children lists the threads that have a branch whose Parent is ref's thread, oldest first.
	Children(ctx context.Context, ref Ref) ([]string, error)
	// Find lists the threads whose id begins with prefix that reader owns or has been given to read,
	// whether or not they have units. It may stop after ten.
	Find(ctx context.Context, reader Owner, prefix string) ([]Ref, error)
	// Bind notes that the model made a tool call in a thread. Once it returns, Bound finds the thread
	// from any replica, for an hour at least; otherwise Bound returns ErrNotFound.
	Bind(ctx context.Context, ref Ref, call string) error
	Bound(ctx context.Context, owner Owner, call string) (Ref, error)
}
