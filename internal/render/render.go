// Package render writes a thread's transcript as files for people and for tools. Conversation stays
// text in every format: nothing in it can add structure to a file.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Format is a way to write a transcript.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	XML      Format = "xml"
	JSONL    Format = "jsonl"
)

// File is one file of a transcript.
type File struct {
	// Name has no folders, and owes nothing to the conversation.
	Name string
	// Text is valid UTF-8.
	Text string
}

// entry is a file's line in the index.
type entry struct{ file, title, prompt string }

// style writes the pages of one format.
type style struct {
	extension string
	index     func(thread string, entries []entry) string
	page      func(thread string, turns []engine.TranscriptTurn) string
}

// Files renders t. An unknown format gives a *rewrite.FieldError.
func Files(t engine.Transcript, format Format) ([]File, error) {
	switch Format(strings.ToLower(strings.TrimSpace(string(format)))) {
	case Markdown, "md":
		return style{".md", markdownIndex, markdownPage}.files(t), nil
	case XML:
		return style{".xml", xmlIndex, xmlPage}.files(t), nil
	case JSONL:
		return messageFiles(t)
	}
	return nil, &rewrite.FieldError{Field: "format", Reason: "must be markdown, xml or jsonl"}
}

func (s style) files(t engine.Transcript) []File {
	files := []File{{Name: "index" + s.extension}}
	var entries []entry
	add := func(name, title, thread string, turns []engine.TranscriptTurn) {
		name += s.extension
		files = append(files, File{name, valid(s.page(thread, turns))})
		e := entry{file: name, title: title}
		if len(turns) > 0 {
			e.prompt = engine.PromptOf(turns[0].Lines)
		}
		entries = append(entries, e)
	}
	seen := map[int]int{}
	for i, turn := range t.Turns {
		name := fmt.Sprintf("turn-%04d", turn.Number)
		// A turn comes twice if the client went back to before its own compaction.
		if seen[turn.Number]++; seen[turn.Number] > 1 {
			name += fmt.Sprintf("-%d", seen[turn.Number])
		}
		add(name, fmt.Sprintf("Turn %d", turn.Number), t.Thread, t.Turns[i:i+1])
	}
	for _, sub := range t.Subagents {
		add(subagentName(sub), "Subagent "+sub.Thread, sub.Thread, sub.Turns)
	}
	files[0].Text = valid(s.index(t.Thread, entries))
	return files
}

func subagentName(t engine.Transcript) string { return "subagent-" + url.QueryEscape(t.Thread) }

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// messageFiles writes each message on a line, and each subagent in a file of its own.
func messageFiles(t engine.Transcript) ([]File, error) {
	var files []File
	for i, thread := range append([]engine.Transcript{t}, t.Subagents...) {
		name := "messages"
		if i > 0 {
			name = subagentName(thread)
		}
		var lines bytes.Buffer
		for n, message := range thread.Messages {
			if err := json.Compact(&lines, message); err != nil {
				return nil, fmt.Errorf("message %d of thread %s: %w", n, thread.Thread, err)
			}
			lines.WriteByte('\n')
		}
		files = append(files, File{name + ".jsonl", valid(lines.String())})
	}
	return files, nil
}
