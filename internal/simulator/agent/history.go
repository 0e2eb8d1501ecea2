package agent

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleSystem    = "system"

	projectNotes = "Project notes: run the tests before you finish, and keep changes small."
	environment  = "# Environment\nWorking directory: /src/shop\nPlatform: linux\nThe directory is a git repository."
)

// message is one entry of the history. Clones share its blocks, so they are
// replaced and never changed in place.
type message struct {
	role   string
	blocks []block
	extra  string // members after content, each with its leading comma
	model  string // that wrote an assistant message
	raw    string // the whole message, if it is sent verbatim
}

type blockKind int

const (
	otherBlock blockKind = iota
	textBlock
	promptBlock
	midWorkBlock
	resultBlock
	thinkingBlock
)

type block struct {
	kind   blockKind
	raw    string  // a compact JSON object
	text   string  // of a text block
	result *Result // of a result block
	call   string  // the id of a tool call
}

// Result answers a tool call.
type Result struct {
	ID      string
	Text    string
	IsError bool
	// Content is a JSON array of blocks that is sent in place of Text.
	Content string
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return string(quoted)
}

const textOpening = `{"type":"text","text":`

func newText(kind blockKind, text string) block {
	return block{kind: kind, raw: textOpening + quote(text) + "}", text: text}
}

func newResult(r Result) block {
	content, flag := r.Content, ""
	if content == "" {
		content = quote(r.Text)
	}
	if r.IsError {
		flag = `,"is_error":true`
	}
	raw := `{"tool_use_id":` + quote(r.ID) + `,"type":"tool_result","content":` + content + flag + "}"
	return block{kind: resultBlock, raw: raw, result: &r}
}

func rawBlocks(raws []string) []block {
	blocks := make([]block, len(raws))
	for i, raw := range raws {
		blocks[i].raw = raw
	}
	return blocks
}

func reminder(text string) string { return "<system-reminder>\n" + text + "\n</system-reminder>" }

// last is the index of the last message that is not a system message, or -1.
func (a *Agent) last() int {
	i := len(a.history) - 1
	for i >= 0 && a.history[i].role == roleSystem {
		i--
	}
	return i
}

// addUser adds blocks to the user message that awaits a reply, or starts one.
func (a *Agent) addUser(blocks ...block) {
	i := a.last()
	if i < 0 || a.history[i].role != roleUser {
		a.history = append(a.history, message{role: roleUser, blocks: blocks})
		return
	}
	merged := slices.Concat(a.history[i].blocks, blocks)
	if k := len(a.history[i].blocks) - 1; k >= 0 && merged[k].kind == promptBlock {
		merged[k] = newText(promptBlock, merged[k].text+"\n")
	}
	a.history[i].blocks = merged
}

// open starts the history with the client's own context around the given blocks.
func (a *Agent) open(blocks ...block) {
	a.history = []message{
		{role: roleUser, blocks: slices.Insert(blocks, 0, newText(textBlock, reminder(projectNotes)))},
		{role: roleSystem, blocks: []block{newText(textBlock, environment)}, extra: `,"output_config":{"effort":"high"}`},
	}
}

// Prompt adds what the user typed, after any attachments (JSON blocks). It joins
// a user message that has no reply yet.
func (a *Agent) Prompt(text string, attachments ...string) {
	a.prompts++
	blocks := append(rawBlocks(attachments), newText(promptBlock, text))
	if len(a.history) == 0 {
		a.open(blocks...)
		return
	}
	a.addUser(blocks...)
}

// Results adds the results of tool calls.
func (a *Agent) Results(results ...Result) {
	for _, r := range results {
		a.addUser(newResult(r))
	}
}

// MidWork adds a message that the user typed while tools ran. It follows Results.
func (a *Agent) MidWork(text string) {
	a.addUser(newText(midWorkBlock, reminder("The user sent a new message while you were working:\n"+text)))
}

// Interrupt records that the user stopped the agent, and fails the calls of a
// reply that has no results yet. The next Prompt joins the same message.
func (a *Agent) Interrupt() {
	notice := "[Request interrupted by user]\n"
	if i := a.last(); i >= 0 {
		for _, b := range a.history[i].blocks {
			if b.call != "" {
				a.Results(Result{ID: b.call, Text: "The user stopped this tool call.", IsError: true})
				notice = "[Request interrupted by user for tool use]\n"
			}
		}
	}
	a.addUser(newText(textBlock, notice))
}

// Notify adds the user turn that reports a finished background task.
func (a *Agent) Notify(text string) {
	a.prompts++
	a.addUser(newText(textBlock, reminder("[SYSTEM NOTIFICATION - NOT USER INPUT]\n<task-notification>\n"+text+"\n</task-notification>")))
}

// SystemMessage adds a system message: text, if any, then JSON blocks. It belongs
// after a prompt or results that have not been sent yet.
func (a *Agent) SystemMessage(text string, blocks ...string) {
	content := rawBlocks(blocks)
	if text != "" {
		content = slices.Insert(content, 0, newText(textBlock, text))
	}
	a.history = append(a.history, message{role: roleSystem, blocks: content})
}

// Append adds a message of JSON blocks, which takes the cache marker like any other.
func (a *Agent) Append(role string, blocks ...string) {
	a.history = append(a.history, message{role: role, blocks: rawBlocks(blocks)})
}

// Raw adds a whole message, which is always sent exactly as given, valid or not.
func (a *Agent) Raw(text string) { a.history = append(a.history, message{raw: text}) }

// Rewind drops a prompt and all that follows. Prompts are numbered from 0 within
// the current history; a number past the last changes nothing.
func (a *Agent) Rewind(prompt int) {
	for i, m := range a.history {
		for j, b := range m.blocks {
			if b.kind != promptBlock {
				continue
			}
			if prompt--; prompt >= 0 {
				continue
			}
			a.history = a.history[:i]
			if m.blocks[0].kind == resultBlock || (j > 0 && m.blocks[j-1].kind == promptBlock) {
				a.history = append(a.history, message{role: roleUser, blocks: m.blocks[:j]})
			}
			return
		}
	}
}

// StripThinking removes all thinking so far, as the client does after a signature error.
func (a *Agent) StripThinking() {
	for i, m := range a.history {
		a.history[i].blocks = withoutThinking(m.blocks)
	}
}

func withoutThinking(blocks []block) []block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind == thinkingBlock })
}
