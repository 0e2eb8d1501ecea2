package transcript_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/transcript"
	tt "github.com/pleat-gateway/pleat/internal/transcript/transcripttest"
)

func read(content string) (threads []*transcript.Thread, problems []string) {
	threads = transcript.Read(strings.NewReader(content), "t.jsonl", func(p transcript.Problem) { problems = append(problems, p.String()) })
	return threads, problems
}

func spell(blocks []transcript.Block) string {
	var words []string
	for _, b := range blocks {
		switch b.Type {
		case transcript.Text:
			words = append(words, strings.ReplaceAll(strings.ReplaceAll(b.Text, "system-reminder", "r"), "\n", ""))
		case transcript.ToolUse:
			words = append(words, "call:"+b.ID)
		case transcript.ToolResult:
			words = append(words, b.ToolUseID+"="+spell(b.Content))
		default:
			words = append(words, b.Type)
		}
	}
	return strings.Join(words, ",")
}

// sketch gives each request as "agent: history > reply".
func sketch(threads []*transcript.Thread) (requests []string) {
	for _, t := range threads {
		for _, r := range t.Requests {
			history := ""
			for _, earlier := range r.Ancestors() {
				history += spell(earlier.Prompt) + " | " + spell(earlier.Reply) + " | "
			}
			requests = append(requests, strings.TrimPrefix(t.Agent+": "+history+spell(r.Prompt)+" > "+spell(r.Reply), ": "))
		}
	}
	return requests
}

func call(id string) string { return tt.Call(id, "Bash", "command", "ls") }

