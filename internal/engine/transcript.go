package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Transcript is all that the archive has of a thread, on the branch of its last request.
type Transcript struct {
	Thread string
	Turns  []TranscriptTurn
	// Messages are those of every epoch in order, each as the JSON that the client first sent.
	Messages [][]byte
	// Subagents have none of their own.
	Subagents []Transcript
}

// TranscriptTurn is one turn of a Transcript.
type TranscriptTurn struct {
	Number int
	// ID unfolds it.
	ID    string
	Lines []rewrite.Line
}

// Transcript returns a thread's transcript, with its subagents' if reader is its owner.
func (e *Engine) Transcript(ctx context.Context, reader Owner, ref Ref) (Transcript, error) {
	t, err := e.transcript(ctx, ref)
	if err == nil && t.Turns == nil {
		err = ErrNoArchive
	}
	if err != nil || reader != ref.Owner {
		return t, err
	}
	children, err := e.Archive.Children(ctx, ref)
	for i := 0; i < len(children) && err == nil; i++ {
		var child Transcript
		child, err = e.transcript(ctx, Ref{ref.Owner, children[i]})
		t.Subagents = append(t.Subagents, child)
	}
	return t, err
}

func (e *Engine) transcript(ctx context.Context, ref Ref) (Transcript, error) {
	t := Transcript{Thread: ref.Thread}
	epochs, err := e.epochs(ctx, ref, allEpochs)
	for _, p := range epochs {
		for turn := range p.Turns() {
			number := p.FirstTurn + turn
			t.Turns = append(t.Turns, TranscriptTurn{number, rewrite.TurnID(ref.Thread, number), p.Lines(p.Turn(turn))})
		}
		for i, m := range p.Messages {
			if len(m.Blocks) > 0 || m.Role == messages.System {
				t.Messages = append(t.Messages, bytes.Clone(p.Raw(i)))
			}
		}
	}
	return t, err
}

// LastSent rebuilds the body of a thread's last main request as it went upstream. The client's
// messages are in the form in which it first sent each, so cache markers may differ.
func (e *Engine) LastSent(ctx context.Context, ref Ref) ([]byte, error) {
	s, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return nil, err
	}
	epochs, err := e.epochs(ctx, ref, allEpochs)
	if err != nil {
		return nil, err
	} else if len(epochs) == 0 {
		return nil, ErrNoArchive
	}
	outline, err := e.Store.Outline(ctx, ref)
	if err != nil {
		return nil, err
	}
	p := epochs[current(epochs, outline.Summary.FirstTurn)]
	envelopes, err := e.Archive.Units(ctx, ref, -1, -1)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(envelopes, func(u Unit) bool { return u.Key == p.branch.Envelope })
	if i < 0 || p.keys[0] == 0 {
		return nil, ErrNoArchive
	}
	body, err := messages.Assemble(envelopes[i].Data, p.units[1:])
	if err != nil {
		return nil, err
	}
	request, err := messages.Parse(body, messages.Shape{})
	if err != nil {
		return nil, err
	}
	return rewrite.Resend(rewrite.Read(request), s.log), nil
}
