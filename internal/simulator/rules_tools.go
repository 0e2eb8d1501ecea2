package simulator

import (
	"slices"
	"strings"
)

const (
	statusRunning = "running"
	waitTool      = "wait_20261101"
)

// pairing follows calls and results through the messages.
type pairing struct {
	calls    map[string]*Block // every call so far
	answered map[string]bool   // true once a call's last result has come; false while it runs
	open     []string          // calls that the next user message must answer
	openedAt int
	server   []*Block // server calls without a result
	spoken   bool     // the current user messages already hold something other than results
	async    bool
}

func (c checker) toolPairs() *rejection {
	p := pairing{calls: map[string]*Block{}, answered: map[string]bool{}}
	previous := ""
	for i, m := range c.Messages {
		if m.Role == roleSystem {
			continue // judged by its own placement rules
		}
		if m.Role == roleAssistant && previous == roleUser {
			if rej := p.missing(); rej != nil {
				return rej
			}
			p.spoken = false
		}
		visit := p.userBlock
		if m.Role == roleAssistant {
			visit = p.assistantBlock
		}
		for j := range m.Content {
			if rej := visit(i, j, &m.Content[j]); rej != nil {
				return rej
			}
		}
		previous = m.Role
	}
	return c.finishPairs(&p)
}

func (c checker) finishPairs(p *pairing) *rejection {
	if present(c.params.Compaction) && (len(p.open) > 0 || p.async) {
		return invalid("Cannot compact a conversation with open or asynchronous tool calls.").withCode("compaction_incomplete_turn")
	}
	if p.async && !slices.ContainsFunc(c.Tools, func(t Tool) bool { return t.Type == waitTool }) {
		return invalid("tools: a `tool_result` with status `running` requires the `%s` tool", waitTool)
	}
	return p.missing()
}

func (p *pairing) missing() *rejection {
	if len(p.open) == 0 {
		return nil
	}
	return invalid("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
		"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", p.openedAt, strings.Join(p.open, ", "))
}

func (p *pairing) assistantBlock(i, j int, b *Block) *rejection {
	switch {
	case b.Type == typeToolUse || b.isServerCall():
		if p.calls[b.ID] != nil {
			return invalid("messages.%d.content.%d: `tool_use` ids must be unique", i, j)
		}
		p.calls[b.ID] = b
		if b.Type == typeToolUse {
			p.open, p.openedAt = append(p.open, b.ID), i
		} else {
			p.server = append(p.server, b)
		}
	case b.isServerResult() && b.ID != "":
		k := slices.Index(p.server, p.calls[b.ID])
		if k < 0 {
			return invalid("messages.%d.content.%d: unexpected `tool_use_id` found in `%s` blocks: %s. "+
				"Each `%[3]s` block must have a corresponding `server_tool_use` block before it.", i, j, b.Type, b.ID)
		}
		p.server = slices.Delete(p.server, k, k+1)
	}
	return nil
}

func (p *pairing) userBlock(i, j int, b *Block) *rejection {
	if b.Type == typeToolResult {
		return p.result(i, j, b)
	}
	if rej := p.missing(); rej != nil {
		return rej
	}
	if len(p.server) > 0 {
		return invalid("messages.%d: `%s` tool use with id `%s` was found without a corresponding `%[2]s_tool_result` block",
			i, p.server[0].Name, p.server[0].ID)
	}
	p.spoken = true
	return nil
}

func (p *pairing) result(i, j int, b *Block) *rejection {
	k := slices.Index(p.open, b.ID)
	finished, started := p.answered[b.ID]
	switch {
	case finished:
		return invalid("messages.%d.content.%d: each tool_use must have a single result. Found multiple `tool_result` blocks with id: %s", i, j, b.ID)
	case k < 0 && !started:
		return invalid("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
			"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", i, j, b.ID)
	case p.spoken:
		return invalid("messages.%d.content.%d: `tool_result` blocks must come before any other content", i, j)
	case b.toolset != p.calls[b.ID].toolset:
		return invalid("messages.%d.content.%d: `toolset_name` must match that of the `tool_use` block", i, j)
	}
	if k >= 0 {
		p.open = slices.Delete(p.open, k, k+1)
	}
	p.answered[b.ID] = b.status != statusRunning
	p.async = p.async || b.status == statusRunning
	return nil
}

// toolNames checks the tool list and all that refers to it by name.
func (c checker) toolNames() *rejection {
	known := make(map[string]bool, len(c.Tools))
	for i, tool := range c.Tools {
		if tool.Name != "" && known[tool.Name] {
			return invalid("tools: Tool names must be unique.")
		}
		if tool.Deferred && tool.ttls != nil {
			return invalid("tools.%d: a tool with defer_loading=true cannot have cache_control", i)
		}
		known[tool.Name] = true
	}
	if len(c.Tools) > 0 && !slices.ContainsFunc(c.Tools, func(t Tool) bool { return !t.Deferred }) {
		return invalid("At least one tool must have defer_loading=false. All tools cannot be deferred.")
	}
	return c.eachBlock(func(i, j int, b *Block) *rejection {
		switch {
		case b.change == "tool_definition":
			known[b.Name] = true
		case b.Type == typeReference && !known[b.Name]:
			return invalid("Tool reference '%s' not found in available tools", b.Name)
		case b.change == typeReference && !known[b.Name]:
			return invalid("messages.%d.content.%d: Tool reference '%s' not found in available tools", i, j, b.Name).
				withCode("tool_reference_unresolved")
		}
		return nil
	})
}