func TestHistories(t *testing.T) {
	t.Parallel()
	done := func(s *tt.Session) { s.Reply("last", tt.Text("done")) }
	for name, c := range map[string]struct {
		write func(*tt.Session)
		want  []string
	}{
		"parallel results on sibling branches": {func(s *tt.Session) {
			first := s.Reply("1", tt.Thinking(), tt.Text("\n"), call("a"))
			s.Reply("1", call("b"))
			s.Result("b", "B")
			s.Parent = first
			s.Result("a", "A")
			done(s)
		}, []string{"go > thinking,call:a,call:b", "go | thinking,call:a,call:b | b=B,a=A > done"}},
		"a result inside its reply": {func(s *tt.Session) {
			s.Reply("1", call("a"))
			s.Result("a", "A")
			s.Reply("1", call("b"))
			s.Result("b", "B")
			done(s)
		}, []string{"go > call:a,call:b", "go | call:a,call:b | a=A,b=B > done"}},
		"a rewind": {func(s *tt.Session) {
			fork := s.Reply("1", tt.Text("one"))
			s.Prompt("left")
			s.Reply("2", tt.Text("two"))
			s.Parent = fork
			s.Prompt("right")
			done(s)
		}, []string{"go > one", "go | one | left > two", "go | one | right > done"}},
		"missing, repeated and orphaned results": {func(s *tt.Session) {
			s.Reply("1", call("a"), call("b"), call("b"))
			s.Prompt("stop")
			s.Result("a", "A")
			s.Result("a", "again")
			s.Result("z", "Z")
			done(s)
		}, []string{"go > call:a,call:b", "go | call:a,call:b | a=A,b=[The transcript holds no result for this call.],stop > done"}},
		"a call id used twice": {func(s *tt.Session) {
			s.Reply("1", call("a"))
			s.Result("a", "A")
			s.Reply("2", call("a"))
			s.Result("a", "B")
			done(s)
		}, []string{"go > call:a", "go | call:a | a=A > call:a_4", "go | call:a | a=A | call:a_4 | a_4=B > done"}},
		"a reply cut off while thinking": {func(s *tt.Session) {
			s.Reply("1", tt.Thinking())
			done(s)
		}, []string{"go > thinking,(no content)", "go | thinking,(no content) | (no content) > done"}},
		"a synthetic error": {func(s *tt.Session) {
			s.Model = "<synthetic>"
			s.Reply("1", tt.Text("API Error"))
			s.Model = "claude-opus-5-6"
			s.Prompt("again")
			done(s)
		}, []string{"go,again > done"}},
		"attachments and bookkeeping": {func(s *tt.Session) {
			s.Line(`"type":"attachment","attachment":{"type":"skill_listing","content":"skills"}`)
			s.Line(`"type":"attachment","attachment":{"type":"hook_success","hookEvent":"PostToolUse","content":"unseen"}`)
			s.Line(`"type":"attachment","attachment":{"type":"queued_command","prompt":"also"}`)
			s.Line(`"type":"system","subtype":"turn_duration"`)
			s.Line(`"type":"from-a-later-client","message":7,"data":[]`)
			s.Lines = append(s.Lines, `{"type":"summary","summary":"title"}`)
			done(s)
		}, []string{"go,<r>skills</r>,<r>The user sent a new message while you were working:also</r> > done"}},
		"a compaction": {func(s *tt.Session) {
			s.Reply("1", tt.Text("one"))
			s.Compact("so far")
			done(s)
		}, []string{"go > one", "go | one | CRITICAL: Respond with TEXT ONLY. Summarise the conversation so far. > so far", "so far > done"}},
		"lines written again": {func(s *tt.Session) {
			s.Reply("1", tt.Text("one"))
			s.Lines = append(s.Lines, s.Lines...)
			s.Prompt("more")
			done(s)
		}, []string{"go > one", "go | one | more > done"}},
		"interleaved sidechains without ids": {func(s *tt.Session) {
			main := s.Parent
			s.Extra, s.Parent = `"isSidechain":true,`, ""
			first := s.Prompt("x")
			s.Parent = ""
			s.Prompt("y")
			s.Reply("1", tt.Text("Y"))
			s.Parent = first
			s.Reply("2", tt.Text("X"))
			s.Extra, s.Parent = "", main
			done(s)
		}, []string{"go > done", "line-2: x > X", "line-3: y > Y"}},
		"a subagent in progress lines": {func(s *tt.Session) {
			for _, inner := range []string{`"user","message":{"content":"x"}`, `"assistant","message":{"id":"i","content":"X"}`} {
				s.Line(`"type":"progress","data":{"type":"agent_progress","agentId":"sub","message":{"type":` + inner + `}}`)
			}
			done(s)
		}, []string{"go > done", "sub: x > X"}},
		"results that the API would refuse": {func(s *tt.Session) {
			s.Reply("1", call("a"), call("b"))
			s.Line(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":""},` +
				`{"type":"tool_result","tool_use_id":"b","content":[{"type":"tool_reference","tool_name":"T"},{"type":"text","text":"\ud83d"}]}]}`)
			done(s)
		}, []string{"go > call:a,call:b", "go | call:a,call:b | a=Error,b=[T],\uFFFD > done"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := tt.New("s")
			s.Prompt("go")
			c.write(s)
			threads, problems := read(s.String())
			assert.Empty(t, problems)
			assert.Equal(t, c.want, sketch(threads))
		})
	}
}

func chat() *tt.Session {
	s := tt.New("s")
	for i := range 3 {
		s.Prompt(fmt.Sprint("q", i))
		s.Reply(fmt.Sprint(i), tt.Text(fmt.Sprint("é", i)))
	}
	return s
}

func TestARequestHasItsPromptsTimeAndItsLastUsage(t *testing.T) {
	t.Parallel()
	s := tt.New("s")
	asked := s.At
	s.Prompt("go")
	s.Reply("1", tt.Thinking())
	s.Usage = `{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":7,"cache_creation":{"ephemeral_1h_input_tokens":4},"output_tokens":90}`
	s.Reply("1", tt.Text("one"))
	s.At = asked.Add(-time.Hour)
	s.Prompt("the clock was set back")
	s.Reply("2", tt.Text("two"))
	threads, _ := read(s.String())
	requests := threads[0].Requests
	assert.Equal(t, prices.Tokens{Input: 1, CacheRead: 20, CacheWrite5m: 3, CacheWrite1h: 4, Output: 90}, requests[0].Usage)
	assert.Equal(t, []time.Time{asked, asked}, []time.Time{requests[0].At, requests[1].At})
}

