package simulator

import (
	"net/http"
	"slices"
	"strings"
)

const (
	maxMessages = 100_000
	newVersion  = "2026-10-21"

	betaBinding     = "thinking-binding-controls-2026-08-01"
	betaClearAt     = "mid-conversation-system-clear-at-2026-08-21"
	betaInlineTools = "inline-tools-2026-09-15"
	betaToolChanges = "mid-conversation-tool-changes-2026-07-01"
	betaContext     = "context-management-2025-06-27"
	betaThreshold   = "compact-2026-01-12"
	betaOnDemand    = "compact-2026-09-04"
)

// checker applies the structure rules to one request.
type checker struct {
	*Request
	model    *Model
	counting bool // a count_tokens call, which needs no max_tokens and may end anywhere
}

func (c checker) check() *rejection {
	return firstOf(c.parameters, c.betas, c.thinkingParameters, c.ends, c.contents, c.systemMessages,
		c.toolPairs, c.toolNames, c.compactionBlocks, c.citations, c.media)
}

func (c checker) newVersion() bool { return c.Header.Get("Anthropic-Version") == newVersion }

func (c checker) parameters() *rejection {
	p := c.params
	choice := p.ToolChoice.text("type")
	switch {
	case p.Thread.text("type") == "continue":
		return &rejection{status: http.StatusNotFound, message: "The thread was not found.", code: "thread_not_found"}
	case len(c.Messages) == 0:
		return invalid("messages: at least one message is required")
	case len(c.Messages) > maxMessages:
		return invalid("messages: List should have at most %d items", maxMessages)
	case p.MaxTokens == nil && !c.counting:
		return invalid("max_tokens: Field required")
	case p.MaxTokens != nil && (*p.MaxTokens < 0 || *p.MaxTokens > c.model.MaxOutput):
		return invalid("max_tokens: %d is outside 0 to %d, the allowed number of output tokens for %s", *p.MaxTokens, c.model.MaxOutput, c.Model)
	case c.newVersion() && (present(p.Temperature) || present(p.TopP) || present(p.TopK)):
		return invalid("temperature, top_p, top_k: Extra inputs are not permitted")
	case c.model.NoForcedTool && (choice == "any" || choice == "tool"):
		return invalid("tool_choice: type %q is not supported for this model", choice)
	}
	return nil
}

func (c checker) betas() *rejection {
	p := c.params
	switch {
	case p.ContextManagement != nil && !c.hasBeta(betaContext) && !c.hasBeta(betaThreshold):
		return invalid("context_management: Extra inputs are not permitted")
	case present(p.Compaction) && !c.hasBeta(betaOnDemand):
		return invalid("compaction: Extra inputs are not permitted")
	case present(p.Compaction) && p.ContextManagement != nil:
		return invalid("compaction cannot be combined with context_management")
	}
	for i, edit := range decode[[]object](p.ContextManagement["edits"]) {
		if i > 0 && edit.text("type") == clearThinking {
			return invalid("context_management.edits: `%s` must be listed first", clearThinking)
		}
	}
	return nil
}

func (c checker) thinkingParameters() *rejection {
	mode := c.thinkingMode()
	if mode != "" && c.model.ThinkingModes != nil && !slices.Contains(c.model.ThinkingModes, mode) {
		return invalid("\"thinking.type.%s\" is not supported for this model.", mode)
	}
	if present(c.params.Thinking["block_binding"]) && (!c.hasBeta(betaBinding) || (mode != "adaptive" && mode != manualThinking)) {
		return invalid("thinking.%s.block_binding: Extra inputs are not permitted", mode)
	}
	if i := c.turnOpening(); mode == manualThinking && i < len(c.Messages) {
		if content := c.Messages[i].Content; len(content) > 0 && !content[0].IsThinking() {
			return invalid("messages.%d.content.0.type: Expected `thinking` or `redacted_thinking`, but found `%s`. "+
				"When `thinking` is enabled, a final `assistant` message must start with a thinking block.", i, content[0].Type)
		}
	}
	return nil
}

