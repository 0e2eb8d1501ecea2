package simulator

import (
	"slices"
	"strings"
	"time"
)

const attributionPrefix = "x-anthropic-billing-header:"

// prompt is a valid request as the model reads it.
type prompt struct {
	checker
	binding
	positions []position
	tokens    int
	dropped   []Transformation
	markers   []marker

	content uint64 // the last position's content hash
	setting uint64 // hash of the parameters that the cache depends on from here
	run     string // the last position's block type
}

// position is a tool or block, and the prefix that ends with it.
type position struct {
	content   uint64 // hash of the prefix
	key       uint64 // content with the account, model and parameters
	tokens    int    // of the prefix
	step      int    // as the cache's look-back counts: a run of calls or of results is one
	cacheable bool
}

// read checks a request and lays out its prompt.
func read(c checker) (*prompt, *rejection) {
	p := &prompt{checker: c}
	return p, firstOf(c.check, c.checkLatestThinking, p.layOut, p.checkMarkers)
}

func (p *prompt) add(blockType string, hash uint64, tokens int, ttls []time.Duration) {
	p.content, p.tokens = chain(p.content, hash), p.tokens+tokens
	next := position{content: p.content, key: chain(p.setting, p.content), tokens: p.tokens,
		cacheable: blockType != typeThinking && blockType != typeRedacted && blockType != ""}
	if n := len(p.positions); n > 0 {
		next.step = p.positions[n-1].step
	}
	if blockType != p.run || (blockType != typeToolUse && blockType != typeToolResult) {
		next.step++
	}
	for _, ttl := range ttls {
		p.markers = append(p.markers, marker{len(p.positions), ttl})
	}
	p.positions, p.run = append(p.positions, next), blockType
}

func (p *prompt) layOut() *rejection {
	var images, citations bool
	_ = p.eachBlock(func(_, _ int, b *Block) *rejection {
		images, citations = images || b.images != nil, citations || b.citable
		return nil
	})
	p.positions = make([]position, 0, len(p.Tools)+2*len(p.Messages))
	p.setting = chainText(chainText(0, p.Key), p.model.ID)
	for _, tool := range p.Tools {
		if !tool.Deferred {
			p.head = chain(p.head, tool.hash)
			p.add("tool", tool.hash, tool.tokens, tool.ttls)
		}
	}
	p.setting = chain(p.setting, canonical([]any{p.params.Speed, citations}))
	for j := range p.System {
		b := &p.System[j]
		if j > 0 || !strings.HasPrefix(b.Text, attributionPrefix) || strings.Contains(b.Text, "\n") {
			p.head = chain(p.head, b.hash)
			p.add(b.Type, b.hash, b.tokens, b.ttls)
		}
	}
	thinking := p.params.Thinking.without("block_binding", "display")
	p.setting = chain(p.setting, canonical([]any{p.params.ToolChoice, thinking, p.params.OutputConfig["effort"], images}))
	return p.layOutMessages()
}

func (p *prompt) layOutMessages() *rejection {
	first, block := p.start()
	lastUser, thinkingFrom := p.lastIndex(roleUser), 0
	if !p.keepsOldThinking() {
		thinkingFrom = p.turnOpening()
	}
	path, role := place{message: -1}, ""
	for i, m := range p.Messages {
		if m.Role != role && (m.Role != roleSystem || i == 0) {
			path, role = place{message: path.message + 1}, m.Role
		}
		if m.Role == roleSystem && i >= first {
			p.history = chain(chainText(p.history, m.clearAt), m.outputConfig)
		}
		for j := range m.Content {
			if i > first || (i == first && j >= block) {
				hidden := (m.clearAt != "" && i < lastUser) || (m.Content[j].IsThinking() && i < thinkingFrom)
				if rej := p.layOutBlock(m, j, path, hidden); rej != nil {
					return rej
				}
			}
			path.block++
		}
	}
	return nil
}

// layOutBlock adds m.Content[j]. A hidden block is checked and bound, but neither
// read nor billed.
func (p *prompt) layOutBlock(m Message, j int, path place, hidden bool) *rejection {
	b := &m.Content[j]
	if b.IsThinking() {
		if kept, rej := p.admit(m.Content, j, path); !kept {
			return rej
		}
	}
	loaded, loadedTokens := p.loadedBy(b)
	p.advance(m.Role, b, loaded)
	if hidden {
		return nil
	}
	blockType := b.Type
	if m.clearAt != "" {
		blockType = "" // takes no cache marker
	}
	p.add(blockType, chain(chainText(b.cacheHash, m.Role), loaded), b.size(p.model)+loadedTokens, b.ttls)
	return nil
}

// advance moves the binding past a block, which loads the tools hashed in loaded.
func (s *binding) advance(role string, b *Block, loaded uint64) {
	switch {
	case b.IsThinking():
	case b.Type == typeCompaction && b.sealed:
		s.history = b.seal.History // it stands for the history that it summarises
	case b.Type == typeCompaction && b.Text != "":
		s.history, s.previous = b.hash, seal{}
	case b.Type != typeText || strings.TrimSpace(b.Text) != "": // blank text cannot be sent back
		s.history = chain(chain(chainText(s.history, role), b.hash), loaded)
	}
}

// loadedBy gives the hash and size of the deferred tools that a block refers to,
// whose definitions the model reads at that place.
func (p *prompt) loadedBy(b *Block) (hash uint64, tokens int) {
	if b.Type == typeReference || (b.Type == typeAddition && b.change == typeReference) {
		if i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Deferred && t.Name == b.Name }); i >= 0 {
			return p.Tools[i].hash, p.Tools[i].tokens
		}
	}
	for i := range b.Content {
		if h, n := p.loadedBy(&b.Content[i]); n > 0 {
			hash, tokens = chain(hash, h), tokens+n
		}
	}
	return hash, tokens
}

type tipKey struct{ key, conversation string }

// tip is the end of a conversation's last accepted prompt.
type tip struct {
	positions int
	content   uint64
}

// extend reports whether p is a conversation's first prompt or starts with its
// last one, and makes p the last.
func (s *Simulator) extend(conversation string, p *prompt) bool {
	key := tipKey{p.Key, conversation}
	last, _ := s.tips.Get(key)
	s.tips.Add(key, tip{len(p.positions), p.content})
	return last.positions == 0 || (last.positions <= len(p.positions) && p.positions[last.positions-1].content == last.content)
}
