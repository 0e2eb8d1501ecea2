package simulator

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/zeebo/xxh3"
)

// params are the members of a request besides its prompt.
type params struct {
	MaxTokens         *int           `json:"max_tokens"`
	Metadata          object         `json:"metadata"`
	Thinking          object         `json:"thinking"`
	ToolChoice        object         `json:"tool_choice"`
	OutputConfig      object         `json:"output_config"`
	ContextManagement object         `json:"context_management"`
	Thread            object         `json:"thread"`
	Speed             string         `json:"speed"`
	CacheControl      jsontext.Value `json:"cache_control"`
	Compaction        jsontext.Value `json:"compaction"`
	Temperature       jsontext.Value `json:"temperature"`
	TopP              jsontext.Value `json:"top_p"`
	TopK              jsontext.Value `json:"top_k"`
}

// parser parses requests, and remembers their parts by hash because each
// request repeats most of the one before.
type parser struct {
	bytesPerToken float64
	last          atomic.Pointer[scanned]

	mu    sync.Mutex
	known *simplelru.LRU[partKey, parsedPart]
	bytes int // the raw size of all that is known
}

type partKey struct {
	kind string
	hash xxh3.Uint128
}

type parsedPart struct {
	value any
	size  int
}

func newParser(bytesPerToken float64) *parser {
	p := &parser{bytesPerToken: bytesPerToken}
	p.known, _ = simplelru.NewLRU(maxParsedEntries, func(_ partKey, part parsedPart) { p.bytes -= part.size })
	return p
}

// remembered decodes values of type T with parse, once for each distinct text.
// It adds the place of each to spans, unless that is nil.
func remembered[T any](p *parser, kind string, parse func(jsontext.Value) (T, error), spans *[]span) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, out *T) error {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if end := int(dec.InputOffset()); spans != nil {
			*spans = append(*spans, span{end - len(raw), end})
		}
		key := partKey{kind, xxh3.Hash128(raw)}
		p.mu.Lock()
		part, ok := p.known.Get(key)
		p.mu.Unlock()
		if ok {
			*out, _ = part.value.(T)
			return nil
		}
		if *out, err = parse(raw); err != nil {
			return err
		}
		p.remember(key, parsedPart{*out, len(raw)})
		return nil
	})
}

func (p *parser) remember(key partKey, part parsedPart) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known.Contains(key) {
		return
	}
	p.known.Add(key, part)
	for p.bytes += part.size; p.bytes > maxParsedBytes; {
		p.known.RemoveOldest()
	}
}

// scan fills req from all of body, and returns where each message lies.
func (p *parser) scan(body []byte, req *Request) ([]span, *rejection) {
	var spans []span
	var wire struct {
		Model    string    `json:"model"`
		Stream   bool      `json:"stream"`
		System   []Block   `json:"system"`
		Tools    []Tool    `json:"tools"`
		Messages []Message `json:"messages"`
		Params   params    `json:",embed"`
	}
	err := json.Unmarshal(body, &wire, json.WithUnmarshalers(json.JoinUnmarshalers(
		remembered(p, "system", p.content, nil), remembered(p, "tools", p.tools, nil), remembered(p, "message", p.message, &spans))))
	if err != nil {
		return nil, describeParseError(body, err)
	}
	req.Model, req.Stream, req.params = wire.Model, wire.Stream, wire.Params
	req.System, req.Tools, req.Messages = wire.System, wire.Tools, wire.Messages
	return spans, nil
}

func describeParseError(body []byte, err error) *rejection {
	const notJSON = "The request body is not valid JSON: "
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case !utf8.Valid(body):
			return invalid(notJSON + "str is not valid UTF-8")
		case strings.Contains(syntax.Error(), "surrogate"):
			return invalid(notJSON + "no low surrogate in string")
		default:
			return invalid(notJSON+"%v at byte %d", syntax.Err, syntax.ByteOffset)
		}
	}
	path, cause := "body", "Input has the wrong type"
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.JSONPointer != "" {
			path = strings.ReplaceAll(string(semantic.JSONPointer[1:]), "/", ".")
		}
		if semantic.Err != nil {
			cause = semantic.Err.Error()
		}
	}
	return invalid("%s: %s", path, cause)
}

func (p *parser) tools(raw jsontext.Value) ([]Tool, error) {
	var list []object
	if json.Unmarshal(raw, &list) != nil {
		return nil, errors.New("should be a valid list of objects")
	}
	tools := make([]Tool, len(list))
	for i, o := range list {
		ttls, err := parseMarker(o["cache_control"])
		if err != nil {
			return nil, err
		}
		o = o.without("cache_control")
		tools[i] = Tool{
			Name: o.text("name"), Type: o.text("type"), Deferred: o.flag("defer_loading"),
			hash: canonical(o), tokens: blockOverhead + p.textTokens(len(encode(o))), ttls: ttls,
		}
	}
	return tools, nil
}

