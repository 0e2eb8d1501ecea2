package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestToolReferencesAndAdditionsStayEvenInDroppedTurns(t *testing.T) {
	t.Parallel()
	const (
		reference = `{"type":"tool_reference","tool_name":"Deploy"}`
		addition  = `{"type":"tool_addition","tool":{"type":"tool_reference","name":"Rollback"}}`
	)
	deferred := func(name string) string {
		return `{"name":"` + name + `","description":"A tool.","input_schema":{"type":"object"},"defer_loading":true}`
	}
	s := eager()
	s.KeepTurns = 2
	c := newWorld(t, s, wide).client(agent.Config{Tools: []string{deferred("Rollback")}})
	c.turns("A", 2)
	c.Prompt("Find the tool that deploys.")
	c.use("toolu_search", "ToolSearch", `{"query":"deploy"}`, agent.Result{Content: "[" + reference + "]"})
	c.Tools = append(c.Tools, deferred("Deploy"))
	c.SystemMessage("", addition)
	c.finish()
	for _, x := range c.turns("B C D E F", 4) {
		assertCarries(t, x, reference, strings.TrimSuffix(addition, "}"))
	}
	assertHides(t, c.last(), "Find the tool that deploys.")
}

func TestAnAsyncCallStaysUntilItsLateResultArrives(t *testing.T) {
	t.Parallel()
	result := func(status, text string) string {
		return `{"type":"tool_result","tool_use_id":"toolu_build","status":"` + status + `","content":` + quote(text) + "}"
	}
	for _, keepTurns := range []int{0, 1} {
		t.Run(fmt.Sprint("keep_turns ", keepTurns), func(t *testing.T) {
			t.Parallel()
			s := eager()
			s.KeepTurns = keepTurns
			c := newWorld(t, s, wide).client(agent.Config{Tools: []string{`{"type":"wait_20261101","name":"wait"}`}})
			c.Prompt("Start the build.")
			c.send(thought(), simulator.ToolUse("toolu_build", "Bash", `{"command":"make world"}`))
			c.Append("user", result("running", "Started."))
			c.finish()
			require.NotEmpty(t, edits(c.turns("A B C", 4)))
			assertSees(t, c.last(), "make world")

			c.Append("user", result("completed", output("build")))
			assertSees(t, c.finish()[0], output("build"))
			c.fold(pleat.Latest)
			c.turns("D E F", 4)
			assertHides(t, c.last(), output("build"))
		})
	}
}

func serverCall(id string) simulator.Part {
	return simulator.Raw(`{"type":"server_tool_use","id":"` + id + `","name":"web_search","input":{"query":"tariffs"}}`)
}

func serverResult(id string) simulator.Part {
	return simulator.Raw(`{"type":"web_search_tool_result","tool_use_id":"` + id + `","content":[{"type":"web_search_result",` +
		`"url":"https://example.com/","title":"Tariffs","encrypted_content":"` + strings.Repeat("QUJD", 600) + `"}]}`)
}

func TestServerCallsFoldTogetherWithTheirResults(t *testing.T) {
	t.Parallel()
	const id = "srvtoolu_1"
	for name, search := range map[string]func(*client) exchange{
		"in one message": func(c *client) exchange {
			c.fold(pleat.Latest)
			return c.send(thought(), serverCall(id), serverResult(id), simulator.Text("Tariffs rose."))
		},
		"spanning messages": func(c *client) exchange {
			c.send(thought(), serverCall(id), simulator.ToolUse("toolu_1", "Bash", `{"command":"X0"}`))
			c.Results(agent.Result{ID: "toolu_1", Text: output("X0")})
			c.send(simulator.ToolUse("toolu_2", "Bash", `{"command":"X1"}`))
			c.Results(agent.Result{ID: "toolu_2", Text: output("X1")})
			c.fold(pleat.Latest)
			return c.send(serverResult(id), simulator.Text("Tariffs rose."))
		},
		"paused": func(c *client) exchange {
			c.w.sim.Queue(simulator.Reply{Content: []simulator.Part{thought(), serverCall(id)}, StopReason: "pause_turn"})
			c.send()
			c.fold(pleat.Latest)
			return c.send(serverResult(id), thought(), simulator.Text("Tariffs rose."))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{Tools: []string{`{"type":"web_search_20250305","name":"web_search"}`}})
			c.turns("A", 2)
			c.Prompt("Look up the tariffs.")
			assertHides(t, search(c), output("A0"))
			xs := c.turns("B", 2)
			assertSteady(t, xs...)
			assert.Len(t, xs[0].Request.Blocks("web_search_tool_result"), 1)

			c.fold(pleat.Latest)
			x := c.applied("C")
			assert.Empty(t, x.whole())
			assert.Empty(t, x.Request.Blocks("server_tool_use"))
			assertSees(t, x, "Look up the tariffs.", "Tariffs rose.")
		})
	}
}

