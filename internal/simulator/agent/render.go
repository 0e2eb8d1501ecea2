package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	clientVersion = "2.1.358"
	betas         = "context-management-2025-06-27,inline-tools-2026-09-15"
	identity      = "You are a coding agent that works in a terminal."
	guidance      = "Read a file before you change it. Prefer a search to a guess. Make the smallest change that solves " +
		"the problem, follow the conventions around it, run the tests that cover it, and report what you did and what is left.\n"
)

func toolDefinition(name, description string, parameters ...string) string {
	properties := make([]string, len(parameters))
	for i, parameter := range parameters {
		properties[i] = quote(parameter) + `:{"type":"string"}`
	}
	return fmt.Sprintf(`{"name":%q,"description":%q,"input_schema":{"type":"object","properties":{%s},"required":[%q]}}`,
		name, description, strings.Join(properties, ","), parameters[0])
}

func (a *Agent) tools() string {
	return strings.Join(append([]string{
		toolDefinition("Read", "Returns a file with its lines numbered.", "file_path"),
		toolDefinition("Bash", "Runs a shell command and returns what it printed.", "command", "description"),
		toolDefinition("Edit", "Replaces one exact string in a file.", "file_path", "old_string", "new_string"),
		toolDefinition("Grep", "Lists the lines that match a pattern.", "pattern", "path"),
	}, a.Tools...), ",")
}

// traits describes the agent's model; an unknown one is taken for a current one.
func (a *Agent) traits() simulator.Model {
	if model, ok := simulator.FindModel(simulator.DefaultModels(), a.Model); ok {
		return model
	}
	return simulator.Model{SystemRole: true}
}

// marked returns a block with the agent's cache marker.
func (a *Agent) marked(raw string) string {
	marker := `,"cache_control":{"type":"ephemeral"}}`
	switch a.Markers {
	case NoMarkers:
		return raw
	case LongMarkers:
		marker = `,"cache_control":{"type":"ephemeral","ttl":"1h"}}`
	case ShortMarkers:
	}
	return strings.TrimSuffix(strings.TrimSpace(raw), "}") + marker
}

func (a *Agent) system() string {
	attribution := fmt.Sprintf("x-anthropic-billing-header: cc_version=%s.%03x; cc_entrypoint=sdk-cli;", clientVersion, 0x1a0+a.epoch)
	if a.AgentID != "" {
		attribution += " cc_is_subagent=true;"
	}
	// The default is long enough for current models to cache it.
	main := cmp.Or(a.System, strings.Repeat(guidance, 6))
	return newText(textBlock, attribution).raw + "," + a.marked(newText(textBlock, identity).raw) + "," + a.marked(newText(textBlock, main).raw)
}

func (a *Agent) metadata() string {
	if a.NoMetadata {
		return ""
	}
	user := `{"device_id":"0d5e1f","account_uuid":"","session_id":` + quote(a.SessionID) + `,"cc_entrypoint":"sdk-cli"}`
	return `"metadata":{"user_id":` + quote(user) + "},"
}

// Body returns the body of the next main request.
func (a *Agent) Body() []byte { return a.body("") }

// body puts the last cache marker on the last message of a role, or of any if empty.
func (a *Agent) body(markedRole string) []byte {
	model := a.traits()
	messages := a.view(model.SystemRole)
	marked, size := -1, 4096+len(a.System)
	for i, m := range messages {
		if n := len(m.blocks); n > 0 && m.blocks[n-1].kind != thinkingBlock && (markedRole == "" || m.role == markedRole) {
			marked = i
		}
		size += 64 + len(m.raw)
		for _, b := range m.blocks {
			size += len(b.raw) + 1
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, size))
	out.WriteString(`{"model":` + quote(a.Model) + `,"messages":[`)
	for i, m := range messages {
		if i > 0 {
			out.WriteByte(',')
		}
		a.writeMessage(out, m, i == marked && a.Markers != NoMarkers)
	}
	thinking, effort := `{"type":"adaptive","display":"updates"}`, `"output_config":{"effort":"high"},`
	if model.Prefill { // the models before 4.6 think only in manual mode
		thinking, effort = `{"type":"enabled","budget_tokens":16000}`, ""
	}
	fmt.Fprintf(out, `],"system":[%s],"tools":[%s],%s"max_tokens":32000,"thinking":%s,`+
		`"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]},%s"stream":%t}`,
		a.system(), a.tools(), a.metadata(), thinking, effort, !a.NoStream)
	return out.Bytes()
}

