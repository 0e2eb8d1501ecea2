package rerank_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/recall/rerank"
)

const key = "private-key"

func question() recall.Ranking {
	return recall.Ranking{Query: "private query", Documents: []string{"private a", "private b \xff", "private c"}}
}

// mocked returns the provider's reranker in front of a mock on loopback.
func mocked(t *testing.T, name string, handler http.HandlerFunc) recall.Reranker {
	t.Helper()
	mock := httptest.NewServer(handler)
	t.Cleanup(mock.Close)
	provider, ok := rerank.Find(name)
	require.True(t, ok)
	return provider.New(rerank.Config{Model: "m", Endpoint: mock.URL, Key: key, Client: mock.Client()})
}

// strictly decodes a request that may have only the fields of v.
func strictly(t *testing.T, r *http.Request, v any) {
	t.Helper()
	assert.Equal(t, []string{"POST", "Bearer " + key, "application/json"}, []string{r.Method, r.Header.Get("Authorization"), r.Header.Get("Content-Type")})
	assert.NoError(t, json.UnmarshalRead(r.Body, v, json.RejectUnknownMembers(true)))
}

type scoreRequest struct {
	Model     string   `json:"model"`
	Query     string   `json:"query"`
	Documents []string `json:"documents"`
}

type material struct {
	Query    string `json:"query"`
	Excerpts []struct {
		ID   int    `json:"id"`
		Text string `json:"text"`
	} `json:"excerpts"`
}

func TestRerankShapeOfEachProvider(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]string{
		"cohere": `{"id":"1","results":[{"index":2,"relevance_score":0.9},{"index":0,"relevance_score":0.2},{"index":1,"relevance_score":0}],
			"meta":{"api_version":{"version":"2"},"billed_units":{"search_units":1}}}`,
		"voyage": `{"object":"list","data":[{"index":1,"relevance_score":0.1},{"index":0,"relevance_score":0.1},{"index":2,"relevance_score":0.8}],
			"model":"m","usage":{"total_tokens":9}}`,
		"jina": `{"model":"m","usage":{"total_tokens":9},"results":[{"index":2,"relevance_score":0.3,"document":{"text":"c"}},
			{"index":0,"relevance_score":-0.1,"document":{"text":"a"}},{"index":1,"relevance_score":-0.2,"document":{"text":"b"}}]}`,
	} {
		order, err := mocked(t, name, func(w http.ResponseWriter, r *http.Request) {
			var got scoreRequest
			strictly(t, r, &got)
			assert.Equal(t, scoreRequest{"m", "private query", []string{"private a", "private b \ufffd", "private c"}}, got)
			_, _ = io.WriteString(w, reply)
		}).Rerank(t.Context(), question())
		require.NoError(t, err, name)
		assert.Equal(t, []int{2, 0, 1}, order, name)
	}
}

func TestJevChoosesAmongTheExcerptsWithinItsLimit(t *testing.T) {
	t.Parallel()
	ranking := recall.Ranking{Query: "q", Documents: slices.Repeat([]string{strings.Repeat("字", 5000)}, rerank.MaxDocuments)}
	order, err := mocked(t, "jev", func(w http.ResponseWriter, r *http.Request) {
		var got struct {
			Model     string   `json:"model"`
			State     material `json:"state"`
			Questions map[string]struct {
				Type         string            `json:"type"`
				Instructions string            `json:"instructions"`
				Criteria     map[string]string `json:"criteria"`
			} `json:"questions"`
		}
		strictly(t, r, &got)
		assert.Less(t, r.ContentLength, int64(50_000))
		assert.Len(t, got.State.Excerpts, rerank.MaxDocuments)
		assert.Len(t, got.Questions, 1)
		for name, q := range got.Questions {
			assert.Equal(t, "choice", q.Type)
			for _, e := range got.State.Excerpts {
				assert.Contains(t, q.Criteria, fmt.Sprint(e.ID))
			}
			_, _ = fmt.Fprintf(w, `{"model":"jev-1.13.0","answers":{%q:{"type":"choice","choice":"99","confidence":0.8,
				"probabilities":{"10":0,"2":0,"7":0.1,"99":0.9}}},"usage":{"input_tokens":9,"output_tokens":1}}`, name)
		}
	}).Rerank(t.Context(), ranking)
	require.NoError(t, err)
	assert.Equal(t, []int{99, 7, 2, 10}, order, "ties keep the keyword order")
}

func TestFailuresAreNamedAndQuoteNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		provider   string
		status     int
		body, want string
	}{
		{"cohere", 401, `{"message":"invalid token private-key"}`, "401; check the key"},
		{"jev", 500, "private", "answered 500"},
		{"cohere", 200, "<html>private", "not JSON"},
		{"cohere", 200, `{"results":[{"index":"private"}]}`, "not JSON"},
		{"voyage", 200, `{"data":[]}`, "no ranking"},
		{"jina", 200, `{"results":[{"relevance_score":1}]}`, "no ranking"},
		{"jina", 200, `{"results":[{"index":3,"relevance_score":1}]}`, "was not sent"},
		{"jina", 200, `{"results":[{"index":-1,"relevance_score":1}]}`, "was not sent"},
		{"jina", 200, strings.Repeat(" ", 2<<20), "over 1 MiB"},
		{"jev", 200, `{"answers":{}}`, "no ranking"},
		{"jev", 200, `{"answers":{"best":{"probabilities":{"private":1}}}}`, "was not sent"},
	} {
		_, err := mocked(t, c.provider, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}).Rerank(t.Context(), question())
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "private")
	}
}

func TestReplyThatStallsEndsWithTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := mocked(t, "cohere", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	}).Rerank(ctx, question())
	require.ErrorIs(t, err, context.Canceled)
}

func TestManualListsEveryProvider(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/reranking.md")
	require.NoError(t, err)
	for _, p := range rerank.Providers() {
		assert.Contains(t, string(page), "| `"+p.Name+"` | `"+p.Model+"` |")
		assert.Contains(t, string(page), p.Endpoint)
	}
}
