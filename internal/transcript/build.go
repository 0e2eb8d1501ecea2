package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// What stands in where the API needs something and the transcript has nothing.
const (
	noContent = "(no content)"
	noResult  = "[The transcript holds no result for this call.]"
	summarise = "CRITICAL: Respond with TEXT ONLY. Summarise the conversation so far."
)

// position is the state of a conversation after some line: the last request, and what was said
// since its reply. Lines form a tree, so positions are values that share their past.
type position struct {
	thread *Thread
	after  *Request
	said   *saying
	at     time.Time
}

type saying struct {
	before *saying
	blocks []Block
}

func (p *position) say(blocks []Block) {
	if len(blocks) > 0 {
		p.said = &saying{p.said, blocks}
	}
}

func (s *saying) all() []Block {
	var parts [][]Block
	for ; s != nil; s = s.before {
		parts = append(parts, s.blocks)
	}
	slices.Reverse(parts)
	return slices.Concat(parts...)
}

// lane names the lines that may follow one another: the main conversation's, or one subagent's.
type lane struct {
	sidechain bool
	agent     string
}

type call struct {
	by       *Request
	id       string // unique in the file
	answered bool
}

type replyKey struct {
	thread *Thread
	id     string
}

// builder turns lines into threads.
type builder struct {
	threads []*Thread
	lines   map[string]position // by uuid
	last    map[lane]position
	replies map[replyKey]*Request
	// Results of parallel calls hang off different lines of one reply, so no single chain of
	// parents holds them all. They are matched by id instead.
	calls   map[string]*call
	ids     map[string]bool
	results map[*Request][]Block
	// compacted is where each thread stood at a compaction whose summary is yet to come.
	compacted map[*Thread]position
}

func newBuilder() *builder {
	return &builder{
		lines: map[string]position{}, last: map[lane]position{}, replies: map[replyKey]*Request{},
		calls: map[string]*call{}, ids: map[string]bool{}, results: map[*Request][]Block{}, compacted: map[*Thread]position{},
	}
}

func (b *builder) add(l *line) error {
	if l.UUID == "" && l.Type != "user" && l.Type != "assistant" {
		return nil // titles, snapshots and other bookkeeping
	}
	in := lane{}
	if l.Sidechain {
		in = lane{true, l.Agent}
	}
	if _, repeated := b.lines[l.UUID]; repeated {
		return nil // a resumed session writes lines again
	}
	p := b.before(l, in)
	switch {
	case l.Type == "user":
		b.user(&p, l)
	case l.Type == "assistant" && !l.synthetic():
		b.assistant(&p, l)
	case l.Type == "attachment":
		p.say(l.attached())
	case l.Subtype == "local_command":
		if output := texts(l.Content); output != "" {
			p.say([]Block{text(output)})
		}
	case l.Subtype == "compact_boundary":
		b.compacted[p.thread] = b.last[in]
		p.after, p.said = nil, nil
	}
	if at := l.time(); !at.IsZero() {
		p.at = at
	}
	b.last[in] = p
	if l.UUID != "" {
		b.lines[l.UUID] = p
	}
	if l.Type != "progress" {
		return nil
	}
	inner, err := l.inner()
	if inner == nil || inner.Type == "progress" {
		return err
	}
	return b.add(inner)
}

// before returns the position that a line continues. If its parent is not named or was lost, that
// is the last line of its lane.
func (b *builder) before(l *line, in lane) position {
	var parent string
	if decode(l.Parent, &parent) == nil {
		if p, ok := b.lines[parent]; ok && (p.thread.Agent != "") == in.sidechain {
			return p
		}
	}
	p := b.last[in]
	root := l.Parent.Kind() == 'n'
	// Early clients give subagents no id: each root is another one.
	if p.thread == nil || (root && in == lane{sidechain: true} && l.Type == "user") {
		p.thread = &Thread{}
		if in.sidechain {
			p.thread.Agent = cmp.Or(in.agent, fmt.Sprint("line-", l.number))
		}
		b.threads = append(b.threads, p.thread)
	}
	if root {
		return position{thread: p.thread}
	}
	return p
}

