package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/parallel"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// searchedSubagents and searchedHandoffs bound a search to the newest and the nearest.
	searchedSubagents = 24
	searchedHandoffs  = 4
	// archiveTimeout bounds what a request waits for the archive.
	archiveTimeout = 5 * time.Second
	// minPrefix is the shortest prefix by which a thread is found.
	minPrefix = 4
	allEpochs = math.MaxInt
)

// ErrAmbiguous reports a prefix that several threads have.
var ErrAmbiguous = errors.New("more than one thread begins with that id; give more of it")

// sources are the histories that one search covers.
type sources struct {
	corpora []rewrite.Corpus
	indexes []recall.Index
}

func (s *sources) add(epochs []*epoch, folds []*rewrite.Fold, whose string) {
	for _, p := range epochs {
		s.addFrom(0, p, folds, whose)
	}
}

func (s *sources) addFrom(step int, p *epoch, folds []*rewrite.Fold, whose string) {
	s.corpora, s.indexes = append(s.corpora, p.corpus(folds, whose)), append(s.indexes, p.searchable(step))
}

// shared returns how many of an epoch's first steps are a copy of those of one of corpora.
func shared(p *epoch, corpora []rewrite.Corpus) (steps int) {
	for _, c := range corpora {
		steps = max(steps, p.Shared(c.History))
	}
	return steps
}

// addSubagents adds what a thread's subagents saw, without the copy of its history that a forked one
// begins with. It follows the thread's own histories, by whose calls a fork knows which of its
// origins' subagents were started before it parted from them.
func (s *sources) addSubagents(ctx context.Context, e *Engine, ref Ref, log *rewrite.Log) (err error) {
	own := s.corpora
	var inherited, prompts []string
	for _, origin := range log.Origins() {
		children, failed := e.Archive.Children(ctx, Ref{ref.Owner, origin.Thread})
		inherited, err = append(inherited, children...), errors.Join(err, failed)
	}
	for i := 0; i < len(own) && inherited != nil; i++ {
		prompts = append(prompts, own[i].Delegations()...)
	}
	children, failed := e.Archive.Children(ctx, ref)
	children, err = slices.Concat(inherited, children), errors.Join(err, failed)
	// The newest go first, and no more than the cache can hold, or every search would read them all again.
	room := e.loaded.limit / 2
	for _, child := range slices.Backward(children[max(0, len(children)-searchedSubagents):]) {
		epochs, failed := e.epochs(ctx, Ref{ref.Owner, child}, allEpochs)
		wanted := !slices.Contains(inherited, child) || len(epochs) > 0 && startedBy(prompts, epochs[0], own)
		for _, p := range epochs {
			if room -= p.size(); wanted {
				s.addFrom(shared(p, own), p, nil, "a subagent's ")
			}
		}
		if err = errors.Join(err, failed); room <= 0 {
			break
		}
	}
	return err
}

// startedBy reports whether a subagent's first step of its own holds one of prompts.
func startedBy(prompts []string, p *epoch, parent []rewrite.Corpus) bool {
	first := shared(p, parent)
	opening := p.Detail(first, first+1)
	return slices.ContainsFunc(prompts, func(prompt string) bool { return strings.Contains(opening, prompt) })
}

