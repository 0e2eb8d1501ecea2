package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// MaxSummary bounds a fold's summary, in bytes.
	MaxSummary = 4000
	// searchBytes is about how much a search returns.
	searchBytes = 12_000
	// An unfold that comes before its steps have reached the archive asks again for this long.
	unfoldWait, unfoldPoll = 2 * time.Second, 100 * time.Millisecond
)

// FoldInfo describes a fold. It quotes the conversation, so it is for those who may read that.
type FoldInfo struct {
	ID   string
	Turn int
	// State is that of its turn (folded, pinned, omitted or compacted), or "unfolded".
	State  string
	Tokens int
	// Relevance, from 0 to 1, is to the latest prompt: the librarian's score, or else by the search index.
	Relevance float64
	// Summary is the one that was written for it, or else the start of its prompt and of the model's last words.
	Summary string
	Files   []string
}

// Calling returns the thread in which the model made the tool call with this id.
func (e *Engine) Calling(ctx context.Context, owner Owner, call string) (Ref, error) {
	if e.Archive == nil || call == "" {
		return Ref{}, ErrNotFound
	}
	return e.Archive.Bound(ctx, owner, call)
}

// Folds lists a thread's folds, oldest first.
func (e *Engine) Folds(ctx context.Context, ref Ref) ([]FoldInfo, error) {
	outline, err := e.Store.Outline(ctx, ref)
	if err != nil {
		return nil, err
	}
	s, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return nil, err
	}
	epochs, err := e.epochs(ctx, ref, allEpochs)
	if err != nil {
		return nil, err
	}
	plan, all := s.log.Newest(), s.log.Folds()
	matches, open := bearing(epochs, current(epochs, outline.Summary.FirstTurn), all)
	var folds []FoldInfo
	for _, f := range all {
		if f.Epoch == plan.FirstTurn && !slices.ContainsFunc(plan.Folds, func(other *rewrite.Fold) bool { return other.Number == f.Number }) {
			continue // reset, or on a branch that the client has left
		}
		info := FoldInfo{ID: f.ID, Turn: f.Turn, State: string(TurnFolded), Tokens: f.Tokens, Relevance: matches[f.ID], Summary: f.About(), Files: f.Files}
		if state := outline.Summary.State(f.Turn); open[f.ID] != nil || slices.Contains(plan.Opened, f.Number) {
			info.State = "unfolded"
		} else if state == TurnCompacted || state == TurnPinned || state == TurnOmitted {
			info.State = string(state)
		}
		if score, ok := s.log.Relevance()[f.Number]; ok {
			info.Relevance = score
		}
		if summary := s.log.Summary(f); summary != "" {
			info.Summary = summary
		}
		folds = append(folds, info)
	}
	return folds, nil
}

// bearing returns how well each fold matches the latest prompt, and the model's open unfolds.
func bearing(epochs []*epoch, live int, folds []*rewrite.Fold) (matches map[string]float64, open map[string][]uint64) {
	if len(epochs) == 0 {
		return nil, nil
	}
	var s sources
	s.add(epochs, folds, "")
	last := epochs[live]
	asking, _ := last.Turn(last.Turns() - 1)
	hits := recall.Search(last.LastPrompt(), searchHits, func(corpus, step int) bool { return corpus != live || step != asking }, s.indexes...)
	matches = map[string]float64{}
	for _, hit := range slices.Backward(hits) {
		matches[s.corpora[hit.Corpus].Name(hit.Step)] = min(1, hit.Score/max(hits[0].Score, rewrite.FullScore))
	}
	open, _ = last.Unfolds()
	return matches, open
}

// Search returns the excerpts that best match words, from all of a thread: its epochs, its subagents
// if reader is its owner, and the threads attached to it that reader may read.
func (e *Engine) Search(ctx context.Context, reader Owner, ref Ref, words string) ([]rewrite.Excerpt, error) {
	state, err := e.load(ctx, ref, e.cache.get(ref))
	if err != nil {
		return nil, err
	}
	epochs, err := e.lineage(ctx, reader, ref, state.log, allEpochs)
	if err != nil {
		return nil, err
	} else if len(epochs) == 0 {
		return nil, ErrNoArchive
	}
	var s sources
	if s.add(epochs, state.log.Folds(), ""); reader == ref.Owner {
		err = s.addSubagents(ctx, e, ref, state.log)
	}
	if err = errors.Join(err, s.addHandoffs(ctx, e, reader, ref.Thread, state.log.Handoffs(allEpochs, intact(epochs)))); err != nil {
		return nil, err
	}
	return rewrite.Quote(recall.Search(words, searchHits, func(_, _ int) bool { return true }, s.indexes...), s.corpora, searchBytes), nil
}

// place is what an id names: a fold, or else a whole turn.
type place struct {
	ref  Ref
	fold *rewrite.Fold
	turn int
}