func (b *builder) user(p *position, l *line) {
	var said []Block
	for _, block := range blocks(l.message.Content, inPrompt) {
		if block.Type != ToolResult {
			said = append(said, block)
		} else if c := b.calls[block.ToolUseID]; c != nil && !c.answered {
			c.answered, block.ToolUseID = true, c.id
			b.results[c.by] = append(b.results[c.by], block)
		}
	}
	if from := b.compacted[p.thread]; l.Summary && from.after != nil && from.thread == p.thread {
		delete(b.compacted, p.thread)
		from.say([]Block{text(summarise)})
		r := request(from, l, l.UUID)
		r.Model, r.Compaction = from.after.Model, true
		r.Reply = slices.DeleteFunc(slices.Clone(said), func(b Block) bool { return b.Type != Text })
	}
	p.say(said)
}

// request adds the request that was sent from a position and answered in a line.
func request(from position, l *line, id string) *Request {
	r := &Request{ID: id, Line: l.number, Parent: from.after, At: from.at, Prompt: from.said.all()}
	if r.At.IsZero() {
		r.At = l.time()
	}
	t := from.thread
	if n := len(t.Requests); n > 0 && r.At.Before(t.Requests[n-1].At) {
		r.At = t.Requests[n-1].At
	}
	t.Requests = append(t.Requests, r)
	return r
}

// assistant takes one line of a reply; the client writes a line for each block.
func (b *builder) assistant(p *position, l *line) {
	key := replyKey{p.thread, cmp.Or(l.message.ID, l.RequestID, l.UUID)}
	r := b.replies[key]
	if r == nil || key.id == "" {
		r = request(*p, l, key.id)
		r.Model = cmp.Or(l.message.Model, "unknown")
		b.replies[key] = r
	}
	if p.after != r {
		p.after, p.said = r, nil
	}
	if usage := l.message.Usage.Tokens(); usage.Prompt() > 0 {
		usage.Output = max(usage.Output, r.Usage.Output)
		r.Usage = usage
	}
	for _, block := range blocks(l.message.Content, inReply) {
		if block.Type == ToolUse {
			if known := b.calls[block.ID]; known != nil && known.by == r {
				continue
			}
			c := &call{by: r, id: block.ID}
			for b.ids[c.id] {
				c.id = fmt.Sprintf("%s_%d", c.id, l.number)
			}
			b.calls[block.ID], b.ids[c.id], block.ID = c, true, c.id
		}
		r.Reply = append(r.Reply, block)
	}
}

// finish puts the results into the prompts, and fills what may not be empty.
func (b *builder) finish() []*Thread {
	for _, t := range b.threads {
		for _, r := range t.Requests {
			if r.Parent != nil {
				r.Prompt = slices.Concat(b.answers(r.Parent), r.Prompt)
			}
			if len(r.Prompt) == 0 {
				r.Prompt = []Block{text(noContent)}
			}
			if n := len(r.Reply); n == 0 || r.Reply[n-1].IsThinking() {
				r.Reply = append(r.Reply, text(noContent))
			}
		}
	}
	return slices.DeleteFunc(b.threads, func(t *Thread) bool { return len(t.Requests) == 0 })
}

// answers returns a result for each call of r's reply, in the order in which they came.
func (b *builder) answers(r *Request) []Block {
	results := slices.Clip(b.results[r])
	answered := make(map[string]bool, len(results))
	for _, block := range results {
		answered[block.ToolUseID] = true
	}
	for _, block := range r.Reply {
		if block.Type == ToolUse && !answered[block.ID] {
			results = append(results, result(block.ID, []Block{text(noResult)}, true))
		}
	}
	return results
}