// addHandoffs adds the threads attached to self, the newest first, and then those that they
// continued in turn. It goes only through threads that reader may still read.
func (s *sources) addHandoffs(ctx context.Context, e *Engine, reader Owner, self string, attached []string) (err error) {
	queue := []string{self}
	enqueue := func(threads []string) {
		for _, thread := range slices.Backward(threads) {
			if !slices.Contains(queue, thread) {
				queue = append(queue, thread)
			}
		}
	}
	enqueue(attached)
	for i := 1; i < len(queue) && i <= searchedHandoffs; i++ {
		_, epochs, log, failed := e.readLog(ctx, reader, queue[i])
		if failed == nil {
			s.add(epochs, nil, "the earlier conversation's ")
			enqueue(log.Handoffs(allEpochs, intact(epochs)))
		} else if !errors.Is(failed, ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// Find returns the one thread that reader may read whose id begins with prefix. The error is
// ErrNotFound or ErrAmbiguous if there is not exactly one.
func (e *Engine) Find(ctx context.Context, reader Owner, prefix string) (Ref, error) {
	refs, err := e.find(ctx, reader, prefix)
	switch {
	case err != nil:
		return Ref{}, err
	case len(refs) > 1:
		return Ref{}, ErrAmbiguous
	}
	return refs[0], nil
}

func (e *Engine) find(ctx context.Context, reader Owner, prefix string) ([]Ref, error) {
	if e.Archive == nil {
		return nil, ErrNoArchive
	}
	prefix = rewrite.CleanID(prefix)
	if len(prefix) < minPrefix || slices.ContainsFunc([]byte(prefix), func(c byte) bool { return c-'0' > 9 && c-'a' > 5 }) {
		return nil, ErrNotFound
	}
	refs, err := e.Archive.Find(ctx, reader, prefix)
	if err == nil && len(refs) == 0 {
		err = ErrNotFound
	}
	return refs, err
}

func (e *Engine) readable(ctx context.Context, reader Owner, prefix string) (Ref, []*epoch, error) {
	ref, epochs, _, err := e.readLog(ctx, reader, prefix)
	return ref, epochs, err
}

// readLog finds a thread, and returns all that reader may read of it.
func (e *Engine) readLog(ctx context.Context, reader Owner, prefix string) (Ref, []*epoch, *rewrite.Log, error) {
	ref, err := e.Find(ctx, reader, prefix)
	if err != nil {
		return ref, nil, nil, err
	}
	s, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return ref, nil, nil, err
	}
	epochs, err := e.lineage(ctx, reader, ref, s.log, allEpochs)
	return ref, epochs, s.log, err
}

// handoff answers a marker in the request's prompt.
func (c *Call) handoff(ctx context.Context, id string) rewrite.Handoff {
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	ref, epochs, err := c.attachable(ctx, id)
	switch {
	case errors.Is(err, ErrNotFound):
		return rewrite.Handoff{Problem: fmt.Sprintf("the user has no thread, of their own or shared with them, whose id begins so (at least %d characters)", minPrefix)}
	case errors.Is(err, ErrAmbiguous):
		return rewrite.Handoff{Problem: "more than one thread begins with that id, so more of it is needed"}
	case err != nil && !errors.Is(err, ErrNoArchive):
		c.engine.Logger.WarnContext(ctx, "handoff not read", "thread", c.ref.Thread, "error", err)
		return rewrite.Handoff{Problem: "the archive did not answer; the marker may be sent again"}
	case ref == c.ref && err == nil:
		return rewrite.Handoff{Problem: "it names this very conversation"}
	case !slices.ContainsFunc(epochs, (*epoch).survives):
		return rewrite.Handoff{Problem: "that thread is not in the archive, which is turned off or has expired"}
	}
	return rewrite.Handoff{Thread: ref.Thread, Epochs: pasts(epochs)}
}

// earlier returns the epochs before the one that the request opens.
func (c *Call) earlier(ctx context.Context) []rewrite.Past {
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	epochs, err := c.engine.lineage(ctx, c.ref.Owner, c.ref, c.state.log, c.state.LastTurn+1)
	if err != nil {
		c.engine.Logger.WarnContext(ctx, "earlier epochs not read", "thread", c.ref.Thread, "error", err)
	}
	return pasts(epochs)
}

// sourcesFor returns the request's own folded steps, first, and whatever else its prompt may recall.
func (c *Call) sourcesFor(ctx context.Context, q *rewrite.Question) (s sources) {
	e := c.engine
	s.corpora, s.indexes = []rewrite.Corpus{q.Own}, []recall.Index{c.state.index.upTo(c.history, q.Cut, parallel.For)}
	c.addHostSources(ctx, &s, q)
	subagents := c.request.Origin.Session != "" && c.request.Origin.Agent == "" && (q.Epoch > 0 || c.history.Delegates())
	if e.Archive == nil || !c.request.Settings.Archive && q.Handoffs == nil || q.Epoch == 0 && q.Handoffs == nil && !subagents {
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	log := c.state.log
	epochs, err := e.lineage(ctx, c.ref.Owner, c.ref, log, q.Epoch)
	s.add(epochs, log.Folds(), "")
	if subagents {
		err = errors.Join(err, s.addSubagents(ctx, e, c.ref, log))
	}
	if c.request.Sources.Handoff == nil {
		err = errors.Join(err, s.addHandoffs(ctx, e, c.ref.Owner, c.ref.Thread, q.Continued(intact(epochs))))
	}
	if err != nil {
		e.Logger.WarnContext(ctx, "recall lacks part of the archive", "thread", c.ref.Thread, "error", err)
	}
	return s
}
