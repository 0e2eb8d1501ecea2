package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sort"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const (
	model        = "claude-opus-5-6"
	messagesPath = "/v1/messages"
	marker       = `,"cache_control":{"type":"ephemeral"}`
)

// script is a long conversation in Claude Code's shape, rendered once. Any number of threads send
// ever longer prefixes of it without copying, so that the client costs little.
type script struct {
	// messages follow a thread's opening. Each of ends is the place for a request's last cache marker.
	messages []byte
	ends     []int
	tail     string
}

// newScript returns turns of as many tool steps each, until it has both the size and the turns.
func newScript(size, turns, steps, resultBytes int) *script {
	s, work := &script{}, agent.Work{Seed: 1, ResultBytes: resultBytes}
	exchange := func(assistant, user string) {
		s.messages = fmt.Appendf(s.messages, `,{"role":"assistant","content":[%s]},{"role":"user","content":[%s]}`, assistant, user)
		s.ends = append(s.ends, len(s.messages)-len("}]}"))
	}
	text := func(text string) string { return `{"type":"text","text":` + quote(text) + "}" }
	for turn := 0; len(s.messages) < size || turn < turns; turn++ {
		exchange(text(fmt.Sprintf("The work before task %d is done, and its tests pass.", turn)), text(work.Prompt(turn, steps)))
		for range steps {
			n := len(s.ends)
			call := agent.ToolCall{ID: fmt.Sprintf("toolu_%024d", n), Name: "Read", Input: fmt.Appendf(nil, `{"file_path":"/src/part%d/file%d.go"}`, n%17, n)}
			said := text(fmt.Sprintf("Next I will look at part %d.", n%17))
			if n%3 == 0 {
				call.Name, call.Input = "Bash", fmt.Appendf(nil, `{"command":"go test ./part%d -run Case%d"}`, n%17, n)
				said = fmt.Sprintf(`{"type":"thinking","thinking":"","signature":"%0600d"}`, n)
			}
			exchange(fmt.Sprintf(`%s,{"type":"tool_use","id":%q,"name":%q,"input":%s}`, said, call.ID, call.Name, []byte(call.Input)),
				fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%s}`, call.ID, quote(work.Run(call).Text)))
		}
	}
	s.tail = marker + `}]}],"system":[{"type":"text","text":` + quote(strings.Repeat("Read a file before you change it, and run its tests afterwards.\n", 150)) + marker +
		`}],"tools":[{"name":"Read","input_schema":{"type":"object"}},{"name":"Bash","input_schema":{"type":"object"}}],` +
		`"max_tokens":32000,"thinking":{"type":"adaptive"},"stream":true}`
	return s
}

// ordinary returns a script of at least size bytes, with ten steps of about 3 kB to a turn.
func ordinary(size int) *script { return newScript(size, 0, 10, 2500) }

func quote(text string) string {
	quoted, _ := json.Marshal(text) // the text is valid UTF-8
	return string(quoted)
}

// thread is one conversation. Its opening is its own, so that it is no fork of another.
type thread struct {
	*script
	id, token string
	// at is the index in ends of the next request.
	at int
}

// thread returns a new thread whose next request has about size bytes, or else the whole script.
func (s *script) thread(token string, size int) *thread {
	return &thread{script: s, id: uuid.NewString(), token: token, at: min(sort.SearchInts(s.ends, size-len(s.tail)), len(s.ends)-1)}
}

func (t *thread) request(ctx context.Context, url string) *http.Request {
	head := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"Start on ticket %s."}`, model, t.id)
	body := io.MultiReader(strings.NewReader(head), bytes.NewReader(t.messages[:t.ends[t.at]]), strings.NewReader(t.tail))
	r := post(ctx, url, t.token, body)
	r.ContentLength = int64(len(head) + t.ends[t.at] + len(t.tail))
	r.Header.Set("X-Claude-Code-Session-Id", t.id)
	return r
}

func post(ctx context.Context, url, token string, body io.Reader) *http.Request {
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, body) // the URL is a listener's
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	return r
}

// send makes the thread's next request and reads the whole reply. The note is empty if the reply has none.
func (t *thread) send(ctx context.Context, to *process) (note pleat.Note, err error) {
	reply, err := to.client.Do(t.request(ctx, to.url+messagesPath))
	if err != nil {
		return note, err
	}
	if err := finish(reply); err != nil {
		return note, err
	}
	return note, json.Unmarshal([]byte(cmp.Or(reply.Header.Get(pleat.NoteHeader), "{}")), &note)
}

// hold makes the thread's next request, and returns once the stream has begun.
func (t *thread) hold(ctx context.Context, to *process) (*http.Response, error) {
	r := t.request(ctx, to.url+messagesPath)
	r.Header.Set(holdHeader, "1")
	reply, err := to.client.Do(r)
	if err == nil && reply.StatusCode != http.StatusOK {
		return nil, finish(reply)
	}
	return reply, err
}

// finish reads a reply, which must be a whole stream.
func finish(reply *http.Response) error {
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && !bytes.Contains(body, []byte("event: message_stop")) {
		return &refused{reply.StatusCode, fmt.Sprintf("%s: %s (note %s)", reply.Status, body, reply.Header.Get(pleat.NoteHeader))}
	}
	return err
}

type refused struct {
	status int
	text   string
}

func (r *refused) Error() string { return r.text }

// insist repeats a request that gets a 503, as clients do, and returns how often it did. A machine
// that is busy with other tests can keep the gateway waiting for Postgres or for memory.
func insist(request func() error) (repeats int, err error) {
	for end := time.Now().Add(patience); ; repeats++ {
		err = request()
		if r, ok := errors.AsType[*refused](err); !ok || r.status != http.StatusServiceUnavailable || time.Now().After(end) {
			return repeats, err
		}
		time.Sleep(rand.N(time.Second << min(repeats, 3)))
	}
}
