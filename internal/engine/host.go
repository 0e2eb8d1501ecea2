package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Latest is a fold's turn that stands for all that the thread's next request has finished with.
const Latest = -1

// pinShare is the share of the window that pins and the fixed part may fill; the rest is for work.
const pinShare = 0.9

// TurnState is what became of a turn in the thread's last request.
type TurnState string

// The states of a turn.
const (
	TurnCompacted    TurnState = "compacted" // the client itself no longer sends it
	TurnOmitted      TurnState = "omitted"
	TurnFolded       TurnState = "folded"
	TurnPartlyFolded TurnState = "partly_folded"
	TurnPinned       TurnState = "pinned"
	TurnWhole        TurnState = "whole"
	TurnLive         TurnState = "live" // the last turn, if it is whole
)

// State returns what became of a turn.
func (s Summary) State(turn int) TurnState {
	switch {
	case turn < s.FirstTurn:
		return TurnCompacted
	case slices.Contains(s.Pinned, turn):
		return TurnPinned
	case turn < s.KeptTurn:
		return TurnOmitted
	case turn < s.CutTurn:
		return TurnFolded
	case turn == s.CutTurn && s.MidTurn:
		return TurnPartlyFolded
	case turn == s.Turns-1:
		return TurnLive
	}
	return TurnWhole
}

// Pending is an intent that waits for the thread's next request.
type Pending struct {
	// Kind is fold, pin, release or reset.
	Kind string
	// At is a fold's turn, or Latest.
	At int
	// Turns are to be pinned or released.
	Turns []int
}

// Thread describes a thread without its content.
type Thread struct {
	Outline
	Pending []Pending
}

// Thread returns a thread's outline and the intents that wait for its next request.
func (e *Engine) Thread(ctx context.Context, ref Ref) (Thread, error) {
	outline, err := e.Store.Outline(ctx, ref)
	if err != nil {
		return Thread{}, err
	}
	s, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return Thread{}, err
	}
	t := Thread{Outline: outline}
	for _, in := range s.log.Waiting() {
		p := Pending{Kind: string(in.Kind)}
		held := in.At == nil || t.holds(*in.At)
		switch {
		case in.Latest:
			p.At = Latest
		case in.Kind == rewrite.IntentFold:
			p.At = in.At.Number
		}
		for _, turn := range in.Turns {
			p.Turns, held = append(p.Turns, turn.Number), held && t.holds(turn)
		}
		if held { // the others wait for a branch that the client has left
			t.Pending = append(t.Pending, p)
		}
	}
	return t, nil
}

func (t *Thread) holds(ref rewrite.TurnRef) bool {
	found, err := t.turn("", ref.Number)
	return err == nil && found.Anchor == ref.Anchor
}

// turn finds a turn that the client still sends. field names the argument that asked for it.
func (t *Thread) turn(field string, number int) (Turn, error) {
	i := slices.IndexFunc(t.Turns, func(turn Turn) bool { return turn.Number == number })
	switch s := t.Summary; {
	case number >= 0 && number < s.FirstTurn:
		return Turn{}, &rewrite.FieldError{Field: field, Reason: fmt.Sprintf(
			"the client compacted turn %d away; it still sends turns %d to %d", number, s.FirstTurn, s.Turns-1)}
	case i < 0:
		return Turn{}, &rewrite.FieldError{Field: field, Reason: fmt.Sprintf(
			"turn %d does not exist; the thread has turns %d to %d", number, s.FirstTurn, s.Turns-1)}
	}
	return t.Turns[i], nil
}

func (t *Thread) refs(field string, numbers ...int) ([]rewrite.TurnRef, error) {
	var refs []rewrite.TurnRef
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		turn, err := t.turn(field, number)
		if err != nil {
			return nil, err
		}
		refs = append(refs, rewrite.TurnRef{Number: number, Anchor: turn.Anchor})
	}
	return refs, nil
}

// checkPins refuses new pins that, with those in force or pending, leave the window no room.
func (t *Thread) checkPins(field string, added []int) error {
	pinned := map[int]bool{}
	set := func(turns []int, to bool) {
		for _, turn := range turns {
			pinned[turn] = to
		}
	}
	set(t.Summary.Pinned, true)
	for _, p := range t.Pending {
		if p.Kind == string(rewrite.IntentReset) {
			clear(pinned)
		}
		set(p.Turns, p.Kind != string(rewrite.IntentRelease))
	}
	set(added, true)
	tokens := 0
	for _, turn := range t.Turns {
		if pinned[turn.Number] {
			tokens += turn.Tokens
		}
	}
	s := t.Summary
	if room := int(pinShare*float64(s.Window)) - s.Fixed; len(added) > 0 && s.Window > 0 && tokens > room {
		return &rewrite.FieldError{Field: field, Reason: fmt.Sprintf(
			"the pinned turns cannot fit the window: they hold about %d tokens, and the %d-token window has room for %d",
			tokens, s.Window, max(room, 0))}
	}
	return nil
}

// intend stores an intent. at is a turn that the request must hold, or Latest for the last one seen.
func (e *Engine) intend(ctx context.Context, ref Ref, kind rewrite.IntentKind, at int, field string, turns []int) error {
	t, err := e.Thread(ctx, ref)
	if err != nil {
		return err
	}
	in := &rewrite.Intent{Kind: kind, Latest: kind == rewrite.IntentFold && at == Latest}
	if at == Latest { // the first turn stands for the conversation, on whichever branch it goes on
		at = t.Summary.FirstTurn
	}
	refs, err := t.refs("at", at)
	if err != nil {
		return err
	}
	in.At, in.Branch = &refs[0], t.Turns[len(t.Turns)-1].Anchor
	if in.Turns, err = t.refs(field, turns...); err != nil {
		return err
	}
	if kind != rewrite.IntentRelease {
		if err := t.checkPins(field, turns); err != nil {
			return err
		}
	}
	return e.record(ctx, ref, rewrite.Record{Intent: in})
}

// Fold folds the turns before at, and pins others, from the thread's next request on. It never
// unfolds a turn. Like Pin and Release it returns a *rewrite.FieldError for a turn that does not
// exist and for pins that cannot fit the window.
func (e *Engine) Fold(ctx context.Context, ref Ref, at int, pin []int) error {
	return e.intend(ctx, ref, rewrite.IntentFold, at, "pin", pin)
}

// Pin makes a turn go whole from the thread's next request on, whatever is folded around it.
func (e *Engine) Pin(ctx context.Context, ref Ref, turn int) error {
	return e.intend(ctx, ref, rewrite.IntentPin, Latest, "turn", []int{turn})
}

// Release undoes a pin.
func (e *Engine) Release(ctx context.Context, ref Ref, turn int) error {
	return e.intend(ctx, ref, rewrite.IntentRelease, Latest, "turn", []int{turn})
}

// Reset undoes all folds and pins from the thread's next request on, as far as the window allows.
func (e *Engine) Reset(ctx context.Context, ref Ref) error {
	return e.intend(ctx, ref, rewrite.IntentReset, Latest, "", nil)
}

// Delete erases a thread. If its conversation comes back, it starts afresh with a thinking strip.
func (e *Engine) Delete(ctx context.Context, ref Ref) error {
	s, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return err
	}
	entries, err := encode([]rewrite.Record{{Tombstone: &rewrite.Tombstone{Edited: s.log.Edited()}}})
	if err != nil {
		return err
	}
	defer e.cache.forget(ref)
	return e.Store.Erase(ctx, ref, entries[0])
}
