package simulator

import "slices"

// systemMessages checks where messages with the role "system" sit and what they hold.
func (c checker) systemMessages() *rejection {
	for i, m := range c.Messages {
		if m.Role != roleSystem {
			if m.clearAt != "" {
				return invalid("messages.%d.clear_at: Extra inputs are not permitted", i)
			}
			continue
		}
		for _, problem := range []string{c.systemContentProblem(m), c.placementProblem(i), c.clearAtProblem(m)} {
			if problem != "" {
				return invalid("messages.%d: %s", i, problem)
			}
		}
	}
	return nil
}

func (c checker) systemContentProblem(m Message) string {
	if !c.model.SystemRole {
		return "role 'system' is not supported on this model"
	}
	if len(m.Content) == 0 && m.outputConfig == 0 {
		return "system content must contain at least one block"
	}
	for j := range m.Content {
		b := &m.Content[j]
		byName := b.change != "tool_definition" && c.hasBeta(betaToolChanges)
		if (b.Type == typeAddition || b.Type == typeRemoval) && !byName && !c.hasBeta(betaInlineTools) {
			return "`" + b.Type + "` requires the `" + betaInlineTools + "` value in the `anthropic-beta` header"
		}
	}
	return ""
}

// neighbour is the nearest message in a direction that is not a system message,
// so that adjacent ones are judged as a group.
func (c checker) neighbour(i, step int) Message {
	for ; i >= 0 && i < len(c.Messages); i += step {
		if c.Messages[i].Role != roleSystem {
			return c.Messages[i]
		}
	}
	return Message{}
}

func (c checker) placementProblem(i int) string {
	m := c.Messages[i]
	if len(m.Content) == 0 {
		return "" // an effort change may sit anywhere
	}
	before := c.neighbour(i, -1)
	paused := before.Role == roleAssistant && len(before.Content) > 0 && before.Content[len(before.Content)-1].isServerResult()
	switch {
	case before.Role != roleUser && !paused:
		return "role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
	case c.neighbour(i, 1).Role == roleUser:
		return "role 'system' must precede an 'assistant' message or end the array"
	case paused && (m.Has(typeAddition) || m.Has(typeRemoval)):
		return "tool changes cannot directly follow a paused turn"
	}
	return ""
}

func (c checker) clearAtProblem(m Message) string {
	switch {
	case m.clearAt == "":
	case !c.hasBeta(betaClearAt):
		return "clear_at: Extra inputs are not permitted"
	case m.clearAt != "next_user_message":
		return "clear_at: Input should be 'next_user_message'"
	case m.outputConfig != 0 || slices.ContainsFunc(m.Content, func(b Block) bool { return b.Type != typeText || b.ttls != nil }):
		return "a message with `clear_at` may hold only text, without `cache_control` or `output_config`"
	}
	return ""
}