func (p *parser) message(raw jsontext.Value) (Message, error) {
	o := decode[object](raw)
	m := Message{Role: o.text("role"), clearAt: o.text("clear_at")}
	if m.Role != roleUser && m.Role != roleAssistant && m.Role != roleSystem {
		return m, errors.New("role: Input should be 'user', 'assistant' or 'system'")
	}
	if !present(o["content"]) {
		return m, errors.New("content: Field required")
	}
	if present(o["output_config"]) {
		m.outputConfig = canonical(o["output_config"])
	}
	var err error
	m.Content, err = p.content(o["content"])
	return m, err
}

// content parses a string or a list of blocks. The empty string has no blocks.
func (p *parser) content(raw jsontext.Value) ([]Block, error) {
	var list []object
	switch {
	case !present(raw) || string(raw) == `""`:
	case raw.Kind() == '"':
		list = []object{{"type": encode(typeText), typeText: raw}}
	case json.Unmarshal(raw, &list) != nil:
		return nil, errors.New("content: Input should be a valid string or list of blocks")
	}
	blocks := make([]Block, len(list))
	for i, o := range list {
		var err error
		if blocks[i], err = p.block(o); err != nil {
			return nil, fmt.Errorf("content.%d.%w", i, err)
		}
	}
	return blocks, nil
}

func requiredMembers(blockType string) []string {
	switch blockType {
	case "":
		return []string{"type"}
	case typeText:
		return []string{typeText}
	case typeThinking:
		return []string{typeThinking, "signature"}
	case typeRedacted:
		return []string{"data"}
	case typeToolUse:
		return []string{"id", "name"}
	case typeToolResult:
		return []string{"tool_use_id"}
	case typeReference:
		return []string{"tool_name"}
	}
	return nil
}

func (p *parser) block(o object) (Block, error) {
	b := Block{Type: o.text("type")}
	for _, name := range requiredMembers(b.Type) {
		if o[name].Kind() != '"' {
			return b, fmt.Errorf("%s: Field required", name)
		}
	}
	own, err := parseMarker(o["cache_control"])
	if err != nil {
		return b, err
	}
	o = o.without("cache_control")
	if b.Type == typeToolResult || b.Type == typeSearch {
		if b.Content, err = p.content(o["content"]); err != nil {
			return b, err
		}
		delete(o, "content")
	}
	b.readMembers(o)
	if b.Type == typeToolUse && b.Input.Kind() != '{' {
		return b, errors.New("input: Input should be a valid dictionary")
	}
	b.seal, b.sealed = openSeal(b.Signature)
	b.hash = canonical(o)
	p.measure(&b, o)
	for i := range b.Content {
		inner := &b.Content[i]
		b.hash = chain(b.hash, inner.hash)
		b.tokens, b.pages = b.tokens+inner.tokens, b.pages+inner.pages
		b.images, b.ttls = append(b.images, inner.images...), append(b.ttls, inner.ttls...)
	}
	b.ttls = append(b.ttls, own...)
	b.cacheHash = b.hash
	if b.Input != nil {
		b.cacheHash = chain(b.hash, xxh3.Hash(b.Input))
	}
	return b, nil
}

func (b *Block) readMembers(o object) {
	switch b.Type {
	case typeText:
		b.Text, b.cites = o.text(typeText), decode[[]citation](o["citations"])
	case typeThinking:
		b.Text, b.Signature = o.text(typeThinking), o.text("signature")
	case typeRedacted:
		b.Signature = o.text("data")
	case typeCompaction:
		b.Text, b.Signature = o.text("content"), o.text("signature")
	case typeToolResult:
		b.ID, b.IsError, b.status, b.toolset = o.text("tool_use_id"), o.flag("is_error"), o.text("status"), o.text("toolset_name")
	case typeReference:
		b.Name = o.text("tool_name")
	case typeAddition, typeRemoval:
		tool := o.child("tool")
		b.change, b.Name = tool.text("type"), tool.text("name")+tool.child("definition").text("name")
	case typeDocument, typeSearch:
		b.citable = o.child("citations").flag("enabled")
		if source := o.child("source"); source.text("type") == typeText {
			b.opaque = source.text("data")
		}
	default:
		b.readCall(o)
	}
}

func (b *Block) readCall(o object) {
	switch {
	case b.Type == typeToolUse || b.isServerCall():
		b.ID, b.Name, b.toolset = o.text("id"), o.text("name"), o.text("toolset_name")
		b.Input = encode(o["input"])
	case b.isServerResult():
		b.ID, b.opaque = o.text("tool_use_id"), string(o["content"])
	}
}

// parseMarker returns the lifetime that a cache_control asks for, if there is one.
func parseMarker(raw jsontext.Value) ([]time.Duration, error) {
	if !present(raw) {
		return nil, nil
	}
	marker := decode[object](raw)
	if marker.text("type") != "ephemeral" {
		return nil, errors.New("cache_control.type: Input should be 'ephemeral'")
	}
	switch marker.text("ttl") {
	case "", "5m":
		return []time.Duration{shortTTL}, nil
	case "1h":
		return []time.Duration{time.Hour}, nil
	}
	return nil, errors.New("cache_control.ttl: Input should be '5m' or '1h'")
}
