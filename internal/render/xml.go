package render

import (
	"encoding/xml"
	"strconv"
	"strings"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// document writes XML token by token, which unlike xml.Marshal leaves line breaks readable.
// Characters that XML cannot hold become U+FFFD. Its names are fixed, its elements balanced and its
// writer in memory, so the encoder cannot fail.
type document struct{ encoder *xml.Encoder }

func xmlDocument(write func(document)) string {
	var b strings.Builder
	b.WriteString(xml.Header)
	d := document{xml.NewEncoder(&b)}
	d.encoder.Indent("", "  ")
	write(d)
	_ = d.encoder.Close()
	return b.String() + "\n"
}

// element writes an element around its content. attributes are names and values in turn; empty ones are left out.
func (d document) element(name string, content func(), attributes ...string) {
	start := xml.StartElement{Name: xml.Name{Local: name}}
	for i := 0; i+1 < len(attributes); i += 2 {
		if attributes[i+1] != "" {
			start.Attr = append(start.Attr, xml.Attr{Name: xml.Name{Local: attributes[i]}, Value: attributes[i+1]})
		}
	}
	_ = d.encoder.EncodeToken(start)
	content()
	_ = d.encoder.EncodeToken(start.End())
}

func (d document) text(text string) func() {
	return func() { _ = d.encoder.EncodeToken(xml.CharData(text)) }
}

func xmlIndex(thread string, entries []entry) string {
	return xmlDocument(func(d document) {
		d.element("index", func() {
			for _, e := range entries {
				d.element("file", d.text(e.prompt), "name", e.file, "title", e.title)
			}
		}, "thread", thread, "marker", rewrite.Marker(thread))
	})
}

func xmlPage(thread string, turns []engine.TranscriptTurn) string {
	return xmlDocument(func(d document) {
		d.element("thread", func() {
			for _, turn := range turns {
				d.element("turn", func() { d.lines(turn.Lines) }, "number", strconv.Itoa(turn.Number), "id", turn.ID)
			}
		}, "id", thread)
	})
}

func (d document) lines(lines []rewrite.Line) {
	for _, line := range lines {
		failed := ""
		if line.Failed {
			failed = "true"
		}
		d.element("block", d.text(line.Text), "speaker", string(line.Speaker), "tool", line.Tool, "failed", failed)
	}
}