// ends checks the first and the last message.
func (c checker) ends() *rejection {
	for _, m := range c.Messages {
		if m.Role == roleAssistant && (len(m.Content) == 0 || m.Content[0].Type != typeCompaction) {
			return invalid("messages: first message must use the \"user\" role")
		}
		if m.Role != roleSystem {
			break
		}
	}
	last := c.lastIndex(roleAssistant)
	if c.counting || last <= c.lastIndex(roleUser) || present(c.params.Compaction) {
		return nil
	}
	var final Block
	if content := c.Messages[last].Content; len(content) > 0 {
		final = content[len(content)-1]
	}
	switch {
	case final.isServerCall() || final.isServerResult() || final.Type == typeCompaction:
		return nil // a paused turn is continued by resending it
	case !c.model.Prefill:
		return invalid("This model does not support assistant message prefill. The conversation must end with a user message.")
	case final.Type == typeText && strings.TrimRight(final.Text, " \t\r\n") != final.Text:
		return invalid("messages: final assistant content cannot end with trailing whitespace")
	}
	return nil
}

func (c checker) contents() *rejection {
	for j := range c.System {
		if problem := c.blockProblem(&c.System[j], roleSystem); problem != "" {
			return invalid("system.%d: %s", j, problem)
		}
	}
	for i, m := range c.Messages {
		if problem := c.messageProblem(i); problem != "" {
			return invalid("messages.%d: %s", i, problem)
		}
		for j := range m.Content {
			if problem := c.blockProblem(&m.Content[j], m.Role); problem != "" {
				return invalid("messages.%d.content.%d: %s", i, j, problem)
			}
		}
	}
	return nil
}

func (c checker) messageProblem(i int) string {
	m, final := c.Messages[i], i == len(c.Messages)-1
	switch {
	case m.Role == roleUser && len(m.Content) == 0:
		return "user messages must have non-empty content"
	case m.Role != roleAssistant:
	case len(m.Content) == 0 && !final:
		return "all messages must have non-empty content except for the optional final assistant message"
	case len(m.Content) > 0 && m.Content[len(m.Content)-1].IsThinking() && (final || c.Messages[i+1].Role != roleAssistant):
		return "The final block in an assistant message cannot be `thinking`."
	}
	return ""
}

// onlyRole is the one role whose messages may hold a type of block, if any.
func onlyRole(blockType string) string {
	switch blockType {
	case typeToolUse, typeThinking, typeRedacted, "server_tool_use":
		return roleAssistant
	case typeToolResult:
		return roleUser
	case typeAddition, typeRemoval:
		return roleSystem
	}
	return ""
}

func (c checker) blockProblem(b *Block, role string) string {
	if only := onlyRole(b.Type); only != "" && only != role {
		return "`" + b.Type + "` blocks can only be in `" + only + "` messages"
	}
	switch {
	case b.Type == typeText:
		return c.textProblem(b, role)
	case b.Type == typeToolResult:
		return c.resultProblem(b)
	case b.IsThinking() && b.ttls != nil:
		return b.Type + ".cache_control: Extra inputs are not permitted"
	case b.Type == typeDocument && role == roleAssistant && c.newVersion():
		return "`document` blocks are not permitted in `assistant` messages"
	}
	return ""
}

func (c checker) textProblem(b *Block, role string) string {
	switch {
	case b.Text == "" && b.ttls != nil:
		return "cache_control cannot be set for empty text blocks"
	case b.Text == "":
		return "text content blocks must be non-empty"
	case role != "" && strings.TrimSpace(b.Text) == "":
		return "text content blocks must contain non-whitespace text"
	case len(b.cites) > 0 && role == roleUser && c.newVersion():
		return "citations are not permitted on user text"
	}
	return ""
}