func TestDamagedLinesAreNamedAndTheChainGoesOn(t *testing.T) {
	t.Parallel()
	s := chat()
	s.Lines[2] = s.Lines[2][:40]
	s.Lines = append(s.Lines, "secret", "[1]", `{"a":1}`, `{"type":"user"}`, `{"type":"user","message":{"id":5}}`, `{"type":"us`)
	threads, problems := read(strings.TrimSpace(s.String()))
	assert.Equal(t, []string{
		"t.jsonl:3: half-written line: its JSON ends early",
		"t.jsonl:7: not valid JSON at byte 1",
		"t.jsonl:8: not a JSON object",
		`t.jsonl:9: not a transcript line: it has no "type"`,
		`t.jsonl:10: user line without a "message" object`,
		"t.jsonl:11: /message/id has a value of the wrong kind",
		"t.jsonl:12: half-written line: its JSON ends early",
	}, problems)
	assert.Equal(t, "q0 | é0 | (no content) | é1 | q2 > é2", sketch(threads)[2])
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	clean := chat().String()
	want, _ := read(clean)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"blank lines": strings.ReplaceAll(clean, "\n", "\n \n\n"), "no last newline": strings.TrimSpace(clean),
		"long lines": strings.ReplaceAll(clean, `"uuid"`, `"padding":"`+strings.Repeat("x", 1<<20)+`","uuid"`),
	} {
		got, problems := read(content)
		assert.Empty(t, problems, name)
		assert.Equal(t, sketch(want), sketch(got), name)
	}
}

func TestALinePastTheLimitIsSkipped(t *testing.T) {
	t.Parallel()
	piece, parts := strings.Repeat("x", 1<<20), []io.Reader{}
	for range transcript.MaxLine>>20 + 1 {
		parts = append(parts, strings.NewReader(piece))
	}
	var problems []string
	threads := transcript.Read(io.MultiReader(append(parts, strings.NewReader("\n"+chat().String()))...), "t",
		func(p transcript.Problem) { problems = append(problems, p.String()) })
	assert.Equal(t, []string{"t:1: the line is longer than 128 MB"}, problems)
	assert.Len(t, sketch(threads), 3)
}

func TestFindingAndUnpacking(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(chat().String()))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	for name, content := range map[string][]byte{
		"a.JSONL.GZ": packed.Bytes(), "b.jsonl.gz": packed.Bytes()[:packed.Len()-4], "c.jsonl.gz": []byte("plain"),
		"sub/agent-1.jsonl": []byte(chat().String()), "notes.md": nil,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	var got []string
	report := func(p transcript.Problem) { got = append(got, p.Cause) }
	files, err := transcript.Find([]string{dir, filepath.Join(dir, "a.JSONL.GZ")}, report)
	require.NoError(t, err)
	for _, f := range files {
		requests := len(sketch(f.Read(report)))
		got = append(got, fmt.Sprint(filepath.Base(f.Path), " ", requests))
	}
	assert.Equal(t, []string{
		"agent-1.jsonl 3", "a.JSONL.GZ 3", "the file cannot be read from here on: unexpected EOF", "b.jsonl.gz 3", "not a gzip file", "c.jsonl.gz 0",
	}, got)
	_, err = transcript.Find([]string{filepath.Join(dir, "absent")}, report)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func FuzzRead(f *testing.F) {
	s := chat()
	s.Reply("tools", tt.Thinking(), call("a"), call("b"))
	s.Result("b", "B")
	s.Reply("end", tt.Text("done"))
	s.Compact("so far")
	s.Line(`"type":"progress","data":{"type":"agent_progress","message":{"type":"assistant","message":{"content":"X"}}}`)
	f.Add(s.String())
	f.Fuzz(func(t *testing.T, content string) {
		threads, _ := read(content)
		for _, thread := range threads {
			for i, r := range thread.Requests {
				require.NotEmpty(t, r.Prompt)
				require.NotEmpty(t, r.Reply)
				require.True(t, r.Parent == nil || slices.Contains(thread.Requests[:i], r.Parent))
			}
		}
	})
}
