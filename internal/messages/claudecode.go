package messages

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"
)

// This file holds all that Pleat knows of Claude Code's wording and headers, as of 2.1.358.
// What stays of a folded step follows from these rules, so changing one changes what
// existing edits send.

const (
	reminderOpen  = "<system-reminder>"
	reminderClose = "</system-reminder>"
	midWorkMark   = "The user sent a new message while you were working:"
	noticeOpen    = "<task-notification>"
	noticeClose   = "</task-notification>"
	summaryMark   = "This session is being continued from a previous conversation"
	// refusalMark introduces what the user typed when they refused a call or a plan.
	refusalMark = "the user said:"
	// headLength bounds the search for marks that the client puts near the start of a block.
	headLength = 600
	// maxBareMessage bounds a mid-work message that stands in a result without tags.
	maxBareMessage = 8 << 10
)

// view reads text as a string without copying it. text must not change while the result is in use.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) } //nolint:gosec // see above

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}

// voice tells who speaks in a text block, from the trimmed inside of its JSON string.
func voice(raw []byte) (Kind, Trait) {
	text := view(raw)
	head := text[:min(len(text), headLength)]
	wrapped := strings.HasPrefix(text, reminderOpen)
	var traits Trait
	if strings.Contains(head, summaryMark) {
		traits = Summary
	}
	switch {
	case strings.HasPrefix(text, "CRITICAL: Respond with TEXT ONLY"):
		return Side, Summary
	case hasAnyPrefix(text, "[SUGGESTION MODE:", "The user stepped away", reminderOpen+"This is a side question"):
		return Side, 0
	case midWork(text):
		return MidWork, 0
	case strings.HasPrefix(text, noticeOpen) && strings.Contains(text, noticeClose), wrapped && strings.Contains(head, noticeOpen) && strings.HasSuffix(text, reminderClose):
		return Notice, 0
	case passing(text):
		return Reminder, Passing
	case wrapped && strings.HasSuffix(text, reminderClose) && traits == 0:
		return Reminder, 0
	case strings.HasPrefix(text, "[Request interrupted by user") && strings.HasSuffix(text, "]") && len(text) < 60:
		return Interrupt, 0
	case strings.HasPrefix(text, "x-anthropic-billing-header:"): // the API removes it only if it is unchanged
		traits |= Unmarkable
	case hasAnyPrefix(text, "<local-command-", "<bash-stdout>", "<bash-stderr>", "[Image: source:", "Base directory for this skill:", "<fork-boilerplate>"):
		traits |= Echo
	}
	return Words, traits
}

// midWork reports whether the inside of a JSON string is a message typed mid-work. The mark must open
// it, since other reminders quote files and the output of tools.
func midWork(text string) bool {
	text = strings.TrimPrefix(strings.TrimPrefix(text, reminderOpen), `\n`)
	return strings.HasPrefix(strings.TrimLeft(text, " "), midWorkMark)
}

// passing reports whether the inside of a JSON string is only a note that the client repeats all
// the time: the count of tokens left, the nudge to keep a task list, or the caution about a file just read.
func passing(text string) bool {
	if len(text) > 2*headLength {
		return false
	}
	text, wrapped := strings.CutPrefix(text, reminderOpen+`\n`)
	text = strings.TrimSuffix(text, `\n`+reminderClose)
	if count, ok := strings.CutPrefix(text, "<total_tokens>"); ok {
		return strings.TrimLeft(count, "0123456789") == " tokens left</total_tokens>"
	}
	nudge := hasAnyPrefix(text, "The task tools haven't been used recently.", "The TodoWrite tool hasn't been used recently.")
	return (nudge || wrapped && strings.HasPrefix(text, "Whenever you read a file, you should consider whether")) && !strings.Contains(text, "<")
}

// asksUser reports whether a tool's result is the user's own answer: Claude Code's questions
// and plans, and the names that other agents give to such tools.
func asksUser(tool string) bool {
	if len(tool) < len("ask_user") {
		return false
	}
	name := strings.ToLower(strings.ReplaceAll(tool, "_", ""))
	if i := strings.LastIndex(tool, "__"); i >= 0 { // an MCP server's prefix
		return asksUser(tool[i+2:])
	}
	return hasAnyPrefix(name, "askuser", "askhuman", "askfollowup", "askquestion", "exitplanmode", "requestuserinput")
}