// locate finds an id among the threads that reader may read. A fork keeps the ids of the folds that
// it began with, so the thread in hand, if there is one, is looked at first.
func (e *Engine) locate(ctx context.Context, reader Owner, inHand Ref, id string) (place, error) {
	id = rewrite.CleanID(id)
	prefix, rest, _ := strings.Cut(id, "-")
	digits, isTurn := strings.CutPrefix(rest, "t")
	number, err := strconv.Atoi(digits)
	if err != nil || number < 0 {
		return place{}, &rewrite.FieldError{Field: "fold_id", Reason: "must be a fold's id as a digest or a list shows it, such as 7c01ab-3"}
	}
	look := func(ref Ref) (found []place, err error) {
		s, err := e.load(ctx, ref, e.cache.get(ref))
		if err != nil {
			return nil, err
		}
		if isTurn && number <= s.LastTurn && strings.HasPrefix(ref.Thread, prefix) {
			return []place{{ref: ref, turn: number}}, nil
		}
		folds := s.log.Folds()
		if i := slices.IndexFunc(folds, func(f *rewrite.Fold) bool { return f.ID == id }); i >= 0 {
			return []place{{ref: ref, fold: folds[i]}}, nil
		}
		return nil, nil
	}
	var found []place
	if inHand.Thread != "" {
		if found, err = look(inHand); len(found) > 0 {
			return found[0], nil
		}
	}
	refs, failed := e.find(ctx, reader, prefix)
	for _, ref := range refs {
		more, failed := look(ref)
		found, err = append(found, more...), errors.Join(err, failed)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return place{}, ErrAmbiguous
	case failed != nil:
		return place{}, failed
	case err != nil:
		return place{}, err
	}
	return place{}, ErrNotFound
}

// Unfold returns the exact detail behind the id of a fold or a turn. inHand is the thread from
// which reader asks, or the zero Ref.
func (e *Engine) Unfold(ctx context.Context, reader Owner, inHand Ref, id string) (string, error) {
	at, err := e.locate(ctx, reader, inHand, id)
	if err != nil {
		return "", err
	}
	for deadline := time.Now().Add(unfoldWait); ; {
		detail, err := e.detail(ctx, at)
		if !errors.Is(err, ErrNoArchive) || e.Archive == nil || time.Now().After(deadline) {
			return detail, err
		}
		select {
		case <-time.After(unfoldPoll):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (e *Engine) detail(ctx context.Context, at place) (string, error) {
	if f := at.fold; f != nil && e.Archive != nil { // only its own units, on whichever branch it lies
		p, err := e.read(ctx, at.ref, Branch{Epoch: f.Epoch, Tip: f.End, Steps: f.To}, f.From, nil)
		if err != nil {
			return "", err
		} else if p.holds(f.From, f.To, f.End) {
			return p.Detail(f.From, f.To), nil
		}
		return "", ErrNoArchive
	}
	epochs, err := e.epochs(ctx, at.ref, allEpochs)
	if err != nil {
		return "", err
	}
	for _, p := range slices.Backward(epochs) {
		if turn := at.turn - p.FirstTurn; turn >= 0 && turn < p.Turns() {
			if from, to := p.Turn(turn); p.keys[min(to, len(p.keys)-1)] != 0 {
				return p.Detail(from, to), nil
			}
		}
	}
	return "", ErrNoArchive
}

// Refold answers the model's wish to fold an unfolded id again. The next cut finds that call in the
// history; with now, the next request in the thread in hand makes such a cut.
func (e *Engine) Refold(ctx context.Context, owner Owner, inHand Ref, id string, now bool) error {
	at, err := e.locate(ctx, owner, inHand, id)
	if err != nil || !now {
		return err
	}
	if inHand.Thread == "" {
		inHand = at.ref
	}
	if inHand.Owner != owner {
		return errNotOwn
	}
	return e.Fold(ctx, inHand, Latest, nil)
}

var errNotOwn = &rewrite.FieldError{Field: "fold_id", Reason: "belongs to a thread that is shared for reading only"}

// Summarize gives one of the owner's folds a summary, from its thread's next cut on.
func (e *Engine) Summarize(ctx context.Context, owner Owner, inHand Ref, id, summary string) error {
	if summary = strings.ToValidUTF8(strings.TrimSpace(summary), "\ufffd"); summary == "" || len(summary) > MaxSummary {
		return &rewrite.FieldError{Field: "summary", Reason: fmt.Sprintf("must be 1 to %d bytes", MaxSummary)}
	}
	switch at, err := e.locate(ctx, owner, inHand, id); {
	case err != nil:
		return err
	case at.ref.Owner != owner:
		return errNotOwn
	case at.fold == nil:
		return &rewrite.FieldError{Field: "fold_id", Reason: "names a whole turn; only a fold takes a summary"}
	default:
		return e.record(ctx, at.ref, rewrite.Record{Summary: &rewrite.Summary{Fold: at.fold.Number, Text: summary}})
	}
}
