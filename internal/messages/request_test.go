package messages

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	stdjson "encoding/json"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `{"model":"m","cache_control":{"type":"ephemeral"},"messages":[
 {"role":"user","content":"hi \u003cthere\u003e"},
 {"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"abc"},{"citations":[{"x":1}],"type":"text","text":"so"},
  {"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ls","n":[1,-2.5e3,null]}}],"extra":12345678901234567890},
 {"content":[{"cache_control":{"type":"ephemeral","ttl":"1h"} , "type":"tool_result","tool_use_id":"t1",
  "content":[{"type":"text","text":"out\ud800" , "cache_control":{"type":"ephemeral"}}]}],"role":"user"}],
 "system":"be brief","tools":[{"name":"Bash","cache_control":{"type":"ephemeral"}}],"thinking":{"type":"enabled"}}`

func parse(t *testing.T, body string) *Request {
	t.Helper()
	r, err := Parse([]byte(body), Shape{})
	require.NoError(t, err)
	return r
}

// userBlock parses one block of a user message.
func userBlock(t *testing.T, block string) *Block {
	t.Helper()
	return &parse(t, `{"messages":[{"role":"user","content":[`+block+`]}]}`).Messages[0].Blocks[0]
}

func whole(r *Request) *Draft {
	d := &Draft{}
	for i, m := range r.Messages {
		out := Out{Message: i}
		for j := range m.Blocks {
			out.Parts = append(out.Parts, Part{Block: j})
		}
		d.Messages = append(d.Messages, out)
	}
	return d
}

func FuzzScannerAgreesWithStandardDecoder(f *testing.F) {
	for _, seed := range []string{sample, `[1,]`, `{"a":01}`, `"\x"`, `"\u12g4"`, "\"a\tb\"", `-`, `1.e3`, `{"a" 1}`, `tru`, ` {} `, `[[],{}]x`, `"12345678\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := scanner{data: data}
		s.value()
		var want string
		if stdjson.Unmarshal(data, &want) == nil && data[0] == '"' && data[len(data)-1] == '"' {
			require.Equal(t, want, Text(data).String())
		}
		if s.end(); s.err != ErrTooDeep { //nolint:errorlint // the scanner wraps nothing
			require.Equal(t, stdjson.Valid(data), s.err == nil)
		}
	})
}

func FuzzParsedRequestsAreWrittenAsJSON(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x\n<system-reminder>y</system-reminder>"}]}]}`))
	known, err := Parse([]byte(sample), Shape{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := Parse(body, known.Shape)
		fresh, freshErr := Parse(body, Shape{})
		require.Equal(t, freshErr, err)
		if err != nil {
			return
		}
		require.True(t, stdjson.Valid(body))
		require.Equal(t, fresh, r)
		d := whole(r)
		d.Remark, d.HeadMark = true, OneHour
		for _, out := range d.Messages {
			for j := range out.Parts {
				b := &r.Messages[out.Message].Blocks[j]
				r.Text(out.Message, b)
				if out.Parts[j].Uncite = true; b.Markable() {
					out.Parts[j].Mark = FiveMinutes
				}
				if b.Kind == ToolResult {
					out.Parts[j].Content = []Text{Quote("added")}
					for _, a := range b.Asides {
						out.Parts[j].Content = append(out.Parts[j].Content, a.Text)
					}
				}
			}
		}
		written := r.Append(nil, d)
		require.True(t, stdjson.Valid(written), "%s", written)
	})
}

