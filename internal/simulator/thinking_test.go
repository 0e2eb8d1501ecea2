package simulator_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

const (
	unbound  = "The block is bound to a different conversation"
	modified = "cannot be modified"
	controls = "thinking-binding-controls-2026-08-01"
	drop     = `,"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}`
)

// threeTurns returns a conversation whose three replies each think, and that thinking.
func threeTurns(t *testing.T, sim *simulator.Simulator, base request) (request, []string) {
	t.Helper()
	var thoughts []string
	for _, prompt := range []string{"one", "two", "three"} {
		base.messages = append(base.messages, user(text(prompt)))
		blocks := base.reply(t, sim, simulator.Thinking("hm", 333), simulator.Text("re "+prompt))
		base.messages, thoughts = append(base.messages, assistant(blocks...)), append(thoughts, blocks[0]+",")
	}
	base.messages = append(base.messages, user(text("four")))
	return base, thoughts
}

// replace returns r with pairs of old and new text replaced.
func (r request) replace(pairs ...string) request {
	replacer := strings.NewReplacer(pairs...)
	r.messages, r.extra = []string{replacer.Replace(strings.Join(r.messages, ","))}, replacer.Replace(r.extra)
	return r
}

func TestWhatASignatureIsBoundTo(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r, thought := threeTurns(t, sim, request{extra: `,"system":[` + text("x-anthropic-billing-header: v=1;") + `,` + text("rules") +
		`],"tools":[{"name":"Read"},{"name":"Late","defer_loading":true}]`})
	for name, test := range map[string]struct {
		request
		want string
	}{
		"string content":     {r.replace("["+text("one")+"]", `"one"`), ""},
		"order and escapes":  {r.replace(text("one"), `{ "text":"\u006fne", "type":"text"`+mark+`}`), ""},
		"attribution":        {r.replace("v=1", "v=2"), ""},
		"unreferenced tool":  {r.replace("Late", "Later"), ""},
		"edit after":         {r.replace("re three", "other"), ""},
		"without the oldest": {r.replace(thought[0], ""), ""},
		"without the newest": {r.replace(thought[2], ""), ""},
		"edit, then strip":   {r.replace("re two", "other", thought[2], ""), ""},
		"without the middle": {r.replace(thought[1], ""), "messages.5.content.0: Invalid `signature` in `thinking` block. " + unbound},
		"edit before":        {r.replace("re one", "other"), "messages.3.content.0"},
		"split block":        {r.replace(text("one"), text("o")+","+text("ne")), unbound},
		"folded index":       {r.replace(user(text("one")), user(text("one"))+","+system(text("s"))), "messages.1.content.0"},
		"system prompt":      {r.replace("rules", "laws"), unbound},
		"tools":              {r.replace("Read", "View"), controls},
		"undeferred":         {r.replace(`,"defer_loading":true`, ""), unbound},
		"latest edited":      {r.replace(thought[2], strings.Replace(thought[2], `"hm"`, `"ha"`, 1)), modified},
		"drop without beta":  {r.with(drop), "block_binding: Extra inputs are not permitted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rejection := test.send(t, sim).Rejection
			assert.Contains(t, rejection, test.want)
			assert.Equal(t, test.want == "", rejection == "", rejection)
		})
	}
	damaged := r.replace(`","thinking"`, `x","thinking"`).with(drop).using(controls)
	assert.Equal(t, "messages.1.content.0: Invalid `signature` in `thinking` block", damaged.send(t, sim).Rejection)
	assert.Len(t, r.ok(t, fresh()).Request.Blocks("thinking")[0].Signature, 333, "another simulator accepts it too")
}

func TestDroppedThinkingIsNotBilled(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r, thought := threeTurns(t, sim, request{})
	bare := r.replace(thought[0], "", thought[1], "", thought[2], "").ok(t, sim).Usage.Prompt()
	assert.Equal(t, bare+3*(3+92), r.ok(t, sim).Usage.Prompt())
	for reason, other := range map[string]request{
		"organization": r.as("2"), "model": r.on("claude-sonnet-5-6"), "prefix": r.replace(`"one"`, `"uno"`).with(drop).using(controls),
	} {
		call := other.ok(t, sim)
		require.Len(t, call.Dropped, 3)
		assert.Equal(t, reason+"_binding_mismatch", call.Dropped[0].Reason)
		assert.Equal(t, bare, call.Usage.Prompt())
	}
}

