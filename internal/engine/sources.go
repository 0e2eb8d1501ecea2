package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/parallel"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// searchedSubagents and searchedHandoffs bound a search to the newest of each.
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
		s.corpora, s.indexes = append(s.corpora, p.corpus(folds, whose)), append(s.indexes, p.searchable())
	}
}

// addSubagents adds what a thread's subagents saw.
func (s *sources) addSubagents(ctx context.Context, e *Engine, ref Ref) error {
	children, err := e.Archive.Children(ctx, ref)
	// The newest go first, and no more than the cache can hold, or every search would read them all again.
	room := e.loaded.limit / 2
	for _, child := range slices.Backward(children[max(0, len(children)-searchedSubagents):]) {
		epochs, failed := e.epochs(ctx, Ref{ref.Owner, child}, allEpochs)
		s.add(epochs, nil, "a subagent's ")
		for _, p := range epochs {
			room -= p.size()
		}
		if err = errors.Join(err, failed); room <= 0 {
			break
		}
	}
	return err
}

// addInherited adds the epochs that were compacted away before the thread was forked from another.
func (s *sources) addInherited(ctx context.Context, e *Engine, ref Ref, log *rewrite.Log) (err error) {
	for _, origin := range log.Origins() {
		epochs, failed := e.epochs(ctx, Ref{ref.Owner, origin.Thread}, origin.Epoch)
		s.add(epochs, nil, "")
		err = errors.Join(err, failed)
	}
	return err
}

// addHandoffs adds the attached threads that reader may still read.
func (s *sources) addHandoffs(ctx context.Context, e *Engine, reader Owner, threads []string) (err error) {
	for _, thread := range threads[max(0, len(threads)-searchedHandoffs):] {
		_, epochs, failed := e.readable(ctx, reader, thread)
		if s.add(epochs, nil, "the earlier conversation's "); !errors.Is(failed, ErrNotFound) {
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
	ref, err := e.Find(ctx, reader, prefix)
	if err != nil {
		return ref, nil, err
	}
	epochs, err := e.epochs(ctx, ref, allEpochs)
	return ref, epochs, err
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
	epochs, err := c.engine.epochs(ctx, c.ref, c.state.LastTurn+1)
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
	var err error
	if c.request.Sources.Handoff == nil {
		err = s.addHandoffs(ctx, e, c.request.Owner, q.Handoffs)
	}
	if q.Epoch > 0 {
		epochs, failed := e.epochs(ctx, c.ref, q.Epoch)
		s.add(epochs, c.state.log.Folds(), "")
		err = errors.Join(err, failed, s.addInherited(ctx, e, c.ref, c.state.log))
	}
	if subagents {
		err = errors.Join(err, s.addSubagents(ctx, e, c.ref))
	}
	if err != nil {
		e.Logger.WarnContext(ctx, "recall lacks part of the archive", "thread", c.ref.Thread, "error", err)
	}
	return s
}
