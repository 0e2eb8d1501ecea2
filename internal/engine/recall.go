package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// searchHits is how many passages a search returns; many turn out to be in view, or repeats.
	searchHits = 200
	// indexBatch is how many steps are decoded at a time.
	indexBatch = 128

	// DefaultRerankTimeout stands for a Reranking's zero Timeout.
	DefaultRerankTimeout = 4 * time.Second
	// DefaultRerankCandidates stands for its zero Candidates.
	DefaultRerankCandidates = 30
	// maxRerankQuery bounds the part of a prompt that a reranker gets.
	maxRerankQuery = 4000
)

// Reranking says how recall's excerpts are reranked. Without a Reranker they are not.
type Reranking struct {
	Reranker recall.Reranker
	// Timeout bounds the wait for it; zero means 4 s.
	Timeout time.Duration
	// Candidates is how many of the best excerpts it orders; zero means 30.
	Candidates int
}

// index is the search index of a thread's folded steps. It can be rebuilt from any request, and
// gives the same answers however it grew. The zero value is empty.
type index struct {
	mu sync.Mutex // held while the index grows
	recall.Index
	steps       atomic.Int64
	fingerprint uint64
	bytes       atomic.Int64
}

func (x *index) size() int {
	if x == nil {
		return 0
	}
	return int(x.bytes.Load())
}

// upTo returns the index of the steps of h before cut, adding to x where that is a prefix of them.
// each is parallel.For if somebody waits, and otherwise inTurn, which leaves the other processors to requests.
func (x *index) upTo(h *rewrite.History, cut int, each func(n int, work func(int))) recall.Index {
	x.mu.Lock()
	defer x.mu.Unlock()
	from := int(x.steps.Load())
	if fingerprint, _ := h.Fingerprint(from); from > cut || fingerprint != x.fingerprint {
		x.Index, from = recall.Index{}, 0
	}
	batches := make([]recall.Batch, (cut-from+indexBatch-1)/indexBatch)
	each(len(batches), func(i int) {
		start := from + i*indexBatch
		batches[i] = recall.NewBatch(h.Documents(start, min(cut, start+indexBatch)))
	})
	if len(batches) > 0 {
		x.Index = x.Join(batches...)
	}
	x.fingerprint, _ = h.Fingerprint(cut)
	x.steps.Store(int64(cut))
	x.bytes.Store(int64(x.Size()))
	return x.Index
}

func inTurn(n int, work func(int)) {
	for i := range n {
		work(i)
	}
}

// indexBehind reports whether the thread has folded steps that its index lacks.
func (c *Call) indexBehind() bool {
	return c.state.index != nil && !c.Note.Side && c.request.Settings.Mode.Folds() && int64(c.decision.Cut()) != c.state.index.steps.Load()
}

// recall finds the excerpts for a new prompt.
func (c *Call) recall(ctx context.Context, q *rewrite.Question) []rewrite.Excerpt {
	s := c.sourcesFor(ctx, q)
	hits := recall.Search(q.Text, searchHits, func(corpus, step int) bool { return corpus > 0 || q.Hidden(step) }, s.indexes...)
	excerpts := q.Excerpts(hits, s.corpora)
	if c.request.Reranking.Reranker == nil || len(excerpts) < 2 {
		return excerpts
	}
	reranked, err := c.rerank(ctx, q.Text, excerpts)
	if c.Note.Rerank = outcome(err); err != nil {
		c.engine.Logger.WarnContext(ctx, "reranker failed; keeping the keyword order", "thread", c.ref.Thread, "error", err)
		return excerpts
	}
	return reranked
}

// outcome is what a note says of a call to a reranker or the librarian.
func outcome(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, recall.ErrSkipped):
		return "skipped"
	case err != nil:
		return "failed"
	}
	return "ok"
}

// asker returns nil if the request has no key to ask with.
func (c *Call) asker(purpose string) func(context.Context, []byte) ([]byte, error) {
	if c.request.Ask == nil {
		return nil
	}
	return func(ctx context.Context, body []byte) ([]byte, error) { return c.request.Ask(ctx, purpose, body) }
}

var errBadOrder = errors.New("the reranker's order is empty or names a document that it was not given")

func (c *Call) rerank(ctx context.Context, query string, excerpts []rewrite.Excerpt) ([]rewrite.Excerpt, error) {
	r := c.request.Reranking
	ranking := recall.Ranking{Query: digest.Clip(query, maxRerankQuery), Ask: c.asker(AskRerank)}
	for _, e := range excerpts[:min(len(excerpts), cmp.Or(r.Candidates, DefaultRerankCandidates))] {
		ranking.Documents = append(ranking.Documents, e.Source+"\n"+e.Text)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Timeout, DefaultRerankTimeout))
	defer cancel()
	order, err := r.Reranker.Rerank(ctx, ranking)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if len(order) == 0 || slices.Min(order) < 0 || slices.Max(order) >= len(ranking.Documents) {
		return nil, errBadOrder
	}
	for i := range excerpts {
		order = append(order, i)
	}
	reranked, placed := make([]rewrite.Excerpt, 0, len(excerpts)), make([]bool, len(excerpts))
	for _, i := range order {
		if !placed[i] {
			reranked, placed[i] = append(reranked, excerpts[i]), true
		}
	}
	return reranked, nil
}
