package rerank

import (
	"context"
	"strconv"

	"github.com/pleat-gateway/pleat/internal/recall"
)

const (
	jevQuestion     = "best"
	jevInstructions = "The query is a user's message to a coding agent, and the excerpts are from the agent's earlier work. " +
		"Which excerpt helps most to act on the query?"
)

// jev asks Typesafe's System One API one choice question, whose options are the documents, and
// orders them by their probabilities.
type jev struct{ service }

func (j jev) Rerank(ctx context.Context, r recall.Ranking) ([]int, error) {
	type choice struct {
		Type         string            `json:"type"`
		Instructions string            `json:"instructions"`
		Criteria     map[string]string `json:"criteria"`
	}
	options := make(map[string]string, len(r.Documents))
	for i := range r.Documents {
		options[strconv.Itoa(i)] = "The excerpt with id " + strconv.Itoa(i)
	}
	question := struct {
		Model     string            `json:"model"`
		State     numbered          `json:"state"`
		Questions map[string]choice `json:"questions"`
	}{j.config.Model, number(r), map[string]choice{jevQuestion: {"choice", jevInstructions, options}}}
	var answer struct {
		Answers map[string]struct {
			Probabilities map[string]float64 `json:"probabilities"`
		} `json:"answers"`
	}
	if err := j.post(ctx, question, &answer); err != nil {
		return nil, err
	}
	var scores []scored
	for label, probability := range answer.Answers[jevQuestion].Probabilities {
		index, err := strconv.Atoi(label)
		if err != nil {
			return nil, errBadIndex
		}
		scores = append(scores, scored{index, probability})
	}
	return byScore(scores, len(r.Documents))
}
