// Package rerank holds the rerankers that Pleat comes with: Typesafe's Jev, the /rerank API that
// Cohere, Voyage and Jina share, and a Claude model. Their errors quote no text, reply or key.
package rerank

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/recall"
)

const (
	// MaxDocuments is the most documents that every provider takes at a useful length.
	MaxDocuments = 100
	// maxDocument bounds the bytes of one document, and maxText those of all: Jev reads 32k tokens.
	maxDocument = 2000
	maxText     = 40_000
)

// Provider is a service that reranks, with its defaults.
type Provider struct {
	Name, Model string
	// Endpoint is empty for a provider that goes through the user's own upstream key.
	Endpoint string

	build func(Config) recall.Reranker
}

// Providers lists every provider.
func Providers() []Provider {
	scoring := func(c Config) recall.Reranker { return scorer{service{c}} }
	return []Provider{
		{"jev", "jev-latest", "https://api.typesafe.ai/v1/systemone", func(c Config) recall.Reranker { return jev{service{c}} }},
		{"cohere", "rerank-v5.0-fast", "https://api.cohere.com/v2/rerank", scoring},
		{"voyage", "rerank-2.5", "https://api.voyageai.com/v1/rerank", scoring},
		{"jina", "jina-reranker-v3", "https://api.jina.ai/v1/rerank", scoring},
		{"claude", haiku, "", func(c Config) recall.Reranker { return claude{c.Model} }},
	}
}

// Find returns the provider of that name.
func Find(name string) (Provider, bool) {
	for _, p := range Providers() {
		if p.Name == name {
			return p, true
		}
	}
	return Provider{}, false
}

// Hosts lists the providers' own hosts.
func Hosts() (hosts []string) {
	for _, p := range Providers() {
		if u, err := url.Parse(p.Endpoint); err == nil && u.Host != "" {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

// Config describes one reranker. A provider without an endpoint needs only Model.
type Config struct {
	Model, Endpoint string
	// Key is the bearer token; empty sends none.
	Key    string
	Client Doer
}

// New returns a reranker of this provider, which is safe for concurrent use.
func (p Provider) New(c Config) recall.Reranker { return p.build(c) }

// clip shortens the documents so that they fit one request.
func clip(documents []string) []string {
	limit := min(maxDocument, maxText/max(len(documents), 1))
	clipped := make([]string, len(documents))
	for i, d := range documents {
		clipped[i] = digest.Clip(d, limit)
	}
	return clipped
}

// numbered is a ranking as JSON for a model to read, in which no text can pass for structure.
type numbered struct {
	Query    string    `json:"query"`
	Excerpts []excerpt `json:"excerpts"`
}

type excerpt struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

func number(r recall.Ranking) numbered {
	n := numbered{Query: r.Query}
	for i, text := range clip(r.Documents) {
		n.Excerpts = append(n.Excerpts, excerpt{i, text})
	}
	return n
}

type scored struct {
	index int
	score float64
}

var (
	errNoRanking = errors.New("the reply holds no ranking; check the provider and the endpoint's path")
	errBadIndex  = errors.New("the reply names a document that was not sent")
)

// byScore orders n documents by their scores. Equal ones keep the keyword order.
func byScore(scores []scored, n int) ([]int, error) {
	slices.SortFunc(scores, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.index, b.index)) })
	order := make([]int, len(scores))
	for i, s := range scores {
		order[i] = s.index
	}
	return checked(order, n)
}

// checked returns an order of n documents without its repeats, or what is wrong with it.
func checked(order []int, n int) ([]int, error) {
	if len(order) == 0 {
		return nil, errNoRanking
	}
	if slices.Min(order) < 0 || slices.Max(order) >= n {
		return nil, fmt.Errorf("%w; there were %d", errBadIndex, n)
	}
	seen := make([]bool, n)
	return slices.DeleteFunc(order, func(i int) (repeat bool) {
		repeat, seen[i] = seen[i], true
		return repeat
	}), nil
}