func TestAppendKeepsWhatItDoesNotTouch(t *testing.T) {
	t.Parallel()
	r := parse(t, sample)
	assert.True(t, r.Manual)
	d := whole(r)
	d.Remark, d.HeadMark = true, OneHour
	d.Messages[0].Parts[0].Mark = OneHour
	d.Messages[1].Parts = []Part{{Block: 1, Uncite: true}, {Block: 2}}
	d.Messages[2].Parts[0].Content = []Text{Quote("more")}
	d.Messages = append(d.Messages, Out{Message: Own, Parts: []Part{{Text: Quote(`a "b"`), Mark: FiveMinutes}}})
	const hour = `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	written := string(r.Append(nil, d))
	assert.JSONEq(t, `{"model":"m","messages":[
	 {"role":"user","content":[{"type":"text","text":"hi <there>",`+hour+`}]},
	 {"role":"assistant","content":[{"citations":null,"type":"text","text":"so"},
	  {"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ls","n":[1,-2.5e3,null]}}],"extra":12345678901234567890},
	 {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"text","text":"out\ud800"},{"type":"text","text":"more"}]}]},
	 {"role":"user","content":[{"type":"text","text":"a \"b\"","cache_control":{"type":"ephemeral"}}]}],
	 "system":[{"type":"text","text":"be brief",`+hour+`}],"tools":[{"name":"Bash"}],"thinking":{"type":"enabled"}}`, written)
	for _, spelling := range []string{`\u003cthere`, `out\ud800`, `12345678901234567890`, `-2.5e3`} {
		assert.Contains(t, written, spelling)
	}
}

func TestParseRefusesWhatCanBeReadInTwoWays(t *testing.T) {
	t.Parallel()
	const messages = `"messages":[{"role":"user","content":"hi"}]`
	for body, want := range map[string]error{
		`{"model":"a","mod\u0065l":"b",` + messages + `}`:            ErrShape,
		`{` + messages + `,` + messages + `}`:                        ErrShape,
		`{"messages":[{"role":"user","content":"a","content":"b"}]}`: ErrShape,
		`{"messages":[{"role":"tool","content":"a"}]}`:               ErrShape,
		`{"messages":[]}`:       ErrShape,
		`{` + messages + `} {}`: ErrSyntax,
		`{"x":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`: ErrTooDeep,
	} {
		_, err := Parse([]byte(body), Shape{})
		assert.ErrorIs(t, err, want, "%.80s", body)
	}
}

func TestParseSharesUnchangedMessages(t *testing.T) {
	t.Parallel()
	first := parse(t, sample)
	second, err := Parse([]byte(strings.NewReplacer(`"m"`, `"longer"`, `"so"`, `"and so"`).Replace(sample)), first.Shape)
	require.NoError(t, err)
	assert.Same(t, first.Messages[0], second.Messages[0])
	assert.NotSame(t, first.Messages[1], second.Messages[1])
	assert.Same(t, first.Messages[2], second.Messages[2])
	assert.Same(t, first.Tools, second.Tools)
	assert.Equal(t, first.Raw(2), second.Raw(2))
}

func TestResultHashIgnoresWhatTheClientChanges(t *testing.T) {
	t.Parallel()
	hash := func(content string) uint64 {
		return userBlock(t, `{"type":"tool_result","tool_use_id":"a","content":`+content+`}`).Hash
	}
	for _, content := range []string{
		`[{"type":"text","text":"a<b","cache_control":{"type":"ephemeral"}}]`,
		`"a\u003cb\n"`,
		`"a<b\n\n<system-reminder>\none\n</system-reminder>\n<system-reminder>two</system-reminder>\n"`,
		`[{"type":"text","text":"a<b"},{"type":"image","source":{}}]`,
		`[{"type":"text","text":"a<b"},{"type":"text","text":"<system-reminder>\n[media removed: request limit]</system-reminder>"}]`,
	} {
		assert.Equal(t, hash(`"a<b"`), hash(content), content)
	}
	assert.NotEqual(t, hash(`"a<b"`), hash(`"a<b\\n"`))
}

func TestVoices(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Kind{
		"fix it":                                 Words,
		" \n":                                    Blank,
		"<system-reminder>x</system-reminder>\n": Reminder,
		"<system-reminder>x</system-reminder> and my own words":              Words,
		"<system-reminder>\n" + midWorkMark + "\nstop\n</system-reminder>":   MidWork,
		"[Request interrupted by user for tool use]\n":                       Interrupt,
		"<system-reminder>\n[SYSTEM]\n<task-notification></system-reminder>": Notice,
		"why do I get a <task-notification>?":                                Words,
		"[SUGGESTION MODE: guess]":                                           Side,
	} {
		assert.Equal(t, want, userBlock(t, `{"type":"text","text":`+string(Quote(text))+`}`).Kind, text)
	}
}

func TestMediaCountsByItsRealCost(t *testing.T) {
	t.Parallel()
	tokens := func(kind string, data []byte) int {
		return userBlock(t, fmt.Sprintf(`{"type":%q,"source":{"type":"base64","data":%q}}`, kind, base64.StdEncoding.EncodeToString(data))).Tokens
	}
	picture := func(w, h int) []byte {
		var out bytes.Buffer
		require.NoError(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, w, h))))
		return out.Bytes()
	}
	assert.Equal(t, 10*4, tokens("image", picture(280, 100)))
	assert.Equal(t, 92*2, tokens("image", picture(5152, 112)))
	assert.Equal(t, unseenImageTokens, tokens("image", []byte("not an image")))

	pdf := bytes.NewBufferString("%PDF-1.7 <</Type /Pages>> <</Type /Page>> <</Type/ObjStm/Filter/FlateDecode>>stream\n")
	packed := zlib.NewWriter(pdf)
	_, err := packed.Write([]byte("<</Type/Page>><</Type/Page/Parent 1 0 R>>"))
	require.NoError(t, err)
	require.NoError(t, packed.Close())
	assert.Equal(t, 3*pageTokens, tokens("document", append(pdf.Bytes(), make([]byte, 1<<20)...)))
}