// splitAsides separates a result's own text from the reminders and mid-work messages that the
// client appended to it. newline is how a line break is spelled in text.
func splitAsides(text, newline string) (own string, asides []string) {
	own = text
	for {
		rest := strings.TrimSuffix(strings.TrimSuffix(own, newline), newline)
		start := -1
		if strings.HasSuffix(rest, reminderClose) {
			start = strings.LastIndex(rest, reminderOpen)
		}
		if start < 0 {
			break
		}
		own, asides = rest[:start], append(asides, rest[start:])
	}
	// Without the tags, only a paragraph near the end is taken for a message; a file may quote the words.
	near := max(0, len(own)-maxBareMessage)
	if start := strings.Index(own[near:], newline+midWorkMark); start >= 0 {
		own, asides = own[:near+start], append(asides, own[near+start+len(newline):])
	}
	return own, asides
}

// takeAsides records the asides of a result's text and returns the rest.
func (b *Block) takeAsides(raw []byte) []byte {
	own, asides := splitAsides(view(raw), `\n`)
	for i := len(asides) - 1; i >= 0; i-- {
		if a := asides[i]; !passing(a) {
			b.Asides = append(b.Asides, Aside{Text(`"` + a + `"`), xxh3.HashString(a), midWork(a)})
		}
	}
	if strings.HasPrefix(own, "The user doesn't want to") && strings.Contains(own[:min(len(own), headLength)], refusalMark) {
		b.Traits |= Spoken
	}
	return raw[:len(own)]
}

// StartsAgent reports whether a tool runs subagents.
func StartsAgent(tool string) bool { return tool == "Agent" || tool == "Task" || tool == "Workflow" }

// Compacts reports whether r is the side call in which the client has its history summarised.
func (r *Request) Compacts(o Origin) bool {
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != Assistant && o.Class == ""; i-- {
		for _, b := range r.Messages[i].Blocks {
			if b.Kind == Side && b.Has(Summary) {
				return true
			}
		}
	}
	return o.Class == "compaction"
}

// Typed returns what the user typed in a prompt, without the client's words around a mid-work message.
func Typed(text string) string {
	if _, said, ok := strings.Cut(text, midWorkMark); ok {
		text, _, _ = strings.Cut(said, reminderClose)
		text, _, _ = strings.Cut(text, "\n\nIMPORTANT:")
	}
	return text
}

// Origin is what a request's headers say of where it comes from.
type Origin struct {
	// Thread is the id that the client chose for the conversation; empty if it chose none.
	Thread string
	// Session and Agent are Claude Code's ids. Agent is empty in the main conversation.
	Session, Agent string
	// Class is Claude Code's hint; empty if hints are off.
	Class string
}

// OriginOf reads the headers that identify a conversation.
func OriginOf(h http.Header) Origin {
	get := func(name string) string {
		if values := h[name]; len(values) > 0 {
			return strings.TrimSpace(values[0])
		}
		return ""
	}
	return Origin{
		Thread:  get("X-Thread-Id"),
		Session: get("X-Claude-Code-Session-Id"),
		Agent:   get("X-Claude-Code-Agent-Id"),
		Class:   strings.ToLower(get("X-Claude-Code-Request-Class")),
	}
}

// HintsSide reports whether the client says that this is a side call.
func (o Origin) HintsSide() bool { return o.Class == "auxiliary" || o.Class == "compaction" }

// Session returns the id that Claude Code puts into metadata.user_id, or "".
func (r *Request) Session() string {
	var metadata struct {
		UserID string `json:"user_id"`
	}
	var ids struct {
		Session string `json:"session_id"`
	}
	raw := r.metadata.Of(r.Body)
	if !bytes.Contains(raw, []byte("session")) || json.Unmarshal(raw, &metadata) != nil {
		return ""
	}
	if json.Unmarshal([]byte(metadata.UserID), &ids) == nil {
		return ids.Session
	}
	if before, session, ok := strings.Cut(metadata.UserID, "_session_"); ok && strings.Contains(before, "_account_") { // older clients
		return session
	}
	return ""
}

// IsSide reports whether r is a side call: by the client's hint, else by its shape.
func (r *Request) IsSide(o Origin) bool {
	switch {
	case r.summarizes:
		return true
	case o.Class != "":
		return o.HintsSide()
	case o.Session == "":
		return false
	case len(r.Messages) == 1 && !slices.ContainsFunc(r.Tools.Blocks, func(b Block) bool { return b.Has(Custom) }):
		return true // a title, a model probe, a classifier or a web search
	}
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != Assistant; i-- {
		for _, b := range r.Messages[i].Blocks {
			if b.Kind == Side {
				return true
			}
		}
	}
	return false
}
