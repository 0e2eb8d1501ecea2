package rerank

import (
	"context"

	"github.com/pleat-gateway/pleat/internal/recall"
)

// scorer speaks the /rerank API of Cohere, Voyage and Jina. It sends only the fields that all three
// know; with no top_n or top_k, each scores every document.
type scorer struct{ service }

func (s scorer) Rerank(ctx context.Context, r recall.Ranking) ([]int, error) {
	question := struct {
		Model     string   `json:"model"`
		Query     string   `json:"query"`
		Documents []string `json:"documents"`
	}{s.config.Model, r.Query, clip(r.Documents)}
	type result struct {
		Index *int     `json:"index"`
		Score *float64 `json:"relevance_score"`
	}
	var answer struct {
		Results []result `json:"results"`
		Data    []result `json:"data"` // Voyage's name
	}
	if err := s.post(ctx, question, &answer); err != nil {
		return nil, err
	}
	var scores []scored
	for _, x := range append(answer.Results, answer.Data...) {
		if x.Index == nil || x.Score == nil {
			return nil, errNoRanking
		}
		scores = append(scores, scored{*x.Index, *x.Score})
	}
	return byScore(scores, len(r.Documents))
}
