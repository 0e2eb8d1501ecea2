package upstream

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat/internal/prices"
)

const (
	// maxHeld bounds what a Meter keeps: one line of a stream, or a whole reply that is not streamed.
	maxHeld = 32 << 20
	// maxCount is far above any real count, and keeps sums from overflowing.
	maxCount = 1 << 29
)

// Usage counts a call's tokens by the class in which they are billed.
type Usage = prices.Tokens

// wireUsage is usage as the API reports it. A count that is absent or null has not changed.
type wireUsage struct {
	Type     string `json:"type"`  // of an iteration
	Model    string `json:"model"` // likewise
	Speed    string `json:"speed"`
	Geo      string `json:"inference_geo"`
	Input    *int   `json:"input_tokens"`
	Read     *int   `json:"cache_read_input_tokens"`
	Written  *int   `json:"cache_creation_input_tokens"`
	Output   *int   `json:"output_tokens"`
	Creation struct {
		Hour *int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	ServerTools map[string]jsontext.Value `json:"server_tool_use"`
	Iterations  []wireUsage               `json:"iterations"`
}

// overwrite applies w, whose counts are cumulative, to u.
func (w *wireUsage) overwrite(u *Usage) {
	written := u.CacheWrite5m + u.CacheWrite1h
	for _, f := range []struct{ to, from *int }{
		{&u.Input, w.Input}, {&u.CacheRead, w.Read}, {&written, w.Written}, {&u.CacheWrite1h, w.Creation.Hour}, {&u.Output, w.Output},
	} {
		if f.from != nil {
			*f.to = min(max(*f.from, 0), maxCount)
		}
	}
	u.CacheWrite1h = min(u.CacheWrite1h, written)
	u.CacheWrite5m = written - u.CacheWrite1h
}

// Meter reads the usage out of a reply's bytes as they pass.
type Meter struct {
	// Usage is what the reply has reported so far, for all models together.
	Usage Usage
	// Prompt is the size of the prompt as it was sent, without what server tools added; zero while unknown.
	Prompt int

	// Final says that Usage is complete. Until then its Output is only what the stream began with.
	Final bool

	// KeepText asks for Text to be kept. OnCall, if not nil, is told of each tool call as it begins.
	KeepText bool
	OnCall   func(tool, id string)

	text     []byte
	ended    bool
	totals   Usage
	billing  billing
	written  int // bytes of content streamed
	stream   bool
	held     []byte
	overflow bool
}

// NewMeter returns a meter for a successful reply with these headers.
func NewMeter(h http.Header) *Meter {
	return &Meter{stream: strings.HasPrefix(h.Get("Content-Type"), "text/event-stream")}
}

// What an event that streams content costs besides the content, in bytes, and the density of that content.
const eventOverhead, bytesPerToken = 80, 3

// Streamed estimates the output tokens so far, for a stream that ends before it is Final.
func (m *Meter) Streamed() int { return max(m.Usage.Output, m.written/bytesPerToken) }

// Feed takes in the next bytes of the reply; last says that no more follow.
func (m *Meter) Feed(p []byte, last bool) {
	for m.stream {
		line, rest, complete := bytes.Cut(p, []byte("\n"))
		if !complete {
			break
		}
		if len(m.held) > 0 {
			m.hold(line)
			line = m.held
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && !m.overflow {
			m.read(data)
		}
		p, m.held, m.overflow = rest, m.held[:0], false
	}
	if m.hold(p); last && !m.stream && !m.overflow {
		m.read(m.held)
	}
}

func (m *Meter) hold(p []byte) {
	if m.overflow = m.overflow || len(m.held)+len(p) > maxHeld; !m.overflow {
		m.held = append(m.held, p...)
	}
}

// read takes in one event, or a whole message.
func (m *Meter) read(data []byte) {
	if !bytes.Contains(data, []byte(`"usage"`)) {
		if m.written < earlyBytes {
			m.billing.readFallbacks(data)
		}
		m.written += max(0, len(data)-eventOverhead)
		m.readContent(data)
		return
	}
	var event struct {
		Usage *wireUsage  `json:"usage"`
		Stop  wireRefusal `json:"stop_details"`
		Delta struct {
			Stop wireRefusal `json:"stop_details"`
		} `json:"delta"`
		Message struct {
			Usage *wireUsage `json:"usage"`
		} `json:"message"`
	}
	if json.Unmarshal(data, &event, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return
	}
	w := event.Usage
	m.Final = m.Final || w != nil
	m.readContent(data)
	if w == nil {
		w = event.Message.Usage
	}
	if w == nil {
		return
	}
	w.overwrite(&m.totals)
	m.billing.take(w)
	m.billing.stop = cmp.Or(event.Stop, event.Delta.Stop, m.billing.stop)
	if m.Usage = m.totals; len(m.billing.iterations) > 0 {
		if !m.stream && len(w.Iterations) > 1 {
			m.billing.readFallbacks(data)
		}
		m.Usage = Usage{}
		for _, run := range m.billing.runs(nil, m.totals) {
			m.Usage = m.Usage.Plus(run.Tokens)
		}
	}
	if m.Prompt == 0 && (m.stream || len(w.Iterations) > 0 || !serverCall.Match(data)) {
		m.Prompt = firstPrompt(w)
	}
}

// serverCall finds a call that the API ran itself. A whole reply with one reports a sum over several prompts.
var serverCall = regexp.MustCompile(`"type":\s*"(?:server|mcp)_tool_use"`)

// firstPrompt returns the size of the prompt at the model's first call, or zero if w only has a sum over several.
func firstPrompt(w *wireUsage) int {
	if len(w.Iterations) > 0 {
		if w.Iterations[0].Type == "compaction" { // neither its count nor the next is that of the prompt as sent
			return 0
		}
		return firstPrompt(&w.Iterations[0])
	}
	for _, requests := range w.ServerTools {
		if requests.Kind() == '0' && string(requests) != "0" {
			return 0
		}
	}
	var u Usage
	w.overwrite(&u)
	return u.Prompt()
}
