package pleat

import (
	"context"

	"github.com/pleat-gateway/pleat/internal/render"
)

type (
	// TranscriptFormat is a way to write a Transcript.
	TranscriptFormat = render.Format
	// File is one file of a rendered Transcript: a Name without folders, and Text in UTF-8.
	File = render.File
)

// The formats of a transcript.
const (
	// FormatMarkdown is an index, and one file for each turn and each subagent.
	FormatMarkdown = render.Markdown
	// FormatXML has the same files as FormatMarkdown.
	FormatXML = render.XML
	// FormatJSONL has the client's messages, one on each line, in a file for the thread and one for each subagent.
	FormatJSONL = render.JSONL
)

// RenderTranscript returns the files of a transcript. Conversation stays text in them, whatever it
// holds. An unknown format gives a *FieldError.
func RenderTranscript(t Transcript, format TranscriptFormat) ([]File, error) {
	return render.Files(t, format)
}

// FirstPrompt returns up to 80 characters of a thread's first prompt, by which its owner can
// recognise it, or "" if the archive lacks it.
func (e *Engine) FirstPrompt(ctx context.Context, ref Ref) (string, error) {
	return e.threads.FirstPrompt(ctx, ref)
}