func (a *Agent) writeMessage(out *bytes.Buffer, m message, marked bool) {
	if m.raw != "" {
		out.WriteString(m.raw)
		return
	}
	out.WriteString(`{"role":"` + m.role + `","content":`)
	if len(m.blocks) == 1 && m.blocks[0].text != "" && !marked {
		raw := m.blocks[0].raw
		out.WriteString(raw[len(textOpening) : len(raw)-1])
	} else {
		out.WriteByte('[')
		for j, b := range m.blocks {
			if j > 0 {
				out.WriteByte(',')
			}
			if marked && j == len(m.blocks)-1 {
				b.raw = a.marked(b.raw)
			}
			out.WriteString(b.raw)
		}
		out.WriteByte(']')
	}
	out.WriteString(m.extra + "}")
}

// view returns the history as the current model gets it.
func (a *Agent) view(systemRole bool) []message {
	messages := make([]message, 0, len(a.history))
	for _, m := range a.history {
		if m.model != "" && m.model != a.Model {
			m.blocks = withoutThinking(m.blocks)
		}
		switch n := len(messages); {
		case m.model != "" && len(m.blocks) == 0:
		case systemRole || m.role == roleAssistant || m.raw != "":
			messages = append(messages, m)
		case m.role == roleSystem && n > 0 && messages[n-1].role == roleUser:
			for _, b := range m.blocks {
				if b.text != "" {
					messages[n-1].blocks = inject(messages[n-1].blocks, reminder(b.text))
				}
			}
		case m.role == roleUser:
			messages = append(messages, message{role: roleUser, blocks: inlineMidWork(m.blocks)})
		}
	}
	return messages
}

func inlineMidWork(blocks []block) []block {
	var out []block
	for _, b := range blocks {
		if b.kind == midWorkBlock {
			out = inject(out, b.text)
		} else {
			out = append(out, b)
		}
	}
	return out
}

// inject adds a reminder as the client does for a model without the system role:
// inside a final tool result, else as a block of its own, before a final prompt.
func inject(blocks []block, text string) []block {
	blocks = slices.Clone(blocks)
	at := len(blocks)
	if at > 0 {
		switch last := blocks[at-1]; {
		case last.kind == resultBlock && last.result.Content == "":
			result := *last.result
			result.Text += "\n\n" + text
			blocks[at-1] = newResult(result)
			return blocks
		case last.kind == promptBlock:
			at--
		}
	}
	return slices.Insert(blocks, at, newText(textBlock, text))
}

// Request classes, as the hint header names them.
const (
	classMain       = "main"
	classAuxiliary  = "auxiliary"
	classCompaction = "compaction"
)

func (a *Agent) header(class string) http.Header {
	header := http.Header{}
	set := func(name, value string, when bool) {
		if when && value != "" {
			header.Set(name, value)
		}
	}
	for name, value := range map[string]string{
		"Accept": "application/json", "Content-Type": "application/json", "Anthropic-Version": "2023-06-01", "Anthropic-Beta": betas,
		"X-App": "cli", "User-Agent": "claude-cli/" + clientVersion + " (external, sdk-cli)",
	} {
		header.Set(name, value)
	}
	set("Authorization", "Bearer "+a.Token, a.Token != "")
	set("X-Claude-Code-Session-Id", a.SessionID, !a.NoIDHeaders)
	set("X-Claude-Code-Agent-Id", a.AgentID, !a.NoIDHeaders)
	if a.Hints {
		main, sub := class == classMain, class == classMain && a.AgentID != ""
		set("X-Claude-Code-Request-Class", class, true)
		set("X-Claude-Code-Request-Class", "subagent", sub)
		set("X-Claude-Code-Agent-Type", "general-purpose", sub)
		set("X-Claude-Code-Prompt-Id", uuid.NewSHA1(uuid.Nil, fmt.Append(nil, a.SessionID, a.prompts)).String(), main)
		set("X-Claude-Code-Compaction", "manual", class == classCompaction)
		set("X-Claude-Code-Context-Compacted", "manual", main && a.compacted)
	}
	if a.Clock != nil {
		header.Set("Date", a.Clock().UTC().Format(http.TimeFormat))
	}
	for name, values := range a.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}
