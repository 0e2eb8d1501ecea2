package simulator

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Roles and block types that the rules tell apart.
const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleSystem    = "system"

	typeText       = "text"
	typeThinking   = "thinking"
	typeRedacted   = "redacted_thinking"
	typeToolUse    = "tool_use"
	typeToolResult = "tool_result"
	typeReference  = "tool_reference"
	typeAddition   = "tool_addition"
	typeRemoval    = "tool_removal"
	typeCompaction = "compaction"
	typeDocument   = "document"
	typeSearch     = "search_result"
)

// Request is a parsed request. Its parts are shared with other requests and
// must not be modified.
type Request struct {
	// Seq numbers the simulator's calls from 1.
	Seq      int
	Key      string
	Header   http.Header
	Model    string
	Stream   bool
	System   []Block
	Tools    []Tool
	Messages []Message

	params params
}

// Tool is one entry of a request's tools.
type Tool struct {
	Name     string
	Type     string
	Deferred bool

	hash   uint64
	tokens int
	ttls   []time.Duration
}

// Message is one message. String content is parsed as one text block.
type Message struct {
	Role    string
	Content []Block

	clearAt      string
	outputConfig uint64 // hash; zero if absent
}

// Block is one content block, with the members that tests and rules read.
type Block struct {
	Type string
	// Text is the text of a text, thinking or compaction block.
	Text string
	// ID is the id of a call, or of the call that a result answers.
	ID string
	// Name is the tool that is called, referenced, added or removed.
	Name string
	// Input is a call's input.
	Input jsontext.Value
	// Signature is a signature, or the data of redacted thinking.
	Signature string
	// Content holds the blocks inside a tool or search result.
	Content []Block
	IsError bool

	status    string // of an async tool's result
	toolset   string
	change    string // the type of a tool_addition's or tool_removal's tool
	cites     []citation
	citable   bool            // a source with citations enabled
	opaque    string          // what the model reads of a document or server result
	ttls      []time.Duration // its cache markers, nested ones first
	hash      uint64          // what a signature is bound to
	cacheHash uint64          // also depends on the key order of Input
	tokens    int             // images apart, which depend on the model
	images    []picture
	pages     int
	seal      seal // the signature, if it is one of ours
	sealed    bool
}

type citation struct {
	Document     *int `json:"document_index"`
	SearchResult *int `json:"search_result_index"`
}

// IsThinking reports whether the block is thinking, redacted or not.
func (b *Block) IsThinking() bool { return b.Type == typeThinking || b.Type == typeRedacted }

// TTL is the lifetime that the block's cache marker asks for; zero if it has none.
func (b *Block) TTL() time.Duration {
	if len(b.ttls) == 0 {
		return 0
	}
	return b.ttls[len(b.ttls)-1]
}

func (b *Block) isServerCall() bool   { return b.Type == "server_tool_use" || b.Type == "mcp_tool_use" }
func (b *Block) isServerResult() bool { return strings.HasSuffix(b.Type, "_tool_result") }

func (b *Block) writeText(out *strings.Builder) {
	for _, text := range []string{b.Text, b.opaque} {
		if text != "" {
			out.WriteString(text + "\n")
		}
	}
	if b.Input != nil {
		out.WriteString(b.Name + " ")
		out.Write(b.Input)
		out.WriteByte('\n')
		// Strings that JSON escapes are also given as the model reads them.
		input := decode[object](b.Input)
		for _, name := range sortedNames(input) {
			if slices.Contains(input[name], '\\') {
				out.WriteString(input.text(name) + "\n")
			}
		}
	}
	for i := range b.Content {
		b.Content[i].writeText(out)
	}
}

func blockText(blocks []Block) string {
	var out strings.Builder
	for i := range blocks {
		blocks[i].writeText(&out)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Text returns the message's text, tool inputs and tool results, a line apart.
func (m Message) Text() string { return blockText(m.Content) }

// Has reports whether the message holds a block of the given type.
func (m Message) Has(blockType string) bool { return hasType(m.Content, blockType) }

func hasType(blocks []Block, blockType string) bool {
	for i := range blocks {
		if blocks[i].Type == blockType {
			return true
		}
	}
	return false
}

// Text returns the system prompt and messages as text, without cleared system
// messages and what a compaction block replaces.
func (r *Request) Text() string {
	parts := []string{blockText(r.System)}
	first, block := r.start()
	lastUser := r.lastIndex(roleUser)
	for i, m := range r.Messages[first:] {
		if m.clearAt == "" || first+i > lastUser {
			parts = append(parts, blockText(m.Content[block:]))
		}
		block = 0
	}
	return strings.Join(parts, "\n")
}

// Sees reports whether the model can read text anywhere in the request.
func (r *Request) Sees(text string) bool { return strings.Contains(r.Text(), text) }

// Blocks returns the messages' blocks of one type, in order.
func (r *Request) Blocks(blockType string) []Block {
	var found []Block
	for _, m := range r.Messages {
		for i := range m.Content {
			if m.Content[i].Type == blockType {
				found = append(found, m.Content[i])
			}
		}
	}
	return found
}

// LastUser returns the last user message, or the zero Message.
func (r *Request) LastUser() Message {
	if i := r.lastIndex(roleUser); i >= 0 {
		return r.Messages[i]
	}
	return Message{}
}

// Conversation names the request's conversation by its thread, session and
// agent headers, else by metadata.user_id. It is empty if there is none of them.
func (r *Request) Conversation() string {
	session := cmp.Or(r.Header.Get("X-Thread-Id"), r.Header.Get("X-Claude-Code-Session-Id"), r.params.Metadata.text("user_id"))
	if agent := r.Header.Get("X-Claude-Code-Agent-Id"); agent != "" {
		return session + "/" + agent
	}
	return session
}

func (r *Request) lastIndex(role string) int {
	for i := len(r.Messages) - 1; i >= 0; i-- {
		if r.Messages[i].Role == role {
			return i
		}
	}
	return -1
}

// start locates the last compaction block: the API ignores all before it.
func (r *Request) start() (message, block int) {
	for i := len(r.Messages) - 1; i >= 0; i-- {
		content := r.Messages[i].Content
		for j := len(content) - 1; j >= 0; j-- {
			if content[j].Type == typeCompaction && content[j].Text != "" {
				return i, j
			}
		}
	}
	return 0, 0
}

// turnOpening is the index of the running turn's first assistant message, or
// len(Messages) if the reply will be that message. Text beside tool results
// does not start a turn.
func (r *Request) turnOpening() int {
	opening := len(r.Messages)
	prompted, answered := false, false
	for i := len(r.Messages) - 1; i >= 0; i-- {
		switch m := r.Messages[i]; m.Role {
		case roleUser:
			prompted, answered = true, answered || m.Has(typeToolResult)
		case roleAssistant:
			if prompted && !answered {
				return opening
			}
			opening, prompted, answered = i, false, false
		}
	}
	return opening
}

func (r *Request) hasBeta(name string) bool {
	for _, line := range r.Header.Values("Anthropic-Beta") {
		for beta := range strings.SplitSeq(line, ",") {
			if strings.TrimSpace(beta) == name {
				return true
			}
		}
	}
	return false
}

func (r *Request) thinkingMode() string { return r.params.Thinking.text("type") }
