package digest

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// call makes a call from alternating keys and values.
func call(name, output string, input ...string) Call {
	c := Call{Name: name, Output: output}
	for i := 0; i < len(input); i += 2 {
		c.Input = append(c.Input, messages.Field{Key: input[i], Value: input[i+1]})
	}
	return c
}

func TestEvidenceIsFoundInNoise(t *testing.T) {
	t.Parallel()
	noise := strings.Repeat("copying one more of the files\n", 300)
	members := strings.Repeat(`"note":"nothing of interest",`, 2000)
	for name, c := range map[string]struct{ output, want string }{
		"error":         {noise + "main.go:12:3: undefined: Foo\n" + noise, "main.go:12:3: undefined: Foo"},
		"hash":          {noise + "[main 3fa9c21] Add the parser\n" + noise, "[main 3fa9c21] Add the parser"},
		"URL":           {noise + "see https://example.com/pull/7\n" + noise, "see https://example.com/pull/7"},
		"version":       {noise + "using node v20.11.1\n" + noise, "using node v20.11.1"},
		"count":         {noise + "12 passed, 3 skipped\n" + noise, "12 passed, 3 skipped"},
		"ending":        {noise + "all quiet at the end", "all quiet at the end"},
		"colour":        {noise + "\x1b[1;31mFAIL\x1b[0m: TestParse\r\n" + noise, "FAIL: TestParse\n"},
		"Chinese":       {noise + "连接数据库失败\n" + noise, "连接数据库失败"},
		"Russian":       {noise + "Ошибка соединения\n" + noise, "Ошибка соединения"},
		"one-line JSON": {`{` + members + `"deploy_id":"dep-88412",` + members + `"end":1}`, `"deploy_id":"dep-88412"`},
	} {
		text := Summarize([]Call{call("shell", c.output, "cmd", "make")}, Options{Budget: 800}) + "\n"
		assert.Contains(t, text, c.want, name)
		assert.Less(t, len(text), 900, name)
	}
}

func TestFailedCallOfAnyToolKeepsItsReason(t *testing.T) {
	t.Parallel()
	c := call("Edit", "String to replace is not in the file.\n"+strings.Repeat("context\n", 50), "file_path", "/a/b.go", "new_string", "x")
	c.Failed = true
	text := Summarize([]Call{c}, Options{Budget: 600})
	assert.Contains(t, text, "Edit: /a/b.go (failed)\n> String to replace is not in the file.")
	assert.NotContains(t, text, "Changed")
}

func TestLongWorkKeepsHowItBeganAndEnded(t *testing.T) {
	t.Parallel()
	var calls []Call
	for i := range 200 {
		calls = append(calls, call("Bash", fmt.Sprintf("round %d: %d tests passed", i, i), "command", fmt.Sprint("run ", i)))
	}
	calls[198].Said = "Nearly there."
	text := Summarize(calls, Options{Budget: 400, Unfinished: true})
	for _, want := range []string{"> round 0: 0 tests passed", "> round 199: 199 tests passed", "more calls)", "Last words: Nearly there."} {
		assert.Contains(t, text, want)
	}
}

func TestShapesOfOtherAgentsTools(t *testing.T) {
	t.Parallel()
	for want, calls := range map[Shape][]Call{
		Read:     {call("read_file", "", "path", "a"), call("str_replace_editor", "", "command", "view", "path", "a")},
		Write:    {call("save", "", "filePath", "a", "contents", "x"), call("str_replace_editor", "", "command", "create", "path", "a", "file_text", "x")},
		Run:      {call("terminal", "", "cmd", "ls"), call("python", "", "code", "1")},
		Search:   {call("rg", "", "regex", "x", "path", "a"), call("web", "", "query", "x")},
		Delegate: {call("spawn", "", "prompt", "x")},
		Other:    {call("fetch", "", "url", "u", "prompt", "x"), call("weather", "", "city", "x")},
	} {
		for _, c := range calls {
			assert.Equal(t, want, c.Shape(), "%+v", c)
		}
	}
}

func TestOpenTasks(t *testing.T) {
	t.Parallel()
	var tasks Tasks
	tasks.Apply("TaskCreate", []byte(`{"subject":"Parse","description":"all of it"}`), "Task #1 created")
	tasks.Apply("TaskCreate", []byte(`{"subject":"Test"}`), "Task #2 created")
	tasks.Apply("TaskUpdate", []byte(`{"taskId":2,"status":"completed"}`), "")
	assert.Equal(t, "- #1 [pending] Parse: all of it", tasks.Open())
	tasks.Apply("TodoWrite", []byte(`{"todos":[{"content":"a","status":"completed"},{"content":"b","status":"in_progress"}]}`), "")
	assert.Equal(t, "- [in_progress] b", tasks.Open())
}

func FuzzQuotesAreExactAndFenced(f *testing.F) {
	f.Add("error: a\n```\n````" + strings.Repeat("é", 300))
	f.Fuzz(func(t *testing.T, output string) {
		if !utf8.ValidString(output) {
			return
		}
		for _, l := range evidence(output, 8, true, false) {
			require.Contains(t, Plain(output), l.text)
			require.True(t, utf8.ValidString(l.text))
		}
		fenced := Fence("Label.", output)
		fence := fenced[strings.LastIndexByte(fenced, '\n')+1:]
		require.NotContains(t, output, fence)
	})
}

func TestWorkingSetShowsFilesAsTheAgentLeftThem(t *testing.T) {
	t.Parallel()
	r := Recent{Folded: 3, Calls: []Call{
		call("Read", "     1→func retry() {\n     2→\twait := 10\n     3→}\n", "file_path", "/app/retry.go"),
		call("Read", "1\tconst shownAgain = true\n", "file_path", "/app/other.go"),
		call("Edit", "ok", "file_path", "/app/retry.go", "old_string", "wait := 10", "new_string", "wait := maxBackoff"),
		call("Read", "1\tconst shownAgain = true\n", "file_path", "/app/other.go"),
	}}
	assert.Equal(t, "## /app/retry.go\nfunc retry() {\n\twait := maxBackoff\n}", r.WorkingSet(1000))
	assert.Empty(t, r.WorkingSet(10))

	r = Recent{Folded: 3, Calls: []Call{
		call("Write", "ok", "file_path", "/a.go", "content", "const port = 1111\n"),
		call("Write", "ok", "file_path", "/a.go", "content", "x := oldName(1)\ny := oldName(2)\n"),
		call("Edit", "ok", "file_path", "/a.go", "old_string", "oldName", "new_string", "newName", "replace_all", "true"),
	}}
	assert.Equal(t, "## /a.go\nx := newName(1)\ny := newName(2)", r.WorkingSet(1000))
}

func TestNamesAreIdentifiersThatAreOutOfView(t *testing.T) {
	t.Parallel()
	r := Recent{Folded: 1, Calls: []Call{call("Bash", "Started job-7731 for parseConfig, README and retry_test in 123456 steps", "command", "start")}}
	names := r.Names()
	names.Omit("call parseConfig()")
	assert.Equal(t, "job-7731 retry_test", names.List(1000))
}