func TestCitationsNeverPointAtAFoldedSource(t *testing.T) {
	t.Parallel()
	document := func(text string) string {
		return `{"type":"document","source":{"type":"text","media_type":"text/plain","data":` + quote(text) + `},"citations":{"enabled":true}}`
	}
	cite := func(text string, index int) simulator.Part {
		return simulator.Raw(fmt.Sprintf(`{"type":"text","text":%q,"citations":[{"type":"char_location","cited_text":"Rates",`+
			`"document_index":%d,"start_char_index":0,"end_char_index":5}]}`, text, index))
	}
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := w.client(agent.Config{})
	c.Prompt("Fetch the old rates.")
	c.use("toolu_1", "Read", `{"file_path":"/rates"}`, agent.Result{Content: "[" + document("Rates were low.\n"+filler(900)) + "]"})
	c.send(cite("They were low.", 0))
	c.Prompt("And these?", document("Rates are high."))
	c.send(cite("They are high.", 1))

	c.fold(1)
	c.Prompt("Are you sure?")
	x := c.send(cite("Yes, high.", 0))
	assertSees(t, x, "They were low.", "They are high.")
	assert.NotContains(t, string(x.Body), "document_index")
	assert.Len(t, x.Request.Blocks("document"), 1)
	x = c.ask("A")
	assertSteady(t, x)
	assertCarries(t, x, `"document_index":0`)

	require.NoError(t, w.engine.Reset(t.Context(), c.ref()))
	assert.NotContains(t, string(c.applied("B").Body), "document_index", "its index would name the other document")
}

func TestEscapesAndWideCharactersSurviveAFold(t *testing.T) {
	t.Parallel()
	const typed = `"Keep \ud83d\ude00, \u00e9, \/, \u0000, <b> and 折り目 as they are."`
	c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{})
	c.turns("A", 1)
	c.Raw(`{"role":"user","content":` + typed + "}")
	c.use("toolu_1", "Bash", `{"command":"cat log"}`, agent.Result{Content: `"error: ` + strings.Repeat(`\ud83d\ude00`, 900) + `"`})
	c.finish()
	c.fold(pleat.Latest)
	x := c.applied("B")
	assertCarries(t, x, typed)
	assertHides(t, x, strings.Repeat("😀", 900))
}

func TestALoneSurrogateIsTheAPIsToJudgeUntilItIsFolded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeCompact), wide)
	c := foldedClient(w, agent.Config{})
	c.Prompt("Read the log.")
	c.use("toolu_1", "Bash", `{"command":"cat log"}`, agent.Result{Content: `"error: cut at \ud83d in log.txt\n` + strings.Repeat("and on ", 400) + `"`})
	resp, err := c.Send(t.Context())
	require.NoError(t, err)
	assert.Equal(t, http.StatusBadRequest, resp.Status)
	assert.Contains(t, string(resp.Body), "surrogate")
	assertCarries(t, c.last(), `cut at \ud83d in`)
	assert.NotContains(t, string(c.last().Body), quote(output("A0")), "the edits still hold")
	w.excused = len(w.sim.Rejections())

	c.Append("assistant", textBlock("The log is damaged."))
	c.fold(pleat.Latest)
	assertSees(t, c.applied("D"), "error: cut at")
}

func TestUnknownBlocksAndFieldsPassUntouched(t *testing.T) {
	t.Parallel()
	const (
		userBlock      = `{"type":"hologram","id":12345678901234567890123,"z":1.50,"a":[ ]}`
		assistantBlock = `{"type":"future_note","note":"keep me"}`
		blockField     = `"future_flag":{"b":1,"a":2}`
		messageField   = `"future_label":"x"`
		bodyField      = `"future_option":{"n":1e3}`
	)
	c := newWorld(t, inMode(pleat.ModeCompact), wide).client(agent.Config{})
	c.turns("A", 1)
	c.Raw(`{"role":"user",` + messageField + `,"content":[` + userBlock + `,{"type":"text",` + blockField + `,"text":"Look."}]}`)
	c.send(simulator.Raw(assistantBlock), simulator.ToolUse("toolu_1", "Bash", `{"command":"X0"}`))
	c.Results(agent.Result{ID: "toolu_1", Text: output("X0")})
	c.finish()
	c.fold(pleat.Latest)
	c.Prompt(task("B", 0))
	x := c.accepted(c.Post(t.Context(), simulator.Messages, append([]byte("{"+bodyField+","), c.Body()[1:]...)))
	assert.Empty(t, x.whole())
	assertCarries(t, x, userBlock, assistantBlock, blockField, messageField, bodyField)
}