func (c checker) resultProblem(b *Block) string {
	switch {
	case b.IsError && b.status != "":
		return "`status` and `is_error` cannot both be set"
	case !slices.Contains([]string{"", statusRunning, "completed", "failed"}, b.status):
		return "status: Input should be 'running', 'completed' or 'failed'"
	case b.IsError && len(b.Content) == 0:
		return "content cannot be empty if `is_error` is true"
	}
	references, searches := hasType(b.Content, typeReference), hasType(b.Content, typeSearch)
	for i := range b.Content {
		switch inner := &b.Content[i]; {
		case b.IsError && inner.Type != typeText:
			return "all content must be type `text` if `is_error` is true"
		case references && inner.Type != typeReference:
			return "Tool definitions/code execution functions cannot be mixed with other content"
		case searches && inner.Type != typeSearch:
			return "if any blocks in a tool result are of type `search_result`, all blocks must be of that type"
		case inner.Type == typeText && inner.Text == "":
			return c.textProblem(inner, "") // a command may print only white space, but not an empty block
		}
	}
	return ""
}

// eachBlock visits the messages' blocks, each before those inside it, until one
// is rejected.
func (r *Request) eachBlock(visit func(i, j int, b *Block) *rejection) *rejection {
	for i, m := range r.Messages {
		for j := range m.Content {
			b := &m.Content[j]
			rej := visit(i, j, b)
			for k := 0; rej == nil && k < len(b.Content); k++ {
				rej = visit(i, j, &b.Content[k])
			}
			if rej != nil {
				return rej
			}
		}
	}
	return nil
}

func (c checker) compactionBlocks() *rejection {
	blocks := c.Blocks(typeCompaction)
	signed := slices.IndexFunc(blocks, func(b Block) bool { return b.Signature != "" })
	if signed < 0 {
		return nil
	}
	switch b := blocks[signed]; {
	case len(blocks) > 1:
		return invalid("A signed `compaction` block must be the only one in the request.").withCode("compaction_block_ambiguous")
	case len(c.Messages[0].Content) == 0 || c.Messages[0].Content[0].Type != typeCompaction:
		return invalid("A signed `compaction` block must be first in the request.").withCode("compaction_block_misplaced")
	case !b.sealed:
		return invalid("messages.0.content.0: Invalid `signature` in `compaction` block").withCode("compaction_signature_invalid")
	case b.seal.Text != chainText(0, b.Text):
		return invalid("messages.0.content.0: The `compaction` block's content was changed.").withCode("compaction_content_mismatch")
	}
	return nil
}

// citations checks that each citation's index names a source that precedes it.
func (c checker) citations() *rejection {
	var documents, citable, searches int
	return c.eachBlock(func(i, j int, b *Block) *rejection {
		switch b.Type {
		case typeSearch:
			searches++
		case typeDocument:
			if documents++; b.citable {
				citable++
			}
			if citable != 0 && citable != documents {
				return invalid("messages.%d.content.%d: Citations must be either enabled or disabled on all `document` blocks.", i, j)
			}
		}
		for k, cite := range b.cites {
			if n := cite.Document; n != nil && (*n < 0 || *n >= documents) {
				return invalid("messages.%d.content.%d.citations.%d: Invalid document index %d", i, j, k, *n)
			}
			if n := cite.SearchResult; n != nil && (*n < 0 || *n >= searches) {
				return invalid("messages.%d.content.%d.citations.%d: Invalid search result index %d", i, j, k, *n)
			}
		}
		return nil
	})
}

func (c checker) media() *rejection {
	var images, pages, longest int
	for _, m := range c.Messages {
		for j := range m.Content {
			pages += m.Content[j].pages
			for _, p := range m.Content[j].images {
				images, longest = images+1, max(longest, p.width, p.height)
			}
		}
	}
	most, edge := 600, 8000
	if c.model.Window <= 200_000 {
		most = 100
	}
	if images > 20 {
		edge = 2000
	}
	switch {
	case images+pages > most:
		return invalid("too many images and documents: %d + %d > %d", images, pages, most)
	case longest > edge:
		return invalid("At least one of the image dimensions exceed max allowed size: %d pixels", edge)
	}
	return nil
}
