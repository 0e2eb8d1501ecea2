package recall

import (
	"context"
	"errors"
)

// ErrSkipped reports a reranker that was not called, because its last calls stalled.
var ErrSkipped = errors.New("the reranker was skipped, since its last calls stalled")

// Reranker orders the excerpts that a keyword search found, by what they mean.
type Reranker interface {
	// Rerank returns indexes into r.Documents, best first. It may leave some out; they keep their
	// order, after the others. The error must quote neither the query nor the documents.
	Rerank(ctx context.Context, r Ranking) ([]int, error)
}

// Ranking is one question to a Reranker.
type Ranking struct {
	Query     string
	Documents []string
	// Ask sends a Messages request that does not stream, under the user's own upstream key, and
	// returns the body of a successful reply. It is nil where there is no such key.
	Ask func(ctx context.Context, body []byte) ([]byte, error)
}
