package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Sources are what a host knows of a thread besides its request. All are optional. Each history is a
// JSON array of messages, and is read only when a prompt needs it.
type Sources struct {
	// History is the whole conversation, where the host sends a shortened one. Recall searches it.
	History []byte
	// Subagents are the histories of the agents that the thread started. Recall searches them, and labels what it finds as theirs.
	Subagents [][]byte
	// Handoff returns the history that a handoff marker names, or ErrNotFound or ErrAmbiguous. It takes the place of the archive.
	Handoff func(ctx context.Context, id string) ([]byte, error)
	// Guide tells the model where it can read the full transcript. It is said once, in the first fold.
	Guide string
}

// The places in the cache of a thread's histories that come from its host; subagents count down from the last.
const (
	hostHistory = -1 - iota
	hostHandoff
	hostSubagents
)

// hosted parses a history of the host's, reusing what is cached of its last version.
func (e *Engine) hosted(key epochKey, history []byte) (*epoch, error) {
	p, known := &epoch{index: &index{}}, messages.Shape{}
	if old := e.loaded.get(key); old != nil {
		p.index, known = old.index, old.Shape
	}
	request, err := messages.Parse(slices.Concat([]byte(`{"messages":`), history, []byte("}")), known)
	if err != nil {
		return nil, err
	}
	p.Past = rewrite.Past{History: rewrite.Read(request), Thread: key.Thread}
	p.branch.Steps = p.Steps()
	e.loaded.put(key, p, int64(2*len(history)))
	return p, nil
}

// attachable returns the thread that a handoff marker names.
func (c *Call) attachable(ctx context.Context, id string) (Ref, []*epoch, error) {
	ref, ask := Ref{c.request.Owner, id}, c.request.Sources.Handoff
	if ask == nil {
		return c.engine.readable(ctx, ref.Owner, id)
	}
	history, err := ask(ctx, id)
	if err != nil {
		return ref, nil, err
	}
	p, err := c.engine.hosted(epochKey{ref, hostHandoff}, history)
	return ref, []*epoch{p}, err
}

func (c *Call) addHostSources(ctx context.Context, s *sources, q *rewrite.Question) {
	host := &c.request.Sources
	var failures error
	add := func(place int, history []byte, whose string) {
		p, err := c.engine.hosted(epochKey{c.ref, place}, history)
		if failures = errors.Join(failures, err); err == nil {
			s.add([]*epoch{p}, nil, whose)
		}
	}
	if host.History != nil {
		add(hostHistory, host.History, "")
	}
	for i, history := range host.Subagents {
		add(hostSubagents-i, history, "a subagent's ")
	}
	for i := 0; i < len(q.Handoffs) && host.Handoff != nil; i++ {
		if _, epochs, err := c.attachable(ctx, q.Handoffs[i]); err == nil {
			s.add(epochs, nil, "the earlier conversation's ")
		}
	}
	if failures != nil {
		c.engine.Logger.WarnContext(ctx, "a source is not a JSON array of messages", "thread", c.ref.Thread, "error", failures)
	}
}
