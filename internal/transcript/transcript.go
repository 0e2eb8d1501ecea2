// Package transcript reads the JSONL files in which Claude Code keeps its sessions, and rebuilds
// the requests that the client sent. Every history that it returns is one that the API accepts.
package transcript

import (
	"fmt"
	"slices"
	"time"

	"github.com/pleat-gateway/pleat/internal/prices"
)

// Thread is one conversation: a session's main one, or a subagent's.
type Thread struct {
	// Agent is empty for the main conversation.
	Agent string
	// Requests are in the order in which they were made, those of abandoned branches included.
	Requests []*Request
}

// Request is one call of the API and its answer. Its history is the prompts and replies of its
// ancestors, followed by its own prompt.
type Request struct {
	// ID is the same in every file that holds a copy of the request. It may be empty.
	ID string
	// Line is where the reply begins in its file.
	Line int
	// Parent is the request that this one extends, an earlier one of the same thread. It is nil
	// at the start of a conversation and after a compaction.
	Parent *Request
	// At never runs backwards within a thread.
	At    time.Time
	Model string
	// Prompt is the last user message: the results of the parent's calls, then all else. Reply is
	// the assistant message. Neither is empty.
	Prompt, Reply []Block
	// Usage is what the API reported; zero if the transcript does not say.
	Usage prices.Tokens
	// Compaction marks the call in which the client had its history summarised. A transcript
	// holds only that call's result.
	Compaction bool
}

// Ancestors returns the requests whose prompts and replies precede r's prompt, oldest first.
func (r *Request) Ancestors() []*Request {
	var chain []*Request
	for p := r.Parent; p != nil; p = p.Parent {
		chain = append(chain, p)
	}
	slices.Reverse(chain)
	return chain
}

// Problem is something in the input that had to be skipped. It holds no content.
type Problem struct {
	File string `json:"file"`
	// Line counts from 1. Zero stands for the whole file.
	Line  int    `json:"line,omitzero"`
	Cause string `json:"cause"`
}

// String gives the problem as "file:line: cause".
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Cause
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
}
