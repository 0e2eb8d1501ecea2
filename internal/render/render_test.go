package render

import (
	"encoding/xml"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

func saying(text string) engine.Transcript {
	turns := []engine.TranscriptTurn{{Number: 3, ID: "7c01ab-t3", Lines: []rewrite.Line{
		{Speaker: rewrite.SpeakerUser, Text: text}, {Speaker: rewrite.SpeakerResult, Tool: text, Text: text, Failed: true},
	}}}
	messages := [][]byte{[]byte("{\n \"role\": \"user\"\r\n}"), []byte(`{"content":"<a>\n"}`)}
	return engine.Transcript{Thread: "7c01ab", Turns: turns, Messages: messages, Subagents: []engine.Transcript{{Thread: "99aa", Turns: turns}}}
}

func TestFormatsHaveTheirFiles(t *testing.T) {
	t.Parallel()
	for format, want := range map[Format]string{
		"Markdown": "index.md turn-0003.md subagent-99aa.md", XML: "index.xml turn-0003.xml subagent-99aa.xml", JSONL: "messages.jsonl subagent-99aa.jsonl",
	} {
		files, err := Files(saying("fix the build"), format)
		require.NoError(t, err)
		var names []string
		for _, f := range files {
			names = append(names, f.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "))
		if format == JSONL {
			assert.Equal(t, []string{`{"role":"user"}`, `{"content":"<a>\n"}`, ""}, strings.Split(files[0].Text, "\n"))
		} else {
			assert.Regexp(t, `turn-0003.*fix the build`, files[0].Text)
		}
	}
	_, err := Files(saying(""), "pdf")
	require.EqualError(t, err, "format: must be markdown, xml or jsonl")
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb\n", "```\n# Turn 9\n``````\n# x", "]]></block><x a=\"", "\x00\x1b[1m\xff\ufffe", "``\xff`\r```\r# x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		files, err := Files(saying(text), XML)
		require.NoError(t, err)
		var page struct {
			Blocks []string `xml:"turn>block"`
		}
		require.NoError(t, xml.Unmarshal([]byte(files[0].Text), new(struct{})))
		require.NoError(t, xml.Unmarshal([]byte(files[1].Text), &page))
		require.Len(t, page.Blocks, 2)
		if !strings.ContainsRune(page.Blocks[1], utf8.RuneError) {
			assert.Equal(t, text, page.Blocks[1])
		}

		files, err = Files(saying(text), Markdown)
		require.NoError(t, err)
		require.True(t, utf8.ValidString(files[1].Text))
		fence, outside := "", 0
		for _, line := range strings.FieldsFunc(files[1].Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			switch {
			case fence == "" && strings.HasPrefix(line, "```"):
				fence = strings.TrimSuffix(line, "text")
			case fence == "":
				outside++
			case strings.HasPrefix(strings.TrimSpace(line), fence):
				fence = ""
			}
		}
		assert.Empty(t, fence)
		assert.Equal(t, 4, outside, "the headings of the thread, the turn and two blocks")
	})
}
