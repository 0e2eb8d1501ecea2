package simulator

import (
	"fmt"
	"slices"
)

const (
	manualThinking = "enabled"
	clearThinking  = "clear_thinking_20251015"
)

// Transformation is an entry of a reply's input_transformations.
type Transformation struct {
	Type   string `json:"type"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// binding is what a thinking block at some point of a prompt is bound to.
type binding struct {
	head, history uint64
	previous      seal // of the last thinking block that was kept
}

// checkLatestThinking rejects a last assistant message that holds only some of
// its thinking, or holds it edited or out of order.
func (c checker) checkLatestThinking() *rejection {
	i := c.lastIndex(roleAssistant)
	if i < 0 {
		return nil
	}
	content := c.Messages[i].Content
	next, count, at := uint8(0), uint8(0), -1
	intact := true
	for j := range content {
		if b := &content[j]; b.IsThinking() && b.sealed && intact {
			if next == count {
				next, count = 0, b.seal.Count // a client may join a paused turn's replies
			}
			intact = b.seal.Index == next && b.seal.Text == chainText(0, b.Text)
			next, at = next+1, j
		}
	}
	if intact && next == count {
		return nil
	}
	return invalid("messages.%d.content.%d: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "+
		"These blocks must remain as they were in the original response.", i, at)
}

// admit decides on the thinking block content[j]: it is kept, dropped or rejected.
func (p *prompt) admit(content []Block, j int, path place) (bool, *rejection) {
	b := &content[j]
	if !b.sealed || b.seal.Text != chainText(0, b.Text) {
		return false, invalid("%s: Invalid `signature` in `thinking` block", path)
	}
	reason := p.foreign(b.seal)
	if reason == "" && p.model.Binding && !p.bound(content, j) {
		if p.params.Thinking.child("block_binding").text("prefix_mismatch_behavior") != "drop_block" {
			return false, p.mismatch(path)
		}
		reason = "prefix"
	}
	if reason != "" {
		p.dropped = append(p.dropped, Transformation{"thinking_dropped", path.String(), reason + "_binding_mismatch"})
		return false, nil
	}
	p.previous = b.seal
	return true, nil
}

// foreign says why the model cannot read a block, if it cannot.
func (p *prompt) foreign(s seal) string {
	madeBy := func(id string) bool { return shortHash(id) == s.Model }
	switch {
	case !madeBy(p.model.ID) && !slices.ContainsFunc(p.model.Reads, madeBy):
		return "model"
	case p.model.AccountBound && s.Account != shortHash(p.Key):
		return "organization"
	}
	return ""
}

func (p *prompt) bound(content []Block, j int) bool {
	s := content[j].seal
	thinkingAt := func(k int) bool { return k >= 0 && k < len(content) && content[k].IsThinking() }
	return s.Head == p.head && s.History == p.history &&
		(p.previous.ID == 0 || s.Previous == p.previous.ID) &&
		(!s.TouchesPrevious || thinkingAt(j-1)) && (!s.TouchesNext || thinkingAt(j+1))
}

func (p *prompt) mismatch(path place) *rejection {
	rej := invalid("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
		"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".", path)
	if !p.hasBeta(betaBinding) {
		rej.message += " That setting requires the `" + betaBinding + "` value in the `anthropic-beta` header."
	}
	return rej
}

// place is a block's position as signature errors count it: with system messages
// and same-role neighbours folded into the message before.
type place struct{ message, block int }

func (p place) String() string { return fmt.Sprintf("messages.%d.content.%d", p.message, p.block) }

// keepsOldThinking reports whether earlier turns' thinking is part of the prompt.
func (c checker) keepsOldThinking() bool {
	return !c.model.ForgetsThinking || slices.ContainsFunc(decode[[]object](c.params.ContextManagement["edits"]),
		func(edit object) bool { return edit.text("type") == clearThinking && edit.text("keep") == "all" })
}
