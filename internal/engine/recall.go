package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// searchHits is how many passages a search returns; many turn out to be in view, or repeats.
	searchHits = 200

	// DefaultRerankTimeout and DefaultRerankCandidates stand for the zero values in a Reranking.
	DefaultRerankTimeout    = 4 * time.Second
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

// index is the search index of a history's first steps. It can be rebuilt from any request, and
// gives the same answers however it grew.
type index struct {
	recall.Index
	steps       int
	fingerprint uint64
}

func (x *index) size() int {
	if x == nil {
		return 0
	}
	return x.Size()
}

// upTo returns the index of the steps of h before cut, adding to x where that is a prefix of them.
func (x *index) upTo(h *rewrite.History, cut int) *index {
	if x == nil || x.steps > cut {
		x = &index{}
	} else if fingerprint, _ := h.Fingerprint(x.steps); fingerprint != x.fingerprint {
		x = &index{}
	}
	if x.steps == cut {
		return x
	}
	fingerprint, _ := h.Fingerprint(cut)
	return &index{x.With(h.Documents(x.steps, cut)), cut, fingerprint}
}

// recall finds the excerpts for a new prompt.
func (c *Call) recall(ctx context.Context, q *rewrite.Question) []rewrite.Excerpt {
	c.state.index = c.state.index.upTo(c.history, q.Cut)
	excerpts := q.Excerpts(c.state.index.Search(q.Text, searchHits, q.Hidden))
	if c.request.Reranking.Reranker == nil || len(excerpts) < 2 {
		return excerpts
	}
	reranked, err := c.rerank(ctx, q.Text, excerpts)
	if err != nil {
		if c.Note.Rerank = "failed"; errors.Is(err, context.DeadlineExceeded) {
			c.Note.Rerank = "timeout"
		}
		c.engine.logger.WarnContext(ctx, "reranker failed; keeping the keyword order", "thread", c.ref.Thread, "error", err)
		return excerpts
	}
	c.Note.Rerank = "ok"
	return reranked
}

var errBadOrder = errors.New("the reranker's order is empty or names a document that it was not given")

func (c *Call) rerank(ctx context.Context, query string, excerpts []rewrite.Excerpt) ([]rewrite.Excerpt, error) {
	r := c.request.Reranking
	ranking := recall.Ranking{Query: digest.Clip(query, maxRerankQuery), Ask: c.request.Ask}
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
