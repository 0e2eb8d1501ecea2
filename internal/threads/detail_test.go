package threads

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

// agreeable is an upstream that accepts every request, and gives every model a wide window.
type agreeable struct{}

func (agreeable) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	_, _ = io.WriteString(reply, `{"type":"message","content":[],"max_input_tokens":1000000}`)
	return reply.Result(), nil
}

// longHistory returns a request of about 8 MB: 2,500 steps in 250 turns.
func longHistory() string {
	var body strings.Builder
	work := agent.Work{ResultBytes: 2800}
	body.WriteString(`{"model":"claude-opus-5-6","max_tokens":32000,"tools":[{"name":"Read"},{"name":"Bash"}],"messages":[`)
	for turn := range 250 {
		fmt.Fprintf(&body, `{"role":"user","content":%s},`, []byte(messages.Quote(work.Prompt(turn, 10))))
		for step := turn * 10; step < turn*10+10; step++ {
			tool, input := []string{"Read", "Bash"}[step%2], fmt.Sprintf(`{"file_path":"file%d.go"}`, step)
			fmt.Fprintf(&body, `{"role":"assistant","content":[{"type":"tool_use","id":"toolu_%d","name":%q,"input":%s}]},`, step, tool, input)
			fmt.Fprintf(&body, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%d","content":%s}]},`,
				step, []byte(messages.Quote(work.Run(agent.ToolCall{Name: tool, Input: []byte(input)}).Text)))
		}
		body.WriteString(`{"role":"assistant","content":"Done."},`)
	}
	return body.String() + `{"role":"user","content":"Go on."}]}`
}

// BenchmarkDetail unfolds and searches an 8 MB thread, on a replica that has read it before and on a new one.
func BenchmarkDetail(b *testing.B) {
	db, ctx, body := newDatabase(b), b.Context(), longHistory()
	s := db.replica()
	replica := func() *pleat.Engine {
		e, err := pleat.New(pleat.Config{Store: s, Archive: s.Archive(), Upstream: "http://upstream.invalid", Transport: agreeable{}})
		require.NoError(b, err)
		return e
	}
	warm, reply := replica(), httptest.NewRecorder()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/messages", strings.NewReader(body))
	request.Header.Set("X-Thread-Id", "long")
	warm.Forward(reply, request, pleat.Caller{Owner: db.owner, Key: pleat.Key{Secret: "made-up-key"}, Settings: pleat.DefaultSettings()})
	var note pleat.Note
	require.NoError(b, json.Unmarshal([]byte(reply.Header().Get(pleat.NoteHeader)), &note), "%s", reply.Body)
	warm.Wait()
	db.flush(s)
	ref := pleat.Ref{Owner: db.owner, Thread: note.Thread}
	folds, err := warm.Folds(ctx, ref)
	require.NoError(b, err, "%+v", note)
	require.NotEmpty(b, folds)
	b.Logf("%d bytes, %d folds, %d bytes stored", len(body), len(folds), queryValue[int](db, "SELECT sum(length(data)) FROM archive_units"))

	for name, engine := range map[string]func() *pleat.Engine{"warm": func() *pleat.Engine { return warm }, "cold": replica} {
		b.Run("unfold "+name, func(b *testing.B) {
			for b.Loop() {
				detail, err := engine().Unfold(ctx, db.owner, pleat.Ref{}, folds[len(folds)/2].ID)
				require.NoError(b, err)
				require.NotEmpty(b, detail)
			}
		})
		b.Run("search "+name, func(b *testing.B) {
			for b.Loop() {
				excerpts, err := engine().Search(ctx, db.owner, ref, agent.Work{}.Prompt(7, 10))
				require.NoError(b, err)
				require.NotEmpty(b, excerpts)
			}
		})
	}
}