func TestARemovedBlockCannotComeBack(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r, thought := threeTurns(t, sim, request{})
	later := r.replace(thought[2], "").reply(t, sim, simulator.Thinking("", 0), simulator.Text("re four"))
	r.messages = append(r.messages, assistant(later...), user(text("five")))
	r.replace(thought[2], "").ok(t, sim)
	assert.Contains(t, r.send(t, sim).Rejection, "messages.7.content.0")
}

func TestThinkingOfOneMessageStaysTogether(t *testing.T) {
	t.Parallel()
	sim, hi := fresh(), user(text("hi"))
	b := of(hi).reply(t, sim, simulator.Thinking("", 0), simulator.RedactedThinking(90), simulator.Text("x"))
	of(hi, assistant(b...), hi).ok(t, sim)
	for _, part := range [][]string{{b[0], b[2]}, {b[1], b[2]}, {b[1], b[0], b[2]}} {
		assert.Contains(t, of(hi, assistant(part...), hi).send(t, sim).Rejection, modified)
		assert.Contains(t, of(hi, assistant(part...), hi, assistant(text("y")), hi).send(t, sim).Rejection, unbound)
	}
}

func TestAReferencedToolIsBound(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r, _ := threeTurns(t, sim, of(user(text("hi")), assistant(use("a")),
		user(result("a", `,"content":[{"type":"tool_reference","tool_name":"Late"}]`))).
		with(`,"tools":[{"name":"Read"},{"name":"Late","description":"old","defer_loading":true}]`))
	assert.Contains(t, r.replace(`"old"`, `"new"`).send(t, sim).Rejection, unbound)
}

func TestManualThinkingOpensTheTurnAndIsNotBound(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r := of(user(text("hi"))).on(haiku).with(`,"thinking":{"type":"enabled","budget_tokens":1024}`)
	b := r.reply(t, sim, simulator.ToolUse("a", "Read", `{}`))
	require.Len(t, b, 2)
	r.messages = []string{user(text("edited")), assistant(b...), user(result("a")), assistant(use("b")), user(result("b"), text("also"))}
	r.ok(t, sim)
	assert.Contains(t, r.replace(b[0]+",", "").send(t, sim).Rejection, "Expected `thinking` or `redacted_thinking`, but found `tool_use`")
	r.messages = append(r.messages, assistant(text("done")), user(text("next")))
	assert.Equal(t, r.ok(t, sim).Usage, r.replace(b[0]+",", "").ok(t, sim).Usage, "a finished turn's thinking is forgotten")
}

func TestCompactionBlocks(t *testing.T) {
	t.Parallel()
	sim := fresh()
	r, _ := threeTurns(t, sim, request{})
	summary := of(r.messages[:4]...).with(`,"compaction":{"type":"summarize"}`).using("compact-2026-09-04").
		reply(t, sim, simulator.Compaction("so far"))[0]
	compacted := of(append([]string{assistant(summary)}, r.messages[4:]...)...)
	assert.Empty(t, compacted.ok(t, sim).Dropped)
	for want, bad := range map[string]request{
		"must be first":            compacted.replace(assistant(summary), user(text("hi"))+","+assistant(summary)),
		"the only one":             compacted.replace(summary, summary+","+summary),
		"content was changed":      compacted.replace("so far", "so near"),
		"in `compaction` block":    compacted.replace(summary, `{"type":"compaction","content":"so far","signature":"x"}`),
		"a different conversation": compacted.replace(`"three"`, `"drei"`),
	} {
		assert.Contains(t, bad.send(t, sim).Rejection, want)
	}

	b := r.reply(t, sim, simulator.Compaction("by threshold"), simulator.Thinking("", 0), simulator.Text("on"))
	r.messages = append(r.messages, assistant(b...), user(text("five")))
	call := r.replace(`"one"`, `"uno"`).ok(t, sim)
	assert.True(t, call.Sees("by threshold"))
	assert.False(t, call.Sees("uno"))
}
